<?xml version="1.0" encoding="UTF-8"?>
<!-- Cyclone DDS sending on 127.0.0.1 alone. It has no setting that keeps it from listening elsewhere. -->
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain Id="any">
    <General>
      <Interfaces>
        <NetworkInterface address="127.0.0.1"/>
      </Interfaces>
      <AllowMulticast>false</AllowMulticast>
    </General>
    <Discovery>
      <ParticipantIndex>auto</ParticipantIndex>
      <MaxAutoParticipantIndex>100</MaxAutoParticipantIndex>
      <Peers>
        <Peer Address="127.0.0.1"/>
      </Peers>
    </Discovery>
    <Internal>
      <SocketReceiveBufferSize max="4MiB"/>
    </Internal>
  </Domain>
</CycloneDDS>

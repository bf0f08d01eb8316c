<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS 3 (Kilted) on 127.0.0.1 alone: no other interface, multicast or shared memory. -->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>loopback</transport_id>
        <type>UDPv4</type>
        <!-- Each process tries this many others; it would never find those beyond. -->
        <maxInitialPeersRange>100</maxInitialPeersRange>
        <interfaceWhiteList>
          <address>127.0.0.1</address>
        </interfaceWhiteList>
        <!-- Room for one tick's broadcasts of a large fleet, as far as net.core.rmem_max allows. -->
        <receiveBufferSize>4194304</receiveBufferSize>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="loopback" is_default_profile="true">
      <rtps>
        <useBuiltinTransports>false</useBuiltinTransports>
        <userTransports>
          <transport_id>loopback</transport_id>
        </userTransports>
        <builtin>
          <!-- If a new process's first half second goes unheard, it would be 3 s until the next try. -->
          <discovery_config>
            <initialAnnouncements>
              <count>12</count>
              <period><sec>0</sec><nanosec>250000000</nanosec></period>
            </initialAnnouncements>
          </discovery_config>
          <metatrafficUnicastLocatorList>
            <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
          </metatrafficUnicastLocatorList>
          <initialPeersList>
            <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
          </initialPeersList>
        </builtin>
      </rtps>
    </participant>
    <!-- A lost message is sent again within 0.1 s, in place of 3 s. -->
    <data_writer profile_name="prompt" is_default_profile="true">
      <topic><resourceLimitsQos><allocated_samples>1</allocated_samples></resourceLimitsQos></topic>
      <times>
        <heartbeat_period><sec>0</sec><nanosec>100000000</nanosec></heartbeat_period>
      </times>
    </data_writer>
    <!-- Here and above, a queue grows as it is used; each would start with room for 100. -->
    <data_reader profile_name="lean" is_default_profile="true">
      <topic><resourceLimitsQos><allocated_samples>1</allocated_samples></resourceLimitsQos></topic>
    </data_reader>
  </profiles>
</dds>

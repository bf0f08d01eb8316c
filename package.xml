<?xml version="1.0"?>
<package format="3">
  <name>swarm</name>
  <version>0.1.0</version>
  <description>Decentralized right-of-way collision avoidance for drone fleets.</description>
  <maintainer email="maintainers@swarm.example">The swarm maintainers</maintainer>
  <license>Apache-2.0</license>
  <export>
    <build_type>ament_python</build_type>
  </export>
</package>

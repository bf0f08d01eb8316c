# Six drones on a field, each with its own companion computer. Copy this file to every one of them.
version: 1
origin: {latitude: 47.3977420, longitude: 8.5455940}   # z is measured from each drone's pad
bounds: {x: [-60, 60], y: [-30, 90]}                   # the fence, in m east and north
altitude: 10                                           # the layer
obstacles:
  - {center: [50, 80], radius: 5}                      # or no_fly: [zones.geojson]
vehicle: {radius: 0.5, max_speed: 5, max_accel: 2}
# It rehearses as it is. To fly, run `swarm key fleet.key` and give your network's broadcast address:
# radio: {addresses: 192.168.8.255, key_file: fleet.key}
drones:
  - {name: a, autopilot: px4, connection: /dev/serial0, pad: [-8, -8]}
  - {name: b, autopilot: px4, connection: /dev/serial0, pad: [0, -8]}
  - {name: c, autopilot: px4, connection: /dev/serial0, pad: [8, -8]}
  - {name: d, autopilot: ardupilot, connection: /dev/serial0, pad: [-8, 0]}
  - {name: e, autopilot: ardupilot, connection: /dev/serial0, pad: [0, 0]}
  - {name: f, autopilot: ardupilot, connection: /dev/serial0, pad: [8, 0]}

# Three drones carry a parcel each from a depot, over a barn and trees, to places up a hillside:
# `swarm rehearse delivery --report delivery.html`. Each lands, opens its gripper, and flies home.
version: 1
origin: {latitude: 47.3977420, longitude: 8.5455940}
bounds: {x: [-80, 80], y: [-30, 140]}
climb_speed: 2
obstacles:
  - {name: barn, polygon: [[-40, 35], [20, 35], [20, 48], [-40, 48]], height: 12}
  - {name: trees, center: [35, 40], radius: 9, height: 15}
drones:
  - {name: a, autopilot: px4, pad: [-10, 0], mission: ../missions/farm.waypoints}
  - {name: b, autopilot: ardupilot, pad: [0, 0], mission: ../missions/lodge.waypoints}
  - {name: c, autopilot: px4, pad: [10, 0], mission: ../missions/mill.waypoints}

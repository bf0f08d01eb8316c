version: 1
origin: {latitude: 47.3977420, longitude: 8.5455940}
bounds: {x: [-60, 60], y: [-60, 60], z: [2, 40]}
climb_speed: 2
drones:
  - {name: a, autopilot: px4, pad: [0, 0], mission: strip.plan}
  - {name: b, autopilot: ardupilot, pad: [0, -10], mission: strip.waypoints}
  - {name: c, autopilot: px4, pad: [0, -20], mission: [[10, 20, 8], [40, 20, 12]]}

# Four drones fly overlapping surveys at one height: `swarm rehearse survey --report survey.html`.
version: 1
origin: {latitude: 47.3977420, longitude: 8.5455940}
bounds: {x: [-80, 80], y: [-30, 130], z: [2, 60]}
climb_speed: 2
drones:
  - {name: a, autopilot: px4, pad: [-12, 0], mission: ../missions/west.plan}
  - {name: b, autopilot: ardupilot, pad: [-4, 0], mission: ../missions/north.waypoints}
  - {name: c, autopilot: px4, pad: [4, 0], mission: ../missions/east.plan}
  - {name: d, autopilot: ardupilot, pad: [12, 0], mission: ../missions/south.waypoints}

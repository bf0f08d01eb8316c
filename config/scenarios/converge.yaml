# Six drones on a ring cross to the far side, all through the center at once.
bounds: {x: [-150, 150], y: [-75, 75]}
randomize: {start: 3}
drones:
  - {name: a, start: [60, 0], goal: [-60, 0]}
  - {name: b, start: [30, 52], goal: [-30, -52]}
  - {name: c, start: [-30, 52], goal: [30, -52]}
  - {name: d, start: [-60, 0], goal: [60, 0]}
  - {name: e, start: [-30, -52], goal: [30, 52]}
  - {name: f, start: [30, -52], goal: [-30, 52]}

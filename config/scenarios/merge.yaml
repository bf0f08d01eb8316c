# Eight drones come from all round to one landing point, and land on it one after another.
bounds: {x: [-150, 150], y: [-75, 75]}
randomize: {start: 3}
on_arrival: land
terminal_zone: 15
drones:
  - {name: a, start: [60, 0], goal: [0, 0]}
  - {name: b, start: [42, 42], goal: [0, 0]}
  - {name: c, start: [0, 60], goal: [0, 0]}
  - {name: d, start: [-42, 42], goal: [0, 0]}
  - {name: e, start: [-60, 0], goal: [0, 0]}
  - {name: f, start: [-42, -42], goal: [0, 0]}
  - {name: g, start: [0, -60], goal: [0, 0]}
  - {name: h, start: [42, -42], goal: [0, 0]}

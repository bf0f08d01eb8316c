# Two groups of three meet head-on, each drone on the line of one of the others.
bounds: {x: [-150, 150], y: [-75, 75]}
randomize: {start: 3}
drones:
  - {name: east1, start: [-60, -15], goal: [60, -15]}
  - {name: east2, start: [-60, 0], goal: [60, 0]}
  - {name: east3, start: [-60, 15], goal: [60, 15]}
  - {name: west1, start: [60, -15], goal: [-60, -15]}
  - {name: west2, start: [60, 0], goal: [-60, 0]}
  - {name: west3, start: [60, 15], goal: [-60, 15]}

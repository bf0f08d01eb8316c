# Three fast drones catch up with three slow ones on the same route, and end ahead of them.
bounds: {x: [-150, 150], y: [-75, 75]}
randomize: {start: 3}
drones:
  - {name: fast1, start: [-100, 0], goal: [140, 0]}
  - {name: fast2, start: [-120, 0], goal: [120, 0]}
  - {name: fast3, start: [-140, 0], goal: [100, 0]}
  - {name: slow1, start: [-35, 0], goal: [75, 0], vehicle: {max_speed: 6}}
  - {name: slow2, start: [-55, 0], goal: [55, 0], vehicle: {max_speed: 6}}
  - {name: slow3, start: [-75, 0], goal: [35, 0], vehicle: {max_speed: 6}}

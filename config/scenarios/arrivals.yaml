# Eight agile drones, each facing any way, land on one point. It follows the reward notes' task,
# with a metre for each of their kilometres: arrival within 2 m, and a terminal zone of 5 m.
vehicle: {radius: 0.5, max_accel: .inf, max_yaw_rate: 3}
randomize: {start: 6, yaw: 3.1416}
on_arrival: land
goal_tolerance: 2
terminal_zone: 5
time_limit: 15
drones:
  - {name: a, start: [20, 0], goal: [0, 0]}
  - {name: b, start: [25, 25], goal: [0, 0]}
  - {name: c, start: [0, 50], goal: [0, 0]}
  - {name: d, start: [-18, 18], goal: [0, 0]}
  - {name: e, start: [-40, 0], goal: [0, 0]}
  - {name: f, start: [-39, -39], goal: [0, 0]}
  - {name: g, start: [0, -30], goal: [0, 0]}
  - {name: h, start: [32, -32], goal: [0, 0]}

version: 1
vehicle: {radius: 1.5, max_speed: 15, max_accel: 5, max_yaw_rate: 1.0}
bounds: {x: [-150, 150], y: [-75, 75], z: [0, 40]}
obstacles:
  - {center: [10, 30], radius: 4, height: 20}
  - {polygon: [[0, 40], [30, 40], [30, 60]]}
link: {delay: 0.1, loss: 0.1}
altitude: 12
layer_height: 6
traffic_side: left
goal_tolerance: 2
on_arrival: land
terminal_zone: 8
time_limit: 60
drones:
  - {name: a, start: [-20, 0], goal: [20, 0]}
  - {name: b, start: [20, 0], goal: [-20, 0], vehicle: {max_speed: 8}}
formation:
  start: [-50, -40, 3]
  goal: [50, -40, 23]
  shape: triangle
  count: 5
  spacing: 5
  separation: 3
  changes: [{at: 5, shape: line}]

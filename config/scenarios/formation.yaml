# Five followers in a triangle climb through a field of cylinders, behind a virtual leader.
vehicle: {max_speed: 5}
bounds: {x: [-10, 80], y: [-10, 80], z: [0, 30]}
formation: {start: [0, 0, 3], goal: [72, 73, 23], shape: triangle, count: 5, spacing: 5, separation: 3}
obstacles:
  - {center: [23, 11], radius: 4.7}
  - {center: [12, 73], radius: 2.2}
  - {center: [6, 64], radius: 3.0}
  - {center: [36, 21], radius: 4.1}
  - {center: [56, 48], radius: 4.4}
  - {center: [58, 4], radius: 3.4}
  - {center: [66, 39], radius: 4.5}
  - {center: [7, 41], radius: 2.3}
  - {center: [54, 75], radius: 3.0}
  - {center: [67, 17], radius: 3.0}
  - {center: [73, 9], radius: 4.8}
  - {center: [28, 29], radius: 2.4}
  - {center: [44, 52], radius: 3.4}
  - {center: [61, 18], radius: 3.2}
  - {center: [18, 19], radius: 3.7}

# Three small drones in a 4 x 4 m room with motion capture. All their pilots run on one computer.
version: 1
bounds: {x: [-2, 2], y: [-2, 2]}
altitude: 1
climb_speed: 0.4
goal_tolerance: 0.2
vehicle: {radius: 0.12, max_speed: 0.6, max_accel: 0.8}
safety: {delay: 0.05, silence: 0.6, position_error: 0.03, worst_accuracy: 0.25, tracking_error: 0.15}
drones:
  - {name: a, autopilot: px4, connection: "udpin:127.0.0.1:14541", pose: /mocap/a/pose, pad: [-1.2, -1]}
  - {name: b, autopilot: px4, connection: "udpin:127.0.0.1:14542", pose: /mocap/b/pose, pad: [1.2, -1]}
  - {name: c, autopilot: ardupilot, connection: "udpin:127.0.0.1:14543", pose: /mocap/c/pose, pad: [0, 1.2]}

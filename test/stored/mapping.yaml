version: 1
drones:
  alpha: {source: /uav1/odom}
  bravo: {source: /uav2/odom, offset: [12.5, -3, 0], time_offset: -0.4, radius: 0.6}
ignore: [wand]
origin: [47.3977, 8.5456, 488]

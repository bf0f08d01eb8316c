version: 1
origin: {latitude: 47.397742, longitude: 8.545594}
bounds: {x: [-60, 60], y: [-30, 90]}
altitude: 12
obstacles:
  - {center: [50, 80], radius: 5}
vehicle: {radius: 0.4, max_speed: 4, max_accel: 2}
safety: {delay: 0.3, silence: 1.2}
battery: {return_at: 35, land_at: 20}
drones:
  - {name: a, autopilot: px4, connection: /dev/serial0, pad: [-8, -8]}
  - {name: b, autopilot: ardupilot, baud: 115200, pad: [8, -8], vehicle: {max_speed: 3}}

version: 1
origin: {latitude: 47.3977420, longitude: 8.5455940, altitude: 488, datum: sea_level}
bounds: {polygon: [[-60, -60], [60, -60], [60, 30], [0, 90], [-60, 30]], z: [2, 100]}
no_fly: [ed318.json, ed269.json, fence.plan]
authorized: [YARD]
other_aircraft: {crewed: {horizontal: 200, vertical: 40}, lowest: 4}
drones:
  - {name: a, autopilot: px4, pad: [0, 0]}

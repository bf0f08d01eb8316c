version: 1
time_limit: 90
slope: [0, 0.05]
events:
  - {at: 4, order: takeoff all}
  - {at: 20, order: goto a --to 20 10 14}
  - {at: 22, drones: [a], radio: false, fix: false, pilot: false, bridge: false, computer: false}
  - {at: 24, drones: [all], computer: true, accuracy: 2, height_error: 0.5, battery: 12}
  - at: 25
    aircraft: {name: heli, position: [-900, 0, 30], velocity: [40, 0, 0], duration: 30, kind: crewed, heard_by: [a]}

# Opposing traffic among towers, with a concave block that opens toward the eastbound drones.
bounds: {x: [-150, 150], y: [-75, 75]}
randomize: {start: 3}
obstacles:
  - {center: [-45, 28], radius: 7}
  - {center: [-40, -32], radius: 5}
  - {center: [45, 24], radius: 6}
  - {center: [50, -30], radius: 8}
  - {center: [0, 48], radius: 5}
  - {polygon: [[-12, 14], [12, 14], [12, -14], [-12, -14], [-12, -9], [6, -9], [6, 9], [-12, 9]]}
drones:
  - {name: east1, start: [-100, -30], goal: [100, -30]}
  - {name: east2, start: [-100, 0], goal: [100, 0]}
  - {name: east3, start: [-100, 30], goal: [100, 30]}
  - {name: west1, start: [100, -30], goal: [-100, -30]}
  - {name: west2, start: [100, 0], goal: [-100, 0]}
  - {name: west3, start: [100, 30], goal: [-100, 30]}

# What if two radios fail while their drones cross, and then a battery runs low? For the fleet `field`.
time_limit: 200
events:
  - {at: 4, order: takeoff all}
  - {at: 22, order: goto a --to 30 40}
  - {at: 22, order: goto c --to -30 40}
  - {at: 26, drones: [a], radio: false}
  - {at: 27, drones: [c], radio: false}
  - {at: 28, drones: [a], radio: true}
  - {at: 31, drones: [c], radio: true}
  - {at: 45, drones: [a], accuracy: 4, battery: 12}
  - {at: 50, order: return all}

version: 1
algorithm: ppo
seed: 3
stages:
  - {scenarios: {converge: 1}, steps: 600, drones: 2, exams: 1}
network: {neighbor: 4, hidden: 8}
slots: 1
capacity: 16
exam_flights: 2
ppo: {horizon: 8, batch: 256}
score: [headon]
score_episodes: 1

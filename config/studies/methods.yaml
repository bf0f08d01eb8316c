title: Methods compared
question: How do a classical planner and four SAC learners, none with a pass-side term, fly converge?
recipe: sides
seeds: 20
changes:
  algorithm: sac
  slots: 2
  sac: {batch: 512, replay: 2}
  exam_flights: 12
  score: [converge]
  stages:
    - {scenarios: {converge: 1}, steps: 90000, learning_rate: 0.003, final_learning_rate: 0.0005, exams: 1}
arms:
  A* + APF:
    seeds: 6
    pilot: astar-apf
    published: {converge: "success 25.56, conflicts 54.9"}
  single agent:
    seeds: 9
    changes: {single_agent: true, slots: 1, capacity: 1200, reward: {conflict: 0, overlap: 0}}
    published: {converge: "success 93.89, conflicts 0.03"}
  circle:  # for its decentralized collision avoidance, which it does not specify
    changes: {reward: {shape: circle}}
    published: {converge: "success 98.33, lawful 86.7, conflicts 0.77"}
  without the ACR:
    changes: {reward: {conflict: 0, overlap: 0}}
    published: {converge: "success 100, lawful 36.7, conflicts 0"}
  with the ACR:
    published: {converge: "success 100, lawful 93.3, conflicts 0"}
claims:
  - {says: The planner succeeds less than SAC, figure: success, arm: A* + APF, minus: with the ACR, below: 0}
  - {says: It has more conflicts, figure: acr_conflicts, arm: A* + APF, minus: with the ACR, above: 0}
  - {says: A single agent succeeds less than SAC, figure: success, arm: single agent, minus: with the ACR, below: 0}
  - {says: A circle leaves the side to the seed, figure: keeps_right, arm: circle, above: 0.15, below: 0.85}
  - {says: SAC succeeds without the ACR, figure: success, arm: without the ACR, above: 0.99}
  - {says: But it leaves the side to the seed, figure: keeps_right, arm: without the ACR, above: 0.15, below: 0.85}
  - {says: SAC succeeds with the ACR, figure: success, arm: with the ACR, above: 0.99}
  - {says: The ACR puts more seeds on the right, figure: keeps_right, arm: with the ACR, minus: without the ACR, above: 0}

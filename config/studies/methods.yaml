title: Methods compared
question: How do a classical planner and four learners, none with a pass-side term, fly converge?
changes:
  algorithm: sac
  slots: 2
  sac: {batch: 256, warmup: 5000, replay: 2}
  score: [converge]
  stages:
    - {scenarios: {converge: 1}, steps: 150000, learning_rate: 0.002, final_learning_rate: 0.0005, exams: 4}
arms:
  A* + APF:
    pilot: astar-apf
    published: {converge: "success 25.56, conflicts 54.9"}
  single agent:
    changes: {single_agent: true, capacity: 576, reward: {conflict: 0, overlap: 0}}
    published: {converge: "success 93.89, conflicts 0.03"}
  symmetric penalty:
    changes: {reward: {shape: circle}}
    published: {converge: "success 98.33, lawful 86.7, conflicts 0.77"}
  SAC without the ACR:
    changes: {reward: {conflict: 0, overlap: 0}}
    published: {converge: "success 100, lawful 36.7, conflicts 0"}
  SAC with the ACR:
    published: {converge: "success 100, lawful 93.3, conflicts 0"}

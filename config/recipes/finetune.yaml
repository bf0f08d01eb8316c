# Adapts the shipped model. Copy this file, and name your own scenarios, reward or region.
algorithm: ppo
start_from: shipped
score: [paper, merge]
stages:
  - scenarios: {merge: 3, headon: 1, overtake: 1, converge: 1}
    steps: 600000
    learning_rate: 0.0002
    final_learning_rate: 0.00005

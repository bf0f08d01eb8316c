# PPO in stages: one drone with a wide target, then two, then eight and more with a tight one.
algorithm: ppo
network: {neighbor: 32, hidden: 96}
safety_filter: false  # so that success, and with it promotion, is the policy's own doing
slots: 6
capacity: 96
ppo: {horizon: 16, batch: 512}
score: [paper, merge]
stages:
  - scenarios: {converge: 1}
    drones: 1
    goal_tolerance: 7.5
    promote_at: 0.95
    steps: 100000
  - scenarios: {headon: 1, overtake: 1, converge: 1}
    drones: 2
    promote_at: 0.98
    steps: 500000
  - scenarios: {headon: 1, overtake: 1, converge: 1, merge: 1, circle-medium: 1}
    steps: 1500000
    final_learning_rate: 0.0002

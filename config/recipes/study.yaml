# What the studies vary: a small, short PPO run. The safety filter is off, since it would hide
# what the reward teaches, and so are the terms that choose a side, but for the region's.
# As in the paper, a conflict costs more than progress earns.
algorithm: ppo
network: {neighbor: 24, hidden: 64}
safety_filter: false
reward: {conflict: -5, overlap: -5, pass_side: 0, near_pass_side: 0, line_up: 0}
slots: 4
capacity: 96
ppo: {horizon: 16, batch: 512}
exam_flights: 108
score: [headon, overtake, converge]
score_episodes: 30
stages:
  - scenarios: {headon: 1, overtake: 1, converge: 1}
    steps: 200000
    learning_rate: 0.002
    final_learning_rate: 0.0003
    exams: 4

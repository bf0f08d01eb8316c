# What the studies of the passing side vary. The safety filter is off, since it would hide what the
# reward teaches, and no term but the region's chooses a side. Updates are large, so that noise
# does not pick the side before the reward can.
algorithm: ppo
network: {neighbor: 16, hidden: 32}
safety_filter: false
reward: {conflict: -5, overlap: -5, pass_side: 0, near_pass_side: 0, line_up: 0}
slots: 3
capacity: 192
ppo: {horizon: 24}
exam_flights: 36
score: [headon, converge]
score_episodes: 30
stages:
  - {scenarios: {headon: 1, converge: 1}, steps: 160000, learning_rate: 0.004, final_learning_rate: 0.001, exams: 2}

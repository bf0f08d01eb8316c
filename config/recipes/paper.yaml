# The method as published: its hyperparameters, four reward terms, terminal cases, unicycle action
# and instant vehicle. It takes hours on a processor, and its reward pays for crashing, as
# `swarm check paper` says. Keys marked * are not given in the paper.
algorithm: sac
network: {neighbor: 0, hidden: 500, action: unicycle}
instant: true
safety_filter: false
hold: 1
discount: 0.99
reward_scale: 1
slots: 3  # *
capacity: 24  # *
sac:
  batch: 4096
  tau: 0.01
  target_entropy: -2
  returns: 1
  loss: square
  temperature: 1  # *
  buffer: 1000000  # *
  warmup: 10000  # *
  replay: 32  # *
reward:
  progress: 5
  progress_unit: metre
  time: -2
  conflict: -10
  goal: 120
  obstacle: -40
  timeout: -40
  collision: -15
  stall: -10
  spin: -10
  # The paper has none of these.
  overlap: 0
  pass_side: 0
  near_pass_side: 0
  line_up: 0
  intervention: 0
  effort: 0
stages:
  # Its 2,500, 2,500 and 1,000 episodes, at six drones and about 100 ticks each.
  - scenarios: {headon: 2.5, overtake: 2.5, converge: 1}
    steps: 3600000
    learning_rate: 0.0001
    exams: 50

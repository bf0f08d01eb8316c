# The recipe of models/paper.onnx: SAC with the ACR paper's reward, terminal cases and action, and no
# term but the region's to choose a side. The published value stands beside each one that differs.
# Its reward pays for crashing, as `swarm check paper` says.
algorithm: sac
network: {neighbor: 0, hidden: 500, action: unicycle}
safety_filter: false
hold: 1
discount: 0.99
reward_scale: 0.02  # 1
slots: 6
capacity: 60
exam_flights: 1800
sac:
  batch: 256  # 4,096
  returns: 5  # 1
  tau: 0.01
  target_entropy: -2
  loss: square
  temperature: 0.05
  buffer: 500000
  warmup: 20000
  replay: 1.5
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
  # The paper's vehicle changes velocity at once. The model also learns the one that flies here.
  # It begins where the region tells the sides apart best, and the side carries over.
  - scenarios: {converge: 1, converge+instant: 1}
    steps: 300000
    learning_rate: 0.0007  # 0.0001
    exams: 3
  - scenarios: &all
      headon: 4
      overtake: 0.7
      converge: 2
      headon+instant: 3
      overtake+instant: 0.7
      converge+instant: 1.5
    steps: 2400000
    learning_rate: 0.0006
    final_learning_rate: 0.00002
    exams: 12
  - scenarios: *all
    steps: 600000
    learning_rate: 0.0001
    final_learning_rate: 0.00001
    exams: 6

# Trains models/leader.onnx, the formation leader's path planner:
#   swarm train leader --out runs/leader
seed: 0
ddqn:
  steps: 2000000
  fields: 128
  hidden: [128, 128]
  discount: 0.98
  batch: 256
  replay: 100000
  target_every: 50
  # With kappa equal to delta, a state's value is about minus the detour that lies ahead.
  rewards: {goal: 5, crash: -50, kappa: 1, delta: 1, scale: 0.1}

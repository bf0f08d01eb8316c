# Trains models/leader.onnx, the formation leader's path planner:
#   swarm train leader --out runs/leader
seed: 0
ddqn:
  steps: 3000000
  fields: 64
  hidden: [192, 128]
  discount: 0.99
  batch: 256
  replay: 100000
  rewards: {goal: 200, crash: -50, kappa: 5, delta: 3}

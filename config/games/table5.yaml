# Table 5 (Model III): cooperation by sensitivity.
model: order_learning
temptation: 1.3
max_speed: 0.4
inertia: 0.5
seeds: 20
sweep:
  sensitivity: [0.2, 0.5, 1, 2, 4]

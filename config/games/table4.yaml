# Table 4 (Model III): cooperation by heading weight c = 1 - inertia, and by top speed.
# The paper gives no temptation here; 1.3 is that of its Table 5.
model: order_learning
temptation: 1.3
seeds: 20
sweep:
  inertia: [0.9, 0.7, 0.5, 0.3, 0]
  max_speed: {start: 0.2, stop: 1, step: 0.2}

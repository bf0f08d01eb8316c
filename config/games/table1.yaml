# Table 1 (Model I): the temptation at which cooperation ends, by feedback strength.
# The paper gives no speed here; 0.05 is the one that it calls best for this model.
model: order_feedback
max_speed: 0.05
seeds: 10
sweep:
  feedback: [0, 0.5, 1]
  temptation: [1.05, 1.2, 1.3, 1.35, 1.4, 1.45, 1.5, 1.55, 1.6, 1.65, 1.7, 1.75, 1.8]

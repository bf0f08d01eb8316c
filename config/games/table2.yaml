# Table 2 (Model II): cooperation by aspiration and temptation.
model: payoff_learning
max_speed: 0.2
seeds: 20
sweep:
  aspiration: [0, 0.2, 0.5, 0.7, 1]
  temptation: [1.2, 1.3, 1.4, 1.5]

# Is there a best number of neighbors (Model II)? These radii give 1.3 to 71 at the start.
model: payoff_learning
aspiration: 0.2
seeds: 10
sweep:
  radius: [0.2, 0.3, 0.4, 0.5, 0.7, 1, 1.5]

# Table 3 (Model II): the three learning rules.
# The paper gives no parameters. Its asymmetric row equals the cell of its Table 2 at temptation 1.4
# and aspiration 0.2; the other values show how much that choice matters.
model: payoff_learning
max_speed: 0.2
seeds: 20
sweep:
  temptation: [1.3, 1.4]
  aspiration: [0.2, 0.5, 0.7, 1]
  learning: [asymmetric, symmetric, extreme]

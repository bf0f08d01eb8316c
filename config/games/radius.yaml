# Is there a best vision radius, and does feedback (Model I) make up for a small one?
# The speed is that of table1.yaml. These radii give 1.3 to 31 neighbors at the start.
model: order_feedback
max_speed: 0.05
seeds: 20
sweep:
  feedback: [0, 0.5, 1]
  radius: [0.2, 0.3, 0.4, 0.5, 0.7, 1]

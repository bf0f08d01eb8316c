# Does feedback (Model I) save cooperation at high speed? Feedback 0 is constant speed.
model: order_feedback
seeds: 10
sweep:
  feedback: [0, 1]
  max_speed: [0, 0.01, 0.05, 0.1, 0.2, 0.5, 1]

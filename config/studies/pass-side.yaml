title: The pass-side term
question: What do the terms that reward the lawful side add to the asymmetric region?
seeds: 6
changes:  # large batches, lest noise pick the side before the reward can
  slots: 6
  ppo: {horizon: 32, batch: 2048}
  exam_flights: 72
  stages:
    - {scenarios: {headon: 1, overtake: 1, converge: 1}, steps: 240000, learning_rate: 0.001, final_learning_rate: 0.0003, exams: 4}
arms:
  region alone:
    published: {headon: lawful 94.8, overtake: lawful 90.4, converge: lawful 91.7}
  with pass-side:
    changes: {reward: {pass_side: -3, near_pass_side: -1}}
  with pass-side and line-up:
    changes: {reward: {pass_side: -3, near_pass_side: -1, line_up: -0.3}}

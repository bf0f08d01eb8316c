title: The shape of the region
question: With no pass-side term, does the region's shape alone decide the side that drones pass on?
seeds: 6
changes:  # large batches, lest noise pick the side before the reward can
  slots: 6
  ppo: {horizon: 32, batch: 2048}
  exam_flights: 72
  stages:
    - {scenarios: {headon: 1, overtake: 1, converge: 1}, steps: 240000, learning_rate: 0.001, final_learning_rate: 0.0003, exams: 4}
arms:
  none:
    changes: {reward: {conflict: 0, overlap: 0}}
    published: {headon: a random side, overtake: a random side, converge: a random side}
  circle:
    changes: {reward: {shape: circle}}
    published: {headon: a random side, overtake: a random side, converge: a random side}
  asymmetric:
    published:
      headon: success 100, lawful 94.8, conflicts 0.077
      overtake: success 99.83, lawful 90.4, conflicts 0.075
      converge: success 100, lawful 91.7, conflicts 0.008
  mirrored:
    changes: {reward: {shape: mirrored}}
    published: {headon: the other side, overtake: the other side, converge: the other side}

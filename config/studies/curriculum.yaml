title: A curriculum against none
question: >-
  Is it better to begin with one drone and a wide target, then two, than with all eight? Direct
  training has as many decisions as the curriculum can take at most.
recipe: arrivals
seeds: 20
arms:
  curriculum:
    published: {arrivals: learned}
  direct:
    changes:
      stages:
        - {scenarios: {arrivals: 1}, steps: 1200000, learning_rate: 0.005, final_learning_rate: 0.0001, exams: 2}
  straight:
    seeds: 6
    pilot: straight
claims:
  - {says: The curriculum learns to merge, figure: success, arm: curriculum, above: 0.9}
  - {says: Direct training stays under half of that, figure: success, arm: direct, below: 0.45}
  - {says: The curriculum beats direct training, figure: success, arm: curriculum, minus: direct, above: 0}
  - {says: Flying straight at the goal is not enough, figure: success, arm: straight, below: 0.9}

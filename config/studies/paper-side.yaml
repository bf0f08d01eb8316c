title: The side that the paper recipe learns
question: >-
  Does the region give the paper recipe its side, or does the seed? These are its first 150,000
  decisions, with a network of half the width.
recipe: paper
seeds: 12
changes:
  network: {hidden: 256}
  exam_flights: 12
  score: [converge+instant]
  score_episodes: 30
  stages:
    - {scenarios: {converge: 1, converge+instant: 1}, steps: 150000, learning_rate: 0.0007, exams: 1}
arms:
  asymmetric:
    published: {converge+instant: lawful 91.7}
  mirrored:
    changes: {reward: {shape: mirrored}}
    published: {converge+instant: the other side}
claims:
  - {says: The region's shape decides the side, figure: keeps_right, arm: asymmetric, minus: mirrored, above: 0}
  - {says: Most seeds keep right under the region, figure: keeps_right, arm: asymmetric, above: 0.5}
  - {says: Few do under its mirror image, figure: keeps_right, arm: mirrored, below: 0.5}

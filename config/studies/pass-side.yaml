title: The side of overtaking
question: Trained on overtaking alone, does the region choose the side, or does that take the pass-side terms?
recipe: sides
seeds: 20
changes:
  slots: 1
  capacity: 384
  exam_flights: 12
  score: [overtake]
  stages:
    - {scenarios: {overtake: 1}, steps: 120000, learning_rate: 0.004, final_learning_rate: 0.001, exams: 2}
arms:
  region alone:
    published: {overtake: "success 99.83, lawful 90.4, conflicts 0.075"}
  with pass-side:
    seeds: 9
    changes: {reward: {pass_side: -3, near_pass_side: -1, line_up: -0.3}}
claims:
  - {says: The region alone makes 90% of passes lawful, figure: compliance, arm: region alone, above: 0.9}
  - {says: It leaves the side to the seed, figure: keeps_right, arm: region alone, above: 0.15, below: 0.85}
  - {says: With the pass-side terms 90% are lawful, figure: compliance, arm: with pass-side, above: 0.9}
  - {says: They put more seeds on the right, figure: keeps_right, arm: with pass-side, minus: region alone, above: 0}

title: A flat against a graded penalty
question: >-
  Does a penalty that grows as drones close in teach more than a constant one? Both have the
  published values: 20 flat, and 1 at the edge of the graded one.
recipe: arrivals
seeds: 20
arms:
  graded:
    published: {arrivals: learned}
  flat:
    changes: {reward: {closeness: 0, separation: -20}}
    published: {arrivals: gives no gradient}
claims:
  - {says: A flat penalty cannot be learned from, figure: success, arm: flat, below: 0.45}
  - {says: The graded one does better, figure: success, arm: graded, minus: flat, above: 0}

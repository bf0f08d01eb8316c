title: The shape of the region
question: With no pass-side term, does the region's shape decide the side that drones pass on?
recipe: sides
seeds: 20
arms:
  asymmetric:
    published:
      headon: success 100, lawful 94.8, conflicts 0.077
      converge: success 100, lawful 91.7, conflicts 0.008
  mirrored:
    changes: {reward: {shape: mirrored}}
    published: {headon: the other side, converge: the other side}
  circle:
    changes: {reward: {shape: circle}}
    published: {headon: a random side, converge: a random side}
  none:
    changes: {reward: {conflict: 0, overlap: 0}}
    published: {headon: a random side, converge: a random side}
claims:
  - {says: The region's shape decides the side, figure: keeps_right, arm: asymmetric, minus: mirrored, above: 0}
  - {says: Most seeds keep right under the region, figure: keeps_right, arm: asymmetric, above: 0.5}
  - {says: Few do under its mirror image, figure: keeps_right, arm: mirrored, below: 0.5}
  - {says: A circle leaves the side to the seed, figure: keeps_right, arm: circle, above: 0.15, below: 0.85}
  - {says: So does no region, figure: keeps_right, arm: none, above: 0.15, below: 0.85}
  - {says: The region spares conflicts, figure: acr_conflicts, arm: asymmetric, minus: none, below: 0}
  - {says: It costs under 2 points of delay, figure: relative_delay, arm: asymmetric, minus: none, below: 0.02}

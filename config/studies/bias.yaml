title: The bias ratio
question: >-
  How does the ratio of the region's two reaches, delta2 / delta1, affect the side and the delay?
  The circle stands for the symmetric ratio 1. Every arm's conflicts are counted with the ratio 2.
recipe: sides
seeds: 20
arms:
  symmetric:
    changes: {reward: {shape: circle}}
    published: {converge: lawful by chance}
  ratio 1.5:
    changes: {region: {delta2: 2.25}}
    published: {converge: a trend that varies by seed}
  ratio 2:
    published: {converge: lawful at no cost}
  ratio 3:
    changes: {region: {delta2: 4.5}}
    published: {converge: needless detours}
claims:
  - {says: A symmetric region leaves the side to the seed, figure: keeps_right, arm: symmetric, above: 0.15, below: 0.85}
  - {says: At 1.5 most seeds keep right but not all, figure: keeps_right, arm: ratio 1.5, above: 0.5, below: 1}
  - {says: At 2 most seeds keep right, figure: keeps_right, arm: ratio 2, above: 0.5}
  - {says: That costs under 2 points of delay, figure: relative_delay, arm: ratio 2, minus: symmetric, below: 0.02}
  - {says: 3 costs more delay than 2, figure: relative_delay, arm: ratio 3, minus: ratio 2, above: 0}

title: The bias ratio
question: >-
  How does the ratio of the region's two reaches, delta2 / delta1, affect the side and the delay?
  There is no pass-side term, and every arm's conflicts are counted with the ratio 2.
arms:
  ratio 1:
    changes: {region: {delta2: 1.5, h: 0}}
    published: {converge: lawful by chance}
  ratio 1.5:
    changes: {region: {delta2: 2.25}}
    published: {converge: a trend that varies by seed}
  ratio 2:
    published: {converge: lawful at no cost}
  ratio 3:
    changes: {region: {delta2: 4.5}}
    published: {converge: needless detours}

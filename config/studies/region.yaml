title: The shape of the region
question: With no pass-side term, does the region's shape alone decide the side that drones pass on?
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

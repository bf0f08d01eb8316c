title: Flat against graded penalties
question: >-
  Does a penalty that grows as drones close in teach more than a constant one? The two separation
  penalties have the published ratio, 20 flat to 1 at the edge of the graded one.
arms:
  flat separation:
    changes: {reward: {conflict: 0, overlap: 0, separation: -10}}
    published: {headon: gives no gradient}
  graded separation:
    changes: {reward: {conflict: 0, overlap: 0, closeness: -0.5}}
    published: {headon: learns in 8 iterations}
  ACR indicator:
    changes: {reward: {conflict: -10, overlap: 0}}
  ACR graded:
    changes: {reward: {conflict: 0, overlap: -10}}

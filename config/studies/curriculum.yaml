title: A curriculum against none
question: >-
  Is it quicker to begin with one drone and a wide target, then two, than with the whole fleet? The
  curriculum has at most as many decisions in all.
changes:
  reward: {conflict: -1, overlap: -1, pass_side: -3, near_pass_side: -1, line_up: -0.3}
  score: [circle-small, circle-medium]
arms:
  none:
    changes:
      stages:
        - {scenarios: {circle-medium: 1}, steps: 300000, learning_rate: 0.002, final_learning_rate: 0.0003, exams: 6}
    published: {circle-medium: a tight first target is never found}
  curriculum:
    changes:
      stages:
        - {scenarios: {symmetric: 1}, drones: 1, goal_tolerance: 7.5, promote_at: 0.95, steps: 20000, exams: 2}
        - {scenarios: {converge: 1}, drones: 2, promote_at: 0.95, steps: 80000, learning_rate: 0.002, exams: 4}
        - {scenarios: {circle-medium: 1}, steps: 200000, learning_rate: 0.002, final_learning_rate: 0.0003, exams: 4}

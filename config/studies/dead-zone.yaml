title: The dead zone
question: >-
  What is lost when the terminal zone lies within the arrival radius (3 m), so that the waiver never
  applies? Both arms are scored on merge as it is shipped.
changes:
  reward: {conflict: -1, overlap: -1, closeness: -1, separation_range: 3}
  score: [merge]
arms:
  dead zone:
    changes:
      stages:
        - {scenarios: {merge: 1}, terminal_zone: 1.8, steps: 300000, learning_rate: 0.002, final_learning_rate: 0.0003, exams: 4}
    published: {merge: "no learning, reward -5,790"}
  wide zone:
    changes:
      stages:
        - {scenarios: {merge: 1}, terminal_zone: 15, steps: 300000, learning_rate: 0.002, final_learning_rate: 0.0003, exams: 4}

title: The dead zone
question: >-
  What is lost when the terminal zone lies within the arrival radius of 2 m, so that the waiver
  hardly applies? The two zones have the published ratios to that radius, 3:5 and 5:2.
recipe: arrivals
seeds: 20
arms:
  proper zone:
    published: {arrivals: learned}
  dead zone:
    changes:
      stages: &dead
        - {scenarios: {arrivals: 1}, drones: 1, goal_tolerance: 5, terminal_zone: 0, promote_at: 0.95, steps: 150000, learning_rate: 0.005, exams: 6}
        - {scenarios: {arrivals: 1}, terminal_zone: 1.2, drones: 2, steps: 50000, learning_rate: 0.005, exams: 1}
        - {scenarios: {arrivals: 1}, terminal_zone: 1.2, steps: 1000000, learning_rate: 0.004, final_learning_rate: 0.0001, exams: 2}
  dead zone, flat:  # the reward notes had both faults at once
    changes: {stages: *dead, reward: {closeness: 0, separation: -20}}
    published: {arrivals: "no learning, reward -5,790"}
claims:
  - {says: With a proper zone merging is learned, figure: success, arm: proper zone, above: 0.9}
  - {says: With a dead zone it is not, figure: success, arm: dead zone, below: 0.45}
  - {says: Nor with a flat penalty too, figure: success, arm: "dead zone, flat", below: 0.45}
  - {says: A proper zone does better, figure: success, arm: proper zone, minus: dead zone, above: 0}

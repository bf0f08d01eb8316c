title: A wide against a tight first target
question: How many decisions does one drone need to reach 95% success, when only arriving pays?
recipe: arrivals
seeds: 9
changes: {score: []}
arms:
  5 m:
    changes:
      stages:
        - {scenarios: {arrivals: 1}, drones: 1, goal_tolerance: 5, terminal_zone: 0, promote_at: 0.95, steps: 300000, learning_rate: 0.005, exams: 15}
  2 m:
    changes:
      stages:
        - {scenarios: {arrivals: 1}, drones: 1, promote_at: 0.95, steps: 300000, learning_rate: 0.005, exams: 15}
claims:
  - {says: A wide target is learned, figure: decisions, arm: 5 m, below: 300000}
  - {says: A tight one is not, figure: decisions, arm: 2 m, above: 299999}
  - {says: A tight one takes longer, figure: decisions, arm: 2 m, minus: 5 m, above: 0}

# The reward notes' lessons, on a task like theirs. The policy steers by yaw rate from any heading,
# and only arriving pays, so an untrained one does not fly at its goal.
algorithm: ppo
network: {neighbor: 12, hidden: 32, action: unicycle}
safety_filter: false
hold: 1
discount: 0.98
reward_scale: 0.002
slots: 1
capacity: 384
ppo: {horizon: 12, gae_lambda: 0.85}
reward:
  goal: 500
  collision: -4000  # the notes have none; at -1,000 a risk of collision pays better than waiting
  closeness: -1  # their -5 / max(d, 0.5) within 5 nautical miles, which is 9.3 km
  separation_range: 9.3
  progress: 0
  conflict: 0
  overlap: 0
  pass_side: 0
  near_pass_side: 0
  line_up: 0
  effort: 0
exam_flights: 64
score: [arrivals]
score_episodes: 60
stages:
  - {scenarios: {arrivals: 1}, drones: 1, goal_tolerance: 5, terminal_zone: 0, promote_at: 0.95, steps: 150000, learning_rate: 0.005, exams: 6}
  - {scenarios: {arrivals: 1}, drones: 2, steps: 50000, learning_rate: 0.005, exams: 1}
  - {scenarios: {arrivals: 1}, steps: 1000000, learning_rate: 0.004, final_learning_rate: 0.0001, exams: 2}

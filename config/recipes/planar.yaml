# The recipe of models/planar.onnx.
algorithm: ppo
slots: 24
capacity: 192
ppo: {batch: 2048, balance: 0.7, entropy: 0.003, bfloat16: true}
reward:
  conflict: -3
  overlap: -1.5
  overlap_scale: 1.25
  crowd: 6
  pass_side: -6
  intervention: -0.3
  straying: -0.015
  collision: -30
stages:
  - scenarios: &mix
      headon: 2
      overtake: 1
      converge: 3
      obstacles: 1.5
      pairs: 4
      near-pairs: 3
      far-pairs: 0.5
      overtaking: 1.5
      quartets: 3
      symmetric: 1
      circle-small: 2
      circle-medium: 4
      circle-50: 1.5
      circle-100: 0.5
      crowd: 7
      dense-crowd: 3
      mixed-crowd: 4
      mixed-circle: 2
      streams: 1.5
      ranks: 1.5
      lane: 1
      blocks: 1.2
      clutter: 3
      corridor: 1.5
      door: 2
      trap: 0.5
      maze: 0.7
      hovering: 1.5
      packed: 1
      landing: 0.7
      pairs+sizes: 2
      quartets+sizes: 2
      circle-medium+sizes: 1.5
      crowd+sizes: 1.5
      clutter+sizes: 1
      quartets+bad-link: 0.5
      crowd+bad-link: 0.7
      circle-medium+bad-link: 0.3
      circle-small+delay+lag: 0.5
      crowd+delay+lag: 0.5
      overtaking+sizes: 0.5
      crowd+intruder: 0.3
      quartets+intruder: 0.3
    steps: 55000000
    learning_rate: 0.0008
    final_learning_rate: 0.00015
  - scenarios: *mix
    steps: 15000000
    learning_rate: 0.00015
    final_learning_rate: 0.00001
  - scenarios: {<<: *mix, shallow-pairs: 4, pairs: 5, crowd: 8, dense-crowd: 4}
    paced: true
    reward: {pass_side: -8, effort: -0.03}
    steps: 16000000
    learning_rate: 0.0002
    final_learning_rate: 0.00001

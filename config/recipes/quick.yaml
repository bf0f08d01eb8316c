# SAC on the three scenarios of the paper, in about a minute.
algorithm: sac
network: {neighbor: 32, hidden: 96}
slots: 6
capacity: 48
stages:
  - scenarios: {headon: 1, overtake: 1, converge: 1}
    steps: 400000
    final_learning_rate: 0.0002

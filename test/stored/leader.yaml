version: 1
seed: 3
ddqn: {steps: 640, hidden: [4], replay: 2000}
score_episodes: 1

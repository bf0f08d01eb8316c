{model: constant, agents: 100, box: 3, radius: 0.5, temptation: 1.3, max_speed: 0.2, inertia: 0.5, steps: 20,
 sweep: {temptation: [1.1, 1.5]}, seeds: 2}

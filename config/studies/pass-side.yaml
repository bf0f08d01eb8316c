title: The pass-side term
question: What do the terms that reward the lawful side add to the asymmetric region?
arms:
  region alone:
    published: {headon: lawful 94.8, overtake: lawful 90.4, converge: lawful 91.7}
  with pass-side:
    changes: {reward: {pass_side: -3, near_pass_side: -1}}
  with pass-side and line-up:
    changes: {reward: {pass_side: -3, near_pass_side: -1, line_up: -0.3}}

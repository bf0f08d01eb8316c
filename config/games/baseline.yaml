# One game at constant speed. docs/reference.md lists every key.
model: constant
agents: 1000
box: 10          # the side of the periodic square
radius: 0.5      # agents closer than this play each other
temptation: 1.3  # a defector's gain from a cooperator, where two cooperators gain 1 each
max_speed: 0.2   # distance a step
inertia: 0.5     # the weight of an agent's own heading against its neighbors'
steps: 2000

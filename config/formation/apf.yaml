# The followers' potential field. A scenario overrides any of these under `formation: {apf: ...}`.
# Lengths are for a separation of 3 m, and scale with the formation's own.
enhanced: true      # false: constant gains and a fixed step, as in the standard field
k_att: 2.0          # the attraction's base gain
rho: 4.5            # how much that gain grows far from the slot
eta: 3.0            # m; the distance at which half of that growth is reached
k_rep: 20.0         # the repulsion's base gain
xi: 1.5             # how sharply that gain grows near an obstacle or a mate
tau: 0.1            # m; keeps that gain finite
obstacle_range: 5.0 # m from a follower's center, within which an obstacle repels it
mate_range: 2.0     # m beyond the separation, within which a mate repels it
step: 0.8           # m; the longest step in a tick
mu: 28.0            # m²; how much a near obstacle shortens the step
look_ahead: 5.0     # s of flight over which the tangential force acts, for rigid slots or hidden obstacles

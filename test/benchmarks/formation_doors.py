"""Flies each shape through a door in a wall, in lanes and on rigid slots."""

from itertools import product

import numpy as np

from swarm.sim.comparison import variant
from swarm.sim.pilots import PilotChoice
from swarm.world.slots import SHAPES

WIDTH = 5  # m


def fly(method, count, shape):
    spans = (6 + WIDTH / 2, 40), (-40, 6 - WIDTH / 2)
    data = {
        "vehicle": {"max_speed": 5},
        "bounds": {"x": [-100, 100], "y": [-40, 40]},
        "obstacles": [{"polygon": [[0, a], [2, a], [2, b], [0, b]]} for a, b in spans],
        "formation": {"start": [-50, 0], "goal": [50, 0], "count": count, "shape": shape},
    }
    return PilotChoice("rules").simulation([variant(data, method)], [0]).run().summary()


if __name__ == "__main__":
    for count, method in product((5, 12), ("shipped", "ddqn+enhanced")):
        flights = [fly(method, count, shape) for shape in SHAPES]
        whole = [flight for flight in flights if not flight["not_arrived"]]
        turning = np.mean([flight["formation"]["follower_smoothness"] for flight in whole])
        print(
            f"{count} followers, {method}: all arrived in {len(whole)} of {len(flights)}, the "
            f"latest at {max(flight['end_time'] for flight in whole):.0f} s, {turning:.1f} °/m, "
            f"{sum(flight['collisions'] for flight in flights)} collisions"
        )

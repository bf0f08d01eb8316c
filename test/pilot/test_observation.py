"""What a policy sees, against values worked out from the geometry."""

import numpy as np
import pytest
from flights import box, scenario, start

from swarm.pilot.layout import NEIGHBOR_FIELDS, NEIGHBORS, RAY_ANGLES, SIZE, column
from swarm.pilot.observation import observe


def seen(flown, size=SIZE):
    simulation = start(flown)
    simulation.monitor.worlds["finished"] = False
    traffic = simulation.listen()
    simulation.pilot.route(traffic)
    obs, first = np.empty((1, size), np.float32), np.array([0])
    observe(simulation.pilot.context, first, first, obs)
    return obs[0]


def test_the_grid_is_aligned_with_the_heading():
    northbound = ((0, 0), (0, 50))
    flown = scenario(northbound, ((0, 6), (0, 6)), obstacles=[{"center": (-8, 0), "radius": 0.4}])
    grid = seen(flown)[column("grid") :][:121].reshape(11, 11)
    assert np.argwhere(grid == 0.5).tolist() == [[8, 5]]  # three cells ahead
    assert np.argwhere(grid == 1).tolist() == [[5, 9]]  # four to the left


def test_the_observation_is_the_same_at_any_scale_and_bearing():
    def view(scale, turn):
        places = scale * turn * np.array([0, 90, 20 + 3j, -50, -9 - 8j, 70j])
        routes = np.column_stack([places.real, places.imag]).reshape(3, 2, 2).tolist()
        vehicle = {"radius": scale, "max_speed": 8 * scale, "max_accel": 4 * scale}
        return seen(scenario(*routes, vehicle=vehicle, goal_tolerance=2 * scale))

    assert view(0.2, np.exp(2j)) == pytest.approx(view(2, 1), abs=0.02)


@pytest.mark.parametrize("count", [1, 6, 8, 9, 30])
def test_the_most_urgent_come_first_in_whatever_order_they_are_heard(count):
    """For a drone that holds its place among others at rest, those are the nearest."""
    rng = np.random.default_rng(count)
    places = (5 + 3.1 * np.arange(count)) * np.exp(2j * np.pi * rng.random(count))
    others = [((p.real, p.imag), (p.real, p.imag), {"name": f"n{k}"}) for k, p in enumerate(places)]
    views = [
        seen(scenario(((0, 0), (0, 0)), *(others[k] for k in rng.permutation(count))))
        for _ in range(2)
    ]
    assert (views[0] == views[1]).all()
    rows = views[0][column("neighbors") : column("grid")].reshape(NEIGHBORS, NEIGHBOR_FIELDS)
    nearest = places[:NEIGHBORS]
    assert rows[: len(nearest), 1] + 1j * rows[: len(nearest), 2] == pytest.approx(
        nearest / abs(nearest), abs=1e-5
    )
    assert not rows[len(nearest) :].any()


def test_the_rays_measure_the_way_to_a_wall_and_to_the_fence():
    flown = scenario(
        ((0, 0), (9, 0)), obstacles=[box(20, -99, 30, 99)], bounds={"x": (-9, 99), "y": (-12, 99)}
    )
    look = 6 * 1.5 + 15**2 / (2 * 5) + 1.2 * 15
    angles = np.array([*RAY_ANGLES, 0])
    fence = np.minimum(12 / np.maximum(-np.sin(angles), 1e-9), look)
    touching, wall = (np.minimum(x / np.cos(angles), fence) for x in (20 - 2, 20))
    runs = look * (1 - seen(flown)[column("rays") :][: len(angles)]) ** 2
    assert ((touching - 0.01 <= runs) & (runs <= wall + 0.01)).all()

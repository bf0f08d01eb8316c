import numpy as np
import pytest
from flights import states

from swarm.world.proximity import near

LAYOUTS = {
    "square": lambda points: points * 200,
    "line": lambda points: points * (900, 0, 0),
    "heap": lambda points: points * 0,
    "lattice": lambda points: (points * 20).round() * 8,
    "outliers": lambda points: (points - 0.5) ** 9 * 1e8,
}


@pytest.mark.parametrize("once", [True, False])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_search_finds_exactly_what_all_pairs_do(layout, once):
    rng = np.random.default_rng(1)
    sizes = [1, 7, 300, 49, 2]
    worlds = np.repeat(np.arange(len(sizes)), sizes)
    points = LAYOUTS[layout](rng.random((len(worlds), 3)))
    reach = rng.choice([-1.0, 0.0, 4.0, 4.0, 25.0], len(worlds))

    starts, others = near(states(points), reach, np.cumsum([0, *sizes]), once)

    squares = ((points[:, None, :2] - points[:, :2]) ** 2).sum(axis=-1)
    close = (squares <= (reach[:, None] + reach) ** 2) & (worlds[:, None] == worlds)
    close &= np.outer(reach >= 0, reach >= 0) & ~np.eye(len(worlds), dtype=bool)
    found = np.column_stack([np.repeat(np.arange(len(worlds)), np.diff(starts)), others])
    assert sorted(found.tolist()) == np.argwhere(np.triu(close) if once else close).tolist()


def test_a_world_with_nobody_in_it():
    starts, others = near(states(np.zeros((60, 3))), np.full(60, -1.0), np.array([0, 60]), True)
    assert (starts.tolist(), len(others)) == ([0] * 61, 0)

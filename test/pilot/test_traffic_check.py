"""Two drones that choose at the same moment, judged on paths that are integrated finely."""

import numpy as np
import pytest
from flights import HEAD_ON, scenario

from swarm.pilot.safety.envelope import ENVELOPE, widen
from swarm.pilot.safety.traffic_check import clear_of
from swarm.world.records import REPORT, TICK
from swarm.world.settings import settings_of

TICKS, PARTS = 30, 4


def paths(velocities, accel, late):
    """The moves of drones that fly a tick, hold on for 0 to `late` more, and brake."""
    speeds = np.linalg.norm(velocities, axis=-1)[:, None, None]
    braked = (np.arange(TICKS) - np.arange(late + 1)[:, None]).clip(0)
    shares = (1 - braked * accel * TICK / speeds).clip(0).repeat(PARTS, axis=-1)
    times = shares.cumsum(axis=-1) * TICK / PARTS
    return velocities[:, None, None] * times[..., None]


def gaps(first, second, offset, downwash):
    """The least distance, over time and lateness, between each path of two sets."""
    between = first[:, None, :, None] - second[None, :, None] - offset
    return np.linalg.norm(between / (1, 1, downwash), axis=-1).min(axis=(2, 3, 4))


def choices(rng, drone, count=14):
    """Braking, and random velocities that can be reached in a tick."""
    velocity = np.array([drone["vx"], drone["vy"], drone["vz"]])
    turns = rng.normal(size=(count, 3)) * (1, 1, drone["vz"] != 0)
    turns = turns / np.linalg.norm(turns, axis=1)[:, None] - velocity / np.linalg.norm(velocity)
    turns[0] = -velocity
    return velocity + drone["max_accel"] * TICK * turns / np.linalg.norm(turns, axis=1)[:, None]


def near_miss(rng, late):
    """Two drones whose braking paths only just clear each other."""
    pair, sloping = np.zeros(2, REPORT), rng.random() < 0.4
    pair["radius"], pair["max_accel"] = rng.uniform(0.3, 2, 2), rng.uniform(5, 8, 2)
    pair["max_speed"], pair["downwash"] = 20, rng.choice([1, 2])
    velocities = rng.normal(size=(2, 3)) * (1, 1, 0.5 * sloping)
    velocities *= (rng.uniform(2, 12, 2) / np.linalg.norm(velocities, axis=1))[:, None]
    pair["vx"], pair["vy"], pair["vz"] = velocities.T
    cleared = [paths(v[None], a, late) for v, a in zip(velocities, pair["max_accel"], strict=True)]
    cleared = [path[:, :, PARTS - 1 :] - path[:, :, PARTS - 1 : PARTS] for path in cleared]
    meeting = rng.integers(TICKS * PARTS // 2)
    offset = cleared[0][0, 0, meeting] - cleared[1][0, 0, meeting]
    aside = rng.normal(size=3) * (1, 1, sloping)
    while gaps(*cleared, offset, pair["downwash"][0]) < pair["radius"].sum() + 1e-3:
        offset += 0.1 * aside / np.linalg.norm(aside)
    pair["x"][1], pair["y"][1], pair["z"][1] = offset
    return pair, offset


@pytest.mark.parametrize("late", [0, 2])
def test_any_two_velocities_that_pass_are_clear_of_each_other(late):
    settings = settings_of(scenario(*HEAD_ON))._replace(reaction=late * TICK)
    rng, threat, freed = np.random.default_rng(late), np.zeros(1, ENVELOPE)[0], 0
    for _ in range(80):
        (pair, offset), options, passed = near_miss(rng, late), [], []
        for me, other in (pair, pair[::-1]):
            widen(other, 0.0, settings, threat)
            velocities = choices(rng, me)
            options.append(paths(velocities, me["max_accel"], late))
            ends = options[-1][:, -1, -1]
            checks = zip(map(tuple, velocities[1:]), map(tuple, ends[1:]), strict=True)
            passed.append([True] + [clear_of(me, *w, threat, settings.reaction) for w in checks])
        clear = gaps(*options, offset, pair["downwash"][0]) >= pair["radius"].sum()
        assert clear[np.ix_(*passed)].all()
        # These pass only by receding: one of the other's choices would touch them.
        freed += (passed[0] & ~clear.all(axis=1))[1:].sum()
    assert freed > 20

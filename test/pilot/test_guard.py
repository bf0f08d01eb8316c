"""The user's own velocities, through a batch of pilots and through the class `Guard`."""

import numpy as np
import pytest
from flights import box, least_gap, ring, scenario, start, vectors
from streams import fly_streams, hostile, steady, unchanged

from swarm.guard import Guard, InputError

APART = (((-60, 0), (60, 0)), ((60, 0), (-60, 0)))


@pytest.mark.parametrize("share", [1, 0.3])
@pytest.mark.parametrize(("side", "sign"), [("right", 1), ("left", -1)])
def test_two_that_are_streamed_head_on_pass_lawfully_and_carry_on(share, side, sign):
    flown = scenario(*APART, traffic_side=side, randomize={"start": 1})
    simulation = start(flown, seeds=range(8))
    wanted = steady(share)(simulation, None)
    track, reasons = fly_streams(simulation, steady(share), 8 / share + 4)
    east, west = track[:, ::2], track[:, 1::2]
    abeam = np.abs(east["x"] - west["x"]).argmin(axis=0), np.arange(8)
    assert (sign * (west["y"] - east["y"])[abeam] > 3).all()
    assert vectors(track[-1], "vx vy vz") == pytest.approx(wanted, abs=1e-6)
    assert unchanged(reasons[:10]).all() and unchanged(reasons[-10:]).all()


@pytest.mark.parametrize("pilot", ["policy", "policy-filter"])
def test_hostile_streams_touch_nothing_unless_the_filter_is_off(pilot):
    bounds = {"x": [-45, 45], "y": [-45, 45], "z": [2, 30]}
    flown = scenario(*ring(8, 35), bounds=bounds, obstacles=[box(-8, -8, 8, 8)])
    simulation = start(flown, pilot)
    track, _ = fly_streams(simulation, hostile(0), 60)
    places = vectors(track)
    wall = np.linalg.norm((np.abs(places[..., :2]) - 8).clip(0), axis=-1).min() - 1.5
    fence = min(45 - np.abs(places[..., :2]).max(), 14 - np.abs(places[..., 2] - 16).max())
    gaps = least_gap(track, simulation.roster.drones["radius"]), wall, fence
    assert np.isfinite(places).all()
    assert all(gap >= 0 for gap in gaps) if pilot == "policy" else min(gaps) < 0


def fly_guards(starts, wanted, seconds, rate=10, lag=0.2, clock=float, **keys):
    """Point masses that lag and cannot pass 2 m/s², each under a guard. Gives states by step."""
    guards, step = [Guard(**keys) for _ in starts], 1 / rate
    states, track = np.hstack([starts, np.zeros((len(starts), 3))]), []
    for count in range(seconds * rate):
        commands = [
            guard.step(clock(count * step), own[:3], own[3:], wanted[k], np.delete(states, k, 0))
            for k, (guard, own) in enumerate(zip(guards, states, strict=True))
        ]
        change = (commands - states[:, 3:]) * min(step / lag, 1)
        size = np.linalg.norm(change, axis=1, keepdims=True)
        states[:, 3:] += change * np.minimum(1, 2 * step / (size + 1e-12))
        states[:, :3] += states[:, 3:] * step
        track.append(states.copy())
    return np.array(track), guards


@pytest.mark.parametrize(("rate", "lag"), [(10, 0.01), (10, 0.3), (30, 0.2)])
def test_guards_keep_lagging_vehicles_apart_at_any_rate(rate, lag):
    wanted = [(4, 0, 0), (-4, 0, 0)]
    track, _ = fly_guards([(-25, 0, 10), (25, 0, 10)], wanted, 22, rate, lag)
    apart = track[:, 1, :3] - track[:, 0, :3]
    assert np.linalg.norm(apart, axis=1).min() > 1
    assert apart[np.abs(apart[:, 0]).argmin(), 1] > 0
    assert track[-1, :, 3:] == pytest.approx(np.array(wanted), abs=0.05)


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"bounds": {"x": [-20, 20], "y": [-20, 20]}}, "fence"),
        ({"obstacles": [box(20.5, -99, 25, 99)]}, "obstacle"),
    ],
)
def test_a_guard_stops_short_and_says_why(keys, reason):
    track, (guard,) = fly_guards([(0, 0, 10)], [(99, 0, 0)], 15, **keys)
    assert 17 < track[:, 0, 0].max() < 20 and guard.reason == reason


@pytest.mark.parametrize(
    ("rate", "clock"),
    [(10, lambda time: min(time, 4)), (10, lambda time: 1000 * time), (1, float)],
    ids=["stopped", "in ms", "seldom"],
)
def test_a_guard_brakes_if_its_time_cannot_be_relied_on(rate, clock):
    wall = [box(30, -99, 35, 99)]
    track, (guard,) = fly_guards([(0, 0, 10)], [(4, 0, 0)], 20, rate, clock=clock, obstacles=wall)
    assert track[:, 0, 0].max() < 25 and guard.reason == "bad_time"
    assert track[-1, 0, 3:] == pytest.approx(0, abs=1e-3)


def test_a_guard_flies_on_after_one_pause():
    track, (guard,) = fly_guards([(0, 0, 10)], [(4, 0, 0)], 10, clock=lambda t: t + 9 * (t > 2))
    assert track[-1, 0, 3] == pytest.approx(4, abs=0.05) and guard.reason == "none"


def test_a_guard_brakes_on_numbers_that_it_cannot_use():
    ideal = dict.fromkeys(("position_error", "tracking_error", "lag", "reaction"), 0)
    guard = Guard(vehicle={"max_accel": float("inf")}, safety=ideal)
    far, usual = [90, 0, 10, 0, 0, 0], {"position": (0, 0, 10), "velocity": (1, 0, 0)}
    cases = [
        ({}, "none", None),
        ({"wanted": (np.nan, 0, 0)}, "bad_command", None),
        ({"position": (np.inf, 0, 0)}, "no_odometry", None),
        ({"neighbors": [far, [np.nan] * 6]}, "bad_neighbor", 1),
        ({}, "none", None),
    ]
    for tick, (changes, reason, cause) in enumerate(cases):
        command = guard.step(
            tick / 10, **usual | {"wanted": (1, 2, 0), "neighbors": [far]} | changes
        )
        assert (guard.reason, guard.cause) == (reason, cause)
        assert command.tolist() == ([0, 0, 0] if changes else [1, 2, 0])
    with pytest.raises(InputError, match="rows of"):
        guard.step(9, (0, 0, 10), (0, 0, 0), (1, 0, 0), [[1, 2, 3]])
    with pytest.raises(InputError, match=r"wanted each take \(x, y, z\)$"):
        guard.step(9, (0, 0, 10), (0, 0, 0), (1, 0))
    with pytest.raises(InputError, match=r"one for each neighbor$"):
        guard.step(9, (0, 0, 10), (0, 0, 0), (1, 0, 0), [far], ages=[0, 0])
    with pytest.raises(InputError, match="did you mean 'radius'"):
        Guard(vehicle={"raduis": 1})

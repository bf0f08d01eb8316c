import numpy as np
import pytest
from flights import start, tracks

from swarm.messages.cdr import SECOND, nanoseconds
from swarm.messages.fleet import Description, encode_description
from swarm.messages.motion import decode_odometry, encode_odometry
from swarm.ros.live_monitor import LiveMonitor
from swarm.sim.suite import Family
from swarm.world.records import Phase
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace

EPOCH = 1_800_000_000 * SECOND


def passing(aside, rates=(10, 10), end=8.0, epoch=EPOCH):
    """Broadcasts of `a` flying east and `b` west, `aside` m to a's left, out of phase."""
    sent = [
        (time, name, (sign * (10 * time - 40), y, 10, 0, sign * 10, 0, 0))
        for name, sign, y, rate, phase in (
            ("a", 1, 0, rates[0], 0.013),
            ("b", -1, aside, rates[1], 0.07),
        )
        for time in np.arange(phase, end, 1 / rate)
    ]
    return [
        (t, encode_odometry(epoch + nanoseconds(t), name, pose)) for t, name, pose in sorted(sent)
    ]


def judged(live, messages, offset=0.0):
    found = []
    for time, raw in messages:
        live.hear_traffic(raw, EPOCH, offset + time)
        found += [violation for tick in live.judge(offset + time) for violation in tick]
    return found + [violation for tick in live.judge(offset + time + 2) for violation in tick]


def lone():
    return LiveMonitor(Airspace(), Roster.of([], []), simulated=False)


@pytest.mark.parametrize("rates", [(10, 10), (50, 3), (1, 20)])
@pytest.mark.parametrize(
    ("aside", "kinds"),
    [
        (5, []),
        (-5, ["acr_conflict", "wrong_side"]),
        (-2, ["acr_conflict", "collision", "wrong_side"]),
    ],
)
def test_a_pass_is_judged_at_any_rate(rates, aside, kinds):
    live = lone()
    found = judged(live, passing(aside, rates))
    assert sorted(violation.kind for violation in found) == kinds
    assert all(violation.drones == ["a", "b"] for violation in found)
    assert live.summary()["min_separation"] == pytest.approx(abs(aside))


def test_radii_come_from_the_fleet_topic():
    live = lone()
    for name in "ab":
        live.hear_fleet(encode_description(0, Description(name, radius=0.2)))
    assert "collision" not in [violation.kind for violation in judged(live, passing(-2))]


def test_a_pass_is_reported_although_the_streams_end_within_it():
    assert judged(lone(), passing(-5, end=4.4))[-1].kind == "wrong_side"


def test_one_clock_far_ahead_blinds_it_to_no_one_else():
    stray = encode_odometry(EPOCH + 3600 * SECOND, "stray", (500, 0, 10, 0, 0, 0, 0))
    messages = [(0.0, stray), *passing(-5)]
    assert [violation.kind for violation in judged(lone(), messages)] == [
        "acr_conflict",
        "wrong_side",
    ]


def test_it_goes_on_after_the_clock_steps_back():
    live = lone()
    judged(live, passing(5))
    again = judged(live, passing(-5, epoch=EPOCH - 100 * SECOND), offset=9)
    assert [violation.kind for violation in again] == ["acr_conflict", "wrong_side"]


@pytest.mark.parametrize("name", ["landing", "obstacles"])
def test_true_states_give_the_simulators_figures(name):
    simulation = start(Family(name).scenario(0), "straight")
    flown, live = (
        tracks(simulation),
        LiveMonitor(simulation.scenario, simulation.roster, simulated=True),
    )
    for tick, states in enumerate(flown):
        for drone, (*pose, phase) in zip(simulation.roster.names, states.tolist(), strict=True):
            if phase != Phase.LANDED:
                live.hear_traffic(encode_odometry(tick * SECOND // 10, drone, pose), 0, 0, True)
                list(live.judge(0))
    live.complete(tick * SECOND // 10)
    list(live.judge(0))
    live.finish()
    for key in ("drones", "arrived", "collisions", "acr_conflicts", "min_separation"):
        assert live.summary()[key] == pytest.approx(simulation.summary()[key])


def test_a_flood_of_names_hides_no_later_drone_and_renames_no_earlier_one():
    live = lone()
    judged(live, passing(5))
    flood = [
        (0, encode_odometry(EPOCH + 10 * SECOND, f"junk{k}", (1000 + 50 * k, 0, 10, 0, 0, 0, 0)))
        for k in range(400)
    ]
    judged(live, flood, offset=10)
    assert "too many names" in live.statuses(12)[1].message
    later = [
        (time, encode_odometry(stamp, name.upper(), pose))
        for time, raw in passing(-5, epoch=EPOCH + 20 * SECOND)
        for stamp, name, pose in [decode_odometry(raw)]
    ]
    assert [violation.kind for violation in judged(live, later, offset=20)][-1:] == ["wrong_side"]
    met = [(sorted(one["drones"]), one["compliant"]) for one in live.summary()["encounters"]]
    assert met == [(["a", "b"], True), (["A", "B"], False)]

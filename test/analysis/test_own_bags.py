"""Bags of the topics that swarm's own nodes publish."""

import pytest
from analysis.bagging import EPOCH, ODOMETRY, POSE, open_writer, store
from analysis.flights import audit, eastward, times, westward

from swarm.common import documents
from swarm.messages.fleet import Description, encode_description
from swarm.messages.flight import FlightState, encode_flight
from swarm.messages.motion import encode_goal, encode_odometry
from swarm.sim.pilots import PilotChoice
from swarm.sim.suite import Family
from swarm.world.records import Phase

STATUSES = "diagnostic_msgs/msg/DiagnosticArray"


def write(path, entries):
    """(topic, type, bytes) entries, recorded by a clock that is not that of their stamps."""
    with open_writer(path, "mcap") as writer:
        kinds = {topic: kind for topic, kind, _ in entries}
        made = {t: writer.add_connection(t, kind, typestore=store()) for t, kind in kinds.items()}
        for index, (topic, _, data) in enumerate(entries):
            writer.write(made[topic], EPOCH * 10**9 + index * 10**5, data)
    return path


def simulated(name):
    scenario = Family(name).scenario(5)
    simulation = PilotChoice("rules", None).simulation([scenario], [5])
    truths = []

    def record(time, states):
        for drone, (*pose, phase) in zip(simulation.roster.names, states.tolist(), strict=True):
            if phase != Phase.LANDED:
                truths.append(("/truth", ODOMETRY, encode_odometry(round(time * 1e9), drone, pose)))

    live = simulation.run(record).summary()
    first, last = (
        FlightState(0, state, documents.dump(scenario), 5, "", len(truths), {})
        for state in ("flying", "finished")
    )
    noise = [(f"/{drone}/odom", ODOMETRY, truths[0][2]) for drone in scenario.names]
    flight = [("/flight", STATUSES, encode_flight(state)) for state in (first, last)]
    return live, [flight[0], *noise, *truths, flight[1]]


@pytest.mark.parametrize("name", ["headon", "merge"])
def test_the_scenario_and_true_states_give_the_live_figures(tmp_path, name):
    live, entries = simulated(name)
    summary = audit(write(tmp_path / "bag", entries))
    assert live["encounters"]
    for key in ("arrived", "min_separation", "acr_conflicts", "encounters", "violations"):
        assert summary[key] == live[key]
    assert summary["unobserved"] == []


def test_a_recording_that_stops_early_or_drops_states_is_incomplete_but_no_failure(tmp_path):
    _, entries = simulated("headon")
    summary = audit(write(tmp_path / "early", entries[:200]))
    assert summary["unobserved"] == ["the recording ends before the flight did"]
    assert (summary["arrived"], summary["not_arrived"]) == (0, [])
    summary = audit(write(tmp_path / "lossy", entries[:200] + entries[202:]))
    assert summary["unobserved"] == ["the recorder missed 2 of the simulator's states"]


def broadcasts(goals=(), landing=None, side="right"):
    entries = []
    for t in times():
        stamp = round((EPOCH + t) * 10) * 10**8
        for name, path, speed in (("a", eastward, 10), ("b", westward, -10)):
            phase = Phase.LANDED if name == "b" and landing and t >= landing else Phase.CRUISE
            said = Description(name, 2.1, max_accel=50, phase=phase, extras={"traffic_side": side})
            entries.append(("/fleet", STATUSES, encode_description(stamp, said)))
            pose = (*path(t), 0, speed, 0, 0)
            entries.append(("/traffic", ODOMETRY, encode_odometry(stamp, name, pose)))
        entries += [("/a/goal", POSE, encode_goal(0, x, -2)) for when, x in goals if when == t]
    return entries


def test_a_real_fleet_gives_its_sizes_phases_and_side(tmp_path):
    summary = audit(write(tmp_path / "one", broadcasts(side="left")))
    assert (summary["collisions"], summary["encounters"][0]["compliant"]) == (1, False)
    summary = audit(write(tmp_path / "two", broadcasts(landing=3)))
    assert (summary["collisions"], summary["unobserved"]) == (0, [])


@pytest.mark.parametrize(("goals", "arrived"), [([(0, 99), (2, 20)], 1), ([(0, -40), (8, 20)], 0)])
def test_a_goal_counts_from_when_it_was_given(tmp_path, goals, arrived):
    assert audit(write(tmp_path / "bag", broadcasts(goals)))["arrived"] == arrived

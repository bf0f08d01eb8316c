"""The Python client and `swarm order`, against rehearsed aircraft."""

import json
from contextlib import nullcontext

import numpy as np
import pytest
from rehearsals import fleet_of, place, play, policy, speed
from typer.testing import CliRunner

from swarm.cli.main import app
from swarm.client import FleetClient, InputError, OrderError, Stage
from swarm.messages.protocol import OrderType
from swarm.onboard.orders import OrderWords, compose
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.sim.rehearsal.transport import RehearsalTransport


def connected(pads=((0, 0), (40, 0)), loss=0.0):
    flight = Rehearsal(fleet_of(pads=pads), policy(), loss=loss)
    client = FleetClient(flight.fleet, RehearsalTransport(flight))
    client.sleep(3)
    return flight, client


def airborne(pads=((0, 0),), loss=0.0):
    flight, client = connected(pads, loss)
    client.takeoff().wait()
    return flight, client


def cause(handle, **limits):
    with pytest.raises(OrderError) as failure:
        handle.wait(**limits)
    return failure.value.causes["a"]


def test_each_wait_ends_when_the_aircraft_has_really_done_it():
    flight, client = airborne(loss=0.2)
    assert place(flight)[2] > 5
    for goal in ((12, 0), (12, 0), (12, 10)):  # the arrival before must not end the next wait
        client.goto("a", goal).wait()
        assert place(flight)[:2] == pytest.approx(goal, abs=1.5)
    drone = client.status()["a"]
    assert (drone.activity, drone.goal) == ("arrived", (12, 10, 6))
    assert drone.battery == pytest.approx(flight.rigs["a"].emulator.conditions.battery, abs=2)
    client.goto("a", (-40, 10))
    client.sleep(4)
    client.hold().wait()
    assert speed(flight) < 0.5
    assert client.status()["a"].activity == "holding"
    client.return_home().wait()
    assert flight.landed() == ["a"]
    assert place(flight) == pytest.approx((0, 0, 0), abs=1.5)


def test_an_upload_does_not_outrank_a_hold_that_is_given_during_it(tmp_path):
    flight, client = connected(pads=[(0, 0)])
    points = np.random.default_rng(0).uniform(5, 30, (100, 3)).round(3).tolist()
    (file := tmp_path / "long.yaml").write_text(f"mission: {points}")
    parts = client.compose(OrderWords("mission", ["a"], file=file))
    given = flight.ground.stamp() / 1e9 + 0.05  # and held up on the radio
    assert len(parts) > 1 and client.deliver(parts).answers == {"a": ""}
    assert client.send(compose(OrderType.HOLD, ["a"]), given=given) == {"a": ""}


def test_a_mission_is_flown_paused_and_waited_for():
    flight, client = connected(pads=[(0, 0)], loss=0.1)
    for points, why in (
        ([(5, 5)], r"mission\[0\]"),
        ([(900, 0, 6)], "fence"),
        ("no.plan", "no.plan"),
    ):
        with pytest.raises(InputError, match=why):
            client.load_mission("a", points)
    first = client.fly_mission("a", np.array([(20, 0, 8), (20, 15, 8)]))
    client.sleep(12)
    client.hold().wait()
    assert cause(first) == "another order took its place"
    assert "paused" in str(client.status()["a"].mission)
    client.resume().wait()
    assert place(flight) == pytest.approx((20, 15, 8), abs=1.5)
    play(
        flight,
        {"at": 0, "aircraft": {"name": "dji", "kind": "drone", "position": [60, 15, 8]}},
        seconds=3,
    )
    assert [line.split()[0] for line in client.status()["a"].strangers] == ["dji"]


def test_a_refusal_names_its_drone_and_nonsense_is_not_sent():
    flight, client = connected()
    flight.rigs["b"].pilot = None
    with pytest.raises(OrderError) as refusal:
        client.resume()
    assert refusal.value.causes == {"a": "it has not taken off", "b": "no answer"}
    assert client.status()["b"].stage is Stage.ADRIFT
    for goal in ((float("nan"), 0), (1,), (1, 2, 3, 4)):
        with pytest.raises(InputError):
            client.goto("a", goal)


def test_a_wait_ends_with_the_cause():
    flight, client = airborne()
    rig, first = flight.rigs["a"], client.goto("a", (90, 0))
    assert cause(first, timeout=2) == "after 2 s: under way"
    second = client.goto("a", (-50, 0))
    assert cause(first) == "another order took its place"
    rig.emulator.conditions.accuracy = 9
    assert cause(second, stall_timeout=3).startswith("poor accuracy")
    rig.emulator.conditions.accuracy = 0.5
    third = client.goto("a", (90, 0))
    rig.start_pilot()
    assert cause(third) == "its pilot restarted"
    fourth = client.goto("a", (90, 0))
    client.sleep(8)
    rig.emulator.conditions.battery = 29
    assert "low battery" in cause(fourth)
    fifth = client.return_home()
    rig.emulator.conditions.battery = 14
    assert cause(fifth).startswith("it landed short of its pad; low battery")


def test_a_wait_ends_when_the_drone_is_no_longer_heard():
    flight, client = airborne()
    handle = client.goto("a", (90, 0))
    flight.medium.down.add("a")
    assert cause(handle, stall_timeout=2) == "not heard"


def test_the_command_waits_and_shows_the_status(monkeypatch):
    _, client = connected(pads=((0, 0),))
    monkeypatch.setattr("swarm.client.connect", lambda _: nullcontext(client))

    def order(words):
        result = CliRunner().invoke(app, ["order", *words.split(), "--fleet", "field"])
        return result.exit_code, result.stdout

    assert order("takeoff a --wait --json")[0] == 0
    status, text = order("goto a --to 10 0 --timeout 1 --json")
    assert (status, json.loads(text)["failures"]) == (1, {"a": "after 1 s: under way"})
    assert "goal (10.0, 0.0, 6.0), battery" in order("status a")[1]
    status, text = order("goto a --to 10 0 --wait")
    assert status == 0 and text.startswith("a: accepted\na: arrived at (")
    drone = json.loads(order("status a --json")[1])["drones"]["a"]
    assert (drone["stage"], drone["arrived"], drone["faults"]) == ("holding", True, {})


def test_a_goal_that_is_not_numbers_is_bad_input():
    with pytest.raises(InputError, match="two or three numbers"):
        connected()[1].goto("a", (1, 2, None))

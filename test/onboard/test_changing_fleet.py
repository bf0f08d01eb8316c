"""A battery swap, or a drone that is added at midday, grounds nobody else."""

import pytest
from rehearsals import fleet_of, parked, place, policy, unharmed

from swarm.messages.faults import Fault
from swarm.messages.protocol import OrderType, Stage
from swarm.sim.rehearsal.rehearsal import Rehearsal

PADS = ((0, 0), (40, 0), (0, 30), (40, 30))


def switch_off(flight, *names):
    for name in names:
        rig = flight.rigs[name]
        rig.pilot = rig.bridge = rig.relay = None


def take_off(flight, *names):
    assert flight.order(OrderType.TAKEOFF, names) == {}
    return flight.reach(Stage.HOLD, 20, names)


def troubles(flight, *names):
    return {key: why for key, why in flight.faults.items() if key[0] in names}


def test_others_take_off_and_fly_on_through_a_battery_swap():
    flight = parked(pads=PADS)
    switch_off(flight, "c", "d")
    assert take_off(flight, "a")
    flight.faults.clear()
    assert flight.order(OrderType.GOTO, ["a"], (80, -40)) == {}
    switch_off(flight, "b")
    flight.run(4)
    flight.rigs["b"].start_computer()  # it knows nothing of c and d, which are still off
    flight.run(3)
    assert take_off(flight, "b")
    assert not troubles(flight, "a")
    assert flight.reach(Stage.HOLD, 20, ["a"]) and place(flight)[0] == pytest.approx(80, abs=2)


@pytest.mark.parametrize("cut", ["each other", "own radio"])
def test_a_silent_drone_that_could_have_taken_off_is_not_taken_to_be_off(cut):
    flight = parked()
    if cut == "each other":  # the ground station hears both
        flight.medium.cut = {("a", "b"), ("b", "a")}
    else:  # b leaves, and loses its radio, while a is deaf
        flight.medium.down = {"a"}
        assert take_off(flight, "b")
        flight.medium.down = {"b"}
    flight.run(5)
    flight.order(OrderType.TAKEOFF, ["a"])
    assert not flight.reach(Stage.CLIMB, 6, ["a"])
    assert Fault.LOST_PEER in flight.rigs["a"].faults


def morning(loss=0.0):
    """a and b fly by a file without c, which stands switched off."""
    flight = Rehearsal(fleet_of(pads=PADS[:3]), policy(), 0.1, loss)
    older = fleet_of(pads=PADS[:2]).model_copy(update={"radio": flight.fleet.radio})
    switch_off(flight, "c")
    for name in "ab":
        flight.rigs[name].start_computer(older)
    flight.run(2)
    assert take_off(flight, "a", "b")
    flight.run(1)
    flight.faults.clear()
    return flight


def test_a_drone_with_a_newer_fleet_file_joins_those_in_the_air():
    flight = morning(loss=0.1)
    flight.rigs["c"].start_computer()
    flight.run(3)
    assert take_off(flight, "c")
    assert flight.order(OrderType.GOTO, ["a"], (0, 45)) == {}
    assert flight.order(OrderType.GOTO, ["c"], (0, -15)) == {}
    assert flight.reach(Stage.HOLD, 30) and unharmed(flight)
    assert not troubles(flight, "a", "b")
    flight.medium.down = {"c"}  # now it is missed as a listed drone is, and never forgotten
    flight.run(12)
    assert "c" in flight.rigs["a"].faults[Fault.LOST_PEER]
    assert "c" in flight.rigs["a"].pilot.agent.table.names


def test_a_new_drone_stays_down_until_all_have_heard_it():
    flight = morning()
    flight.rigs["c"].start_computer()
    flight.rigs["c"].pilot = None
    flight.run(1)  # the relays find each other
    flight.medium.cut = {("c", "a")}
    flight.rigs["c"].start_pilot()
    flight.run(3)
    flight.order(OrderType.TAKEOFF, ["c"])
    assert not flight.reach(Stage.CLIMB, 5, ["c"])
    assert flight.rigs["c"].faults[Fault.LOST_PEER] == "it has yet to be heard by a"
    assert not troubles(flight, "a", "b")

"""Rehearsed drones among other aircraft, judged by their true positions."""

import math

import numpy as np
import pytest
from rehearsals import aloft, fleet_of, parked, place, play, policy, unharmed

from swarm.messages.faults import Fault
from swarm.messages.motion import Command, encode_command, encode_odometry
from swarm.messages.protocol import OrderType, Stage
from swarm.radio.channels import TRAFFIC
from swarm.rules.aircraft_table import AircraftTable
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.world.other_aircraft import AircraftTrack

WIDE = {"x": [-400, 400], "y": [-400, 400]}
SMALL = {"crewed": {"horizontal": 60, "vertical": 12}}  # which keeps the flights short
ALONE = [(0, 0)]


def heli(seconds, z, y=0, **more):
    """It crosses x = 0 after so many seconds."""
    track = {"name": "heli", "position": [-40 * seconds, y, z], "velocity": [40, 0, 0]}
    return {"at": 0, "aircraft": track | more}


def watch(flight, event):
    """A list that gets a row of (aside, above, z) for each drone on each tick."""
    rows, began, flyby = [], flight.time + event["at"], event["aircraft"]

    def note(now, states):
        there = np.add(flyby["position"], np.multiply(flyby.get("velocity", 0), now - began))
        for x, y, z in states[["x", "y", "z"]].tolist():
            rows.append((math.dist(there[:2], (x, y)), there[2] - z, z))

    flight.watchers.append(note)
    return rows


def kept(rows, horizontal, vertical):
    return all(aside > horizontal or abs(above) > vertical for aside, above, _ in rows)


def pass_by(flight, event, seconds, *others):
    rows = watch(flight, event)
    play(flight, event, *others, {"at": seconds, "drones": ["a"], "radio": True}, seconds=seconds)
    return rows


def test_drones_with_no_receiver_leave_the_path_in_time_and_come_back():
    flight = aloft(pads=[(0, 0), (0, 8)], bounds=WIDE)
    began, before = flight.time, [place(flight, row) for row in (0, 1)]
    rows = pass_by(flight, heli(60, 12, heard_by="a"), 135)
    assert kept(rows, 200, 40) and unharmed(flight)
    when, alert = flight.faults["b", Fault.OTHER_AIRCRAFT]
    assert when - began < 2 and "heli at 2" in alert and "closest in 60 s" in alert
    assert all(math.dist(place(flight, row), before[row]) < 2 for row in (0, 1))
    assert not flight.rigs["b"].faults


def test_a_drone_sinks_where_that_is_quickest_and_never_climbs_toward_an_aircraft():
    flight = aloft(pads=ALONE, altitude=20, other_aircraft=SMALL | {"lowest": 3})
    rows = pass_by(flight, heli(15, 25), 30)
    assert kept(rows, 60, 12) and max(z for *_, z in rows) < 21
    assert min(aside for aside, *_ in rows) < 5 and place(flight)[2] == pytest.approx(20, abs=1)


@pytest.mark.parametrize(("width", "sinks"), [(400, False), (30, True)])
def test_it_sinks_below_the_layer_only_where_nothing_else_keeps_the_stand_off(width, sinks):
    bounds = {"x": [-width, width], "y": [-width, width]}
    flight = aloft(pads=ALONE, altitude=20, bounds=bounds, other_aircraft=SMALL)
    rows = pass_by(flight, heli(22, 25), 25)
    assert kept(rows, 60, 12) and (min(z for *_, z in rows) < 19) == sinks


def test_with_no_room_it_sinks_no_lower_than_it_may_and_stays_inside_fence_and_out_of_zones():
    fence = {"polygon": [[-30, -10], [30, -10], [30, 45], [0, 20], [-30, 45]]}
    zone = {"center": [14, 14], "radius": 6}
    changes = {"bounds": fence, "obstacles": [zone], "other_aircraft": {"lowest": 5}}
    flight = aloft(pads=ALONE, altitude=12, **changes)
    rows = pass_by(flight, heli(20, 20), 22)
    assert min(z for *_, z in rows) == pytest.approx(5, abs=0.7) and unharmed(flight)
    assert min(aside for aside, *_ in rows) > 18
    assert "cannot keep the whole stand-off" in flight.faults["a", Fault.GIVING_WAY][1]
    assert flight.monitor.summary()["near_misses"] == 1


@pytest.mark.parametrize("order", ["goto a --to 0 -50", "return a", "formation all --to 0 -50"])
def test_an_order_waits_for_the_aircraft_and_is_then_carried_out(order):
    pads = [(0, -50), (10, -50)][: 1 + ("all" in order)]
    flight = aloft(pads=pads, bounds=WIDE, other_aircraft=SMALL)
    for name, (x, _) in zip("ab", pads, strict=False):
        flight.order(OrderType.GOTO, [name], (x, 40))
    flight.reach(Stage.HOLD, 40)
    rows = pass_by(flight, heli(18, 6, y=-30), 62, {"at": 0, "order": order})
    assert kept(rows, 55, 11) and unharmed(flight)
    assert math.dist(place(flight)[:2], (0, -50)) < (8 if "all" in order else 2)
    assert flight.rigs["a"].stage is (Stage.GROUND if "return" in order else Stage.HOLD)


def test_a_mission_s_line_is_taken_up_where_it_was_left():
    fleet = fleet_of(pads=[(0, 50)], bounds=WIDE, other_aircraft=SMALL)
    drone = fleet.drones[0].model_copy(update={"mission": ((0, 50, 6), (0, -50, 6))})
    flight, flown = Rehearsal(fleet.model_copy(update={"drones": (drone,)}), policy()), []
    flight.run(2)
    flight.order(OrderType.START)
    flight.run(30, lambda: place(flight)[1] < 30)
    flight.watchers.append(lambda *_: flown.append(place(flight)))
    rows = pass_by(flight, heli(20, 6), 65)
    on_line = [y for x, y, z in flown if math.hypot(x, z - 6) < 1]
    assert kept(rows, 55, 11) and np.diff(sorted([-49, *on_line, 29])).max() < 1
    assert [fault for *_, fault, _ in flight.onsets].count(Fault.GIVING_WAY) == 1


def test_a_stream_of_velocities_is_held_back_until_the_aircraft_has_passed():
    flight = aloft(pads=[(0, 40)], other_aircraft=SMALL)
    rig = flight.rigs["a"]

    def stream(*_):
        rig.hear("/a/cmd_vel_in", encode_command(Command(rig.stamp(), 0, -4, 0, 0)))

    flight.watchers.append(stream)
    rows = pass_by(flight, heli(16, 6, y=-30), 30)
    assert kept(rows, 55, 11) and place(flight)[1] < 5 and rig.stage is Stage.STREAM


def test_a_take_off_waits_for_longer_than_its_usual_patience():
    flight = parked(pads=ALONE)
    rows = pass_by(flight, heli(35, 20), 55, {"at": 1, "order": "takeoff a"})
    assert all(z < 0.1 for aside, _, z in rows if aside < 240)
    assert flight.rigs["a"].stage is Stage.HOLD


def test_a_take_off_for_a_high_mission_does_not_climb_into_an_aircraft_s_path():
    fleet = fleet_of(pads=ALONE, bounds=WIDE, other_aircraft=SMALL)
    drone = fleet.drones[0].model_copy(update={"mission": ((0, 0, 60),)})
    flight = Rehearsal(fleet.model_copy(update={"drones": (drone,)}), policy())
    flight.run(2)
    flight.order(OrderType.START)
    flight.run(30, lambda: place(flight)[2] > 8)
    rows = pass_by(flight, heli(20, 50), 50)
    assert kept(rows, 60, 12) and place(flight) == pytest.approx((0, 0, 60), abs=1.5)
    assert flight.faults["a", Fault.GIVING_WAY][0] - flight.faults["a", Fault.OTHER_AIRCRAFT][0] < 2


def test_a_landing_does_not_sink_into_an_aircraft_s_path():
    flight = aloft(pads=ALONE, altitude=30, other_aircraft=SMALL)
    rows = pass_by(flight, heli(12, 12), 50, {"at": 1, "order": "land a"})
    assert kept(rows, 55, 11)
    assert flight.landed() == ["a"] and math.dist(place(flight), (0, 0, 0)) < 3


def test_a_drone_that_has_just_lifted_off_does_not_flee_along_the_ground():
    flight = parked(pads=ALONE, climb_speed=0.5)
    flight.order(OrderType.TAKEOFF)
    flight.reach(Stage.CLIMB, 10)
    rows = pass_by(flight, heli(20, 10, position=[0, -800, 10], velocity=[0, 40, 0]), 14)
    assert abs(place(flight)[0]) > 10 and min(z for *_, z in rows[-40:]) > 2.5


def test_a_spent_battery_lands_whatever_comes():
    flight = aloft(pads=ALONE, bounds=WIDE)
    play(flight, heli(60, 6), {"at": 5, "drones": ["a"], "battery": 12}, seconds=25)
    assert flight.landed() == ["a"]


def test_an_airliner_is_no_news_and_no_collision():
    flight = aloft(pads=ALONE)
    pass_by(flight, heli(1, 1000, velocity=[230, 0, 0], position=[-900, 0, 1000]), 8)
    summary = flight.monitor.summary()
    assert not (flight.faults or summary["collisions"] or summary["near_misses"])
    assert summary["other_aircraft"][0]["above"] == pytest.approx(994, abs=1)


def test_a_drone_that_hovers_in_the_way_is_flown_round_at_its_own_stand_off():
    flight = aloft(pads=[(-40, 0)])
    visitor = {"at": 0, "aircraft": {"name": "dji", "kind": "drone", "position": [10, 0, 6]}}
    rows = pass_by(flight, visitor, 45, {"at": 1, "order": "goto a --to 60 0"})
    assert kept(rows, 18, 9) and math.dist(place(flight)[:2], (60, 0)) < 2


def test_a_goal_just_behind_a_drone_that_hovers_is_reached():
    flight = aloft(pads=[(-15, 0)])
    visitor = {"at": 0, "aircraft": {"name": "dji", "kind": "drone", "position": [10, 0, 6]}}
    rows = pass_by(flight, visitor, 50, {"at": 1, "order": "goto a --to 35 0"})
    assert kept(rows, 18, 9) and math.dist(place(flight)[:2], (35, 0)) < 2


@pytest.mark.parametrize(("stays", "least", "most"), [(8, 0, 0), (100, 40, 70)])
def test_a_mission_waits_for_a_drone_that_hovers_on_its_line_and_then_goes_round(
    stays, least, most
):
    fleet = fleet_of(pads=[(-40, 0)])
    drone = fleet.drones[0].model_copy(update={"mission": ((-40, 0, 6), (60, 0, 6))})
    flight = Rehearsal(fleet.model_copy(update={"drones": (drone,)}), policy())
    flight.run(2)
    flight.order(OrderType.START)
    flight.run(30, lambda: place(flight)[0] > -38)
    visitor = {"name": "dji", "kind": "drone", "position": [10, 0, 6], "duration": stays}
    rows = pass_by(flight, {"at": 0, "aircraft": visitor}, 75)
    progress = flight.rigs["a"].progress
    assert kept(rows[: 10 * stays], 18, 9) and math.dist(place(flight)[:2], (60, 0)) < 2
    assert least <= progress.missed <= most


def test_a_fast_track_from_the_ground_station_is_crewed_even_once_it_hovers_and_then_expires():
    flight = aloft(pads=ALONE, other_aircraft=SMALL)
    for second in range(14):
        pose = (-30, 0, 6, 0, 0, 0, 0) if second else (-60, 0, 6, 0, 30, 0, 0)
        flight.ground.publish(TRAFFIC, encode_odometry(flight.ground.stamp(), "track 7", pose))
        flight.run(1)
    assert math.dist(place(flight), (-30, 0, 6)) > 58
    flight.run(33)
    assert math.dist(place(flight), (0, 0, 6)) < 2 and not flight.rigs["a"].faults


def test_the_fleet_s_own_remote_id_is_told_from_a_drone_that_comes_close():
    table, names = AircraftTable(), []
    for now in range(12):
        own = (5.0 * now, 0.0, 10.0)
        late = AircraftTrack("own", "drone", now, (own[0] - 4, 2, 14), (5, 0, 0), 5)
        chaser = AircraftTrack(
            "chaser", "drone", now, (own[0], max(40 - 8 * now, 1), 10), (5, 0, 0), 5
        )
        table.hear([late, chaser])
        names += [track.name for track in table.current(now, [own])]
    assert names == ["chaser"] * 12
    assert table.current(22, []) == []

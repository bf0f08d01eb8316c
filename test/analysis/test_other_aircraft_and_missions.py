"""Heights, other aircraft and missions in recordings, against figures known from their geometry."""

import pytest
from analysis.bagging import EPOCH, ODOMETRY
from analysis.flights import HOME, audit, eastward, geodetic, times, write_rows
from analysis.logs import append_to_tlog, write_tlog
from analysis.test_own_bags import STATUSES, write
from rehearsals import fleet_of, place, play, policy

from swarm.analysis.waypoints import described
from swarm.messages.fleet import Description, encode_description
from swarm.messages.motion import encode_odometry
from swarm.messages.protocol import OrderType, Stage
from swarm.onboard.pilot_config import encode_config
from swarm.ros.bag_writer import BagWriter
from swarm.rules.verdict import verdict
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.sim.rehearsal.transport import RehearsalTransport
from swarm.world.scenario import Airspace


def crossing(above):
    """At t = 5 it is 100 m north of `eastward`, and flies the other way."""
    return lambda t: (250 - 50 * t, 98.0, 10.0 + above)


def assert_one_pass(summary, name, above):
    (nearest,) = summary["other_aircraft"]
    assert (nearest["aircraft"], nearest["kind"]) == (name, "crewed")
    assert [nearest[key] for key in ("time", "aside", "above")] == pytest.approx(
        [5, 100, above], abs=0.1
    )
    assert (summary["drones"], summary["collisions"], summary["unobserved"]) == (1, 0, [])
    assert summary["near_misses"] == (above < 30.48)
    assert verdict(summary)[0] == ("FAILED" if above < 30.48 else "SAFE")


@pytest.mark.parametrize(("z", "kinds"), [(12.5, ["collision"]), (16, [])])
def test_an_obstacle_is_hit_only_below_its_top(tmp_path, z, kinds):
    airspace = Airspace(obstacles=[{"center": [0, 0], "radius": 5, "height": 14}])
    rows = write_rows(tmp_path / "a.csv", a=lambda t: (*eastward(t)[:2], z))
    assert [found["kind"] for found in audit(rows, airspace=airspace)["violations"]] == kinds


@pytest.mark.parametrize(("above", "breaches"), [(5.5, 1), (6.5, 0)])
def test_downwash_reaches_twice_the_radii_below_a_drone(tmp_path, above, breaches):
    summary = audit(write_rows(tmp_path / "a.csv", a=eastward, b=lambda t: (0, -2, 10 + above)))
    assert (summary["downwash_breaches"], summary["collisions"]) == (breaches, 0)


@pytest.mark.parametrize("above", [30, 31, 1000])
def test_a_fast_stranger_on_a_fleet_s_traffic_is_bound_by_no_fence(tmp_path, above):
    entries = []
    for t in times():
        stamp = round((EPOCH + t) * 10) * 10**8
        entries.append(
            ("/fleet", STATUSES, encode_description(stamp, Description("a", boot_id="1")))
        )
        entries.append(
            ("/traffic", ODOMETRY, encode_odometry(stamp, "a", (*eastward(t), 0, 10, 0, 0)))
        )
        if t in range(2, 9):
            pose = (*crossing(above)(t), 0, -50, 0, 0)
            entries.append(("/traffic", ODOMETRY, encode_odometry(stamp, "heli", pose)))
    airspace = Airspace(bounds={"x": [-60, 60], "y": [-60, 60], "z": [1, 120]})
    assert_one_pass(audit(write(tmp_path / "bag", entries), airspace=airspace), "heli", above)


@pytest.mark.parametrize("above", [20, 40])
def test_a_mapping_names_a_crewed_aircraft_however_sparse_its_track(tmp_path, above):
    rows = write_rows(tmp_path / "a.csv", a=eastward, heli=(crossing(above), [-20, 1, 30]))
    assert_one_pass(audit(rows, mapping={"drones": {"heli": {"kind": "crewed"}}}), "heli", above)


@pytest.mark.parametrize("above", [20, 40])
def test_the_adsb_reports_of_a_telemetry_log_are_judged(tmp_path, above):
    def reports(link):
        for t in range(11):
            latitude, longitude, altitude = geodetic(*crossing(above)(t))
            place = round(latitude * 1e7), round(longitude * 1e7), 0, round(altitude * 1e3)
            yield t, link.adsb_vehicle_encode(7, *place, 27000, 5000, 0, b"REGA1", 7, 0, 0x1F, 0)

    log = append_to_tlog(write_tlog(tmp_path / "a.tlog", eastward, 3), 1, 156, reports)
    assert_one_pass(audit(log, mapping={"origin": HOME}), "REGA1", above)


def test_a_fast_export_of_flightradar24_beside_a_log_is_a_crewed_aircraft(tmp_path):
    lines = ["Timestamp,UTC,Callsign,Position,Altitude,Speed,Direction"]
    for t in (-9, 2, 14):
        latitude, longitude, altitude = geodetic(*crossing(20)(t))
        lines.append(f'{EPOCH + t},,REGA1,"{latitude},{longitude}",{altitude / 0.3048},97,270')
    (tmp_path / "rega.csv").write_text("\n".join(lines))
    write_tlog(tmp_path / "a.tlog", eastward, 3)
    assert_one_pass(audit(tmp_path, mapping={"origin": HOME}), "rega", 20)


def test_an_aircraft_s_own_bag_gives_its_waypoints_its_zones_and_what_its_receiver_heard(tmp_path):
    """The mission ends where it began, and is called off before its third waypoint."""
    points = ((0, 0, 6), (24, 0, 9), (24, 40, 9), (0, 0, 6))
    hedge = {"center": [12, 0], "radius": 2, "height": 1}
    fleet = fleet_of(pads=[(0, 0)], obstacles=[hedge], other_aircraft={"give_way": False})
    drone = fleet.drones[0].model_copy(update={"mission": points})
    flight = Rehearsal(fleet.model_copy(update={"drones": (drone,)}), policy())
    RehearsalTransport(flight)  # which publishes the diagnostics
    bag, topics, rig = BagWriter(tmp_path / "bag"), set(), flight.rigs["a"]

    def record(topic, raw, stamp):
        kind = topic.rpartition("/")[2]
        if kind not in ("cmd_vel", "broadcast"):
            if topic not in topics:
                topics.add(topic)
                bag.add_topic(topic, ODOMETRY if kind in ("odom", "traffic") else STATUSES)
            bag.write(topic, raw, stamp)

    rig.tap = record
    record("/a/brief", encode_config(rig.pilot.agent.config, ""), rig.stamp())
    flight.run(2)
    flight.order(OrderType.START)
    assert flight.run(40, lambda: place(flight)[1] > 10)
    heli = {"name": "heli", "position": [-200, -80, 25], "velocity": [40, 0, 0]}
    play(flight, {"at": 0, "order": "return a"}, {"at": 0, "aircraft": heli})
    flight.reach(Stage.GROUND, 10)
    bag.close()
    summary, true = audit(tmp_path / "bag"), flight.monitor.summary()
    (flown,) = summary["missions"]
    assert [each["reached"] for each in flown["waypoints"]] == [True, True, False, False]
    assert (
        described([flown])[0].endswith("not 3, 4") and 20 < flown["waypoints"][2]["distance"] < 31
    )
    assert any("briefs" in note for note in summary["notes"]) and not summary["collisions"]
    assert summary["near_misses"] == true["near_misses"] == 1
    seen, real = summary["other_aircraft"][0], true["other_aircraft"][0]
    assert seen["distance"] == pytest.approx(real["distance"], abs=2)

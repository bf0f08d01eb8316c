"""Mission files mean what they mean to each firmware, or are refused by item."""

import json
import math
import random
import re
from contextlib import nullcontext

import plans
import pytest
import yaml
from plans import JUMP, LAND, RETURN, SERVO, SHOOT, SPEED, TAKEOFF, TRIGGER, WAYPOINT, at, do
from pymavlink import mavwp
from pymavlink.dialects.v20 import ardupilotmega as mavlink
from rehearsals import fleet_of

from swarm.common import documents
from swarm.common.errors import InputError
from swarm.onboard.preflight import mission_warnings
from swarm.world.fleet import Fleet, load_fleet
from swarm.world.missions.checks import first_crossing
from swarm.world.missions.commands import MavCmd
from swarm.world.missions.files import read_mission, unpack_mission
from swarm.world.missions.plan import MissionPlan
from swarm.world.origin import Origin

FIELD = Origin(**plans.ORIGIN)
SEA = Origin(**plans.ORIGIN, altitude=plans.ALTITUDE, datum="sea_level")
SURVEY = [
    at(TAKEOFF, 0, 0, 12),
    at(WAYPOINT, 10, 20, 15),
    do(TRIGGER, 8, 0, 1),
    at(WAYPOINT, -40, 20, 15),
    do(TRIGGER, 0),
    do(RETURN),
]


@pytest.fixture
def read(tmp_path):
    def read(items, autopilot="ardupilot", origin=FIELD, home=0.0, name="m.plan", **options):
        return read_mission(plans.write(tmp_path / name, items, **options), autopilot, origin, home)

    return read


def shown(plan):
    return [item.model_dump(exclude={"number"}, exclude_none=True) for item in plan.items]


def test_the_command_numbers_are_those_of_mavlink():
    assert all(getattr(mavlink, f"MAV_CMD_{each.name}") == each for each in MavCmd)


def test_every_form_of_one_mission_reads_alike(read):
    plain = read(SURVEY)
    assert [(p.item.number, p.x, p.y, p.z) for p in plain.path((1, 2, 0))] == [
        (1, 1, 2, 12),
        (2, 10, 20, 15),
        (4, -40, 20, 15),
    ]
    assert read(SURVEY, scanned=slice(1, 5)).items == plain.items
    assert read(SURVEY, scanned=slice(1, 5), kind="CorridorScan").items == plain.items
    assert read(SURVEY, name="m.waypoints").items == plain.items
    assert unpack_mission(plain.packed).checksum == plain.checksum


def test_a_waypoints_file_holds_what_pymavlink_finds_in_it(read, tmp_path):
    mission, loader = read(SURVEY, name="m.waypoints"), mavwp.MAVWPLoader()
    loader.load(tmp_path / "m.waypoints")
    assert [item.number for item in mission.items] == [item.seq for item in loader.wpoints[1:]]
    assert mission.items[2].params[:3] == (loader.wp(3).param1, 0, loader.wp(3).param3)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["m.plan", "m.waypoints"])
def test_a_file_saved_on_windows_gives_the_clean_result(read, tmp_path, name, encoding):
    clean, path = read(SURVEY, name=name), tmp_path / name
    path.write_bytes((path.read_text() + "\n").replace("\n", "\r\n").encode(encoding))
    assert read_mission(path, "ardupilot", FIELD, 0.0) == clean


def test_decimal_commas_and_whole_numbers_with_points_give_the_clean_result(read, tmp_path):
    clean, path = read(SURVEY, name="m.waypoints"), tmp_path / "m.waypoints"
    path.write_text(path.read_text().replace("\t16\t", "\t16.0\t").replace(".", ","))
    assert read_mission(path, "ardupilot", FIELD, 0.0) == clean


def test_heights_are_above_home_or_above_sea_level(read):
    items = [at(WAYPOINT, 5, 5, 20), at(WAYPOINT, 9, 5, plans.ALTITUDE + 20, frame=0)]
    assert [item.z for item in read(items, origin=SEA, home=3.0).items] == [23, 20]
    with pytest.raises(InputError, match=r"item 2 \(NAV_WAYPOINT\).*datum: sea_level"):
        read(items)


def test_each_firmware_gives_items_its_own_meaning(read):
    items = [at(TAKEOFF, 3, 4, 12), at(WAYPOINT, 9, 9, 0, 2.5, 0, 0, 180), do(SPEED, 2, 1.5)]
    items += [do(SPEED, 1, -1), do(2000, 0, 0, 1)]
    assert shown(read(items, "ardupilot")) == [
        {"kind": "takeoff", "z": 12},
        {"kind": "waypoint", "xy": (9, 9), "hold": 2},
        {"kind": "speed", "axis": "up", "speed": 1.5},
        {"kind": "payload", "command": 2000, "params": (0, 0, 1, 0, 0, 0, 0)},
    ]
    assert shown(read(items, "px4")) == [
        {"kind": "takeoff", "z": 12},
        {"kind": "waypoint", "xy": (3, 4), "hold": 0},
        {"kind": "waypoint", "xy": (9, 9), "z": 0, "hold": 2.5, "yaw": -1.5708},
        {"kind": "speed", "axis": "level", "speed": 1.5},
        {"kind": "speed", "axis": "level"},
        {"kind": "payload", "command": SHOOT, "params": (0, 0, 0, 0, 1, 0, 0)},
    ]


def test_the_gates_of_a_px4_survey_are_flown_through(read):
    gates = [at(4501, 5, 0, 20, 0, 1, 0, 0), at(4501, 30, 0, 0, 0, 0, 0, 0)]
    first, second = read(gates, "px4", scanned=slice(2)).items
    assert (first.xy, first.z, first.yaw, second.xy, second.z) == ((5, 0), 20, None, (30, 0), None)


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        (at(WAYPOINT, 20, 0, 8), r"item 2, the waypoint at \(20.0, 0.0, 8.0\), lies in .*barn"),
        (at(WAYPOINT, 70, 0, 8), "item 2, .* outside the bounds of the fence"),
        (at(WAYPOINT, 0, 0, 41), "item 2, .* above the fence's ceiling of 40 m"),
        (at(WAYPOINT, 0, 0, 1), "item 2, .* below the fence's floor of 2 m"),
        (at(LAND, 20, 0, 0), "item 2, the landing .* lies in .*barn"),
        (at(LAND, 20, 0, 20), "item 2, the landing .* lies in .*barn"),  # at the route's height
        (at(WAYPOINT, 20, 0, 20), None),
        (at(WAYPOINT, 20, 0, 12), r"item 2, .* needs 4.8 m over or under barn"),
        (at(LAND, 20, 0, 9), "item 2, the landing .* lies in .*barn"),  # on its roof
    ],
)
def test_a_fleet_is_refused_if_a_mission_leads_where_it_may_not_fly(tmp_path, item, cause):
    plans.write(tmp_path / "m.plan", [at(TAKEOFF, 0, 0, 20), item])
    fleet = {
        "origin": plans.ORIGIN,
        "bounds": {"x": [-60, 60], "y": [-60, 60], "z": [2, 40]},
        "obstacles": [{"name": "barn", "center": [20, 0], "radius": 5, "height": 9}],
        "drones": [{"name": "a", "autopilot": "px4", "mission": "m.plan"}],
    }
    (path := tmp_path / "fleet.yaml").write_text(json.dumps(fleet))
    if not cause:
        assert load_fleet(path).drones[0].plan
        return
    with pytest.raises(InputError, match=rf"drones\[0\].mission: m.plan: {cause}"):
        load_fleet(path)


@pytest.mark.parametrize(("stated", "ground"), [(0, 0), (-8, -8), (12, 12), (20, 0), (100, 0)])
def test_a_landing_s_height_is_the_ground_s_only_if_it_is_below_the_approach(read, stated, ground):
    assert read([at(TAKEOFF, 0, 0, 20), at(LAND, 9, 0, stated)]).items[-1].ground == ground


def test_without_a_floor_no_waypoint_may_lie_in_the_lowest_known_ground(read):
    fleet = fleet_of("ardupilot", origin=plans.ORIGIN)
    for z in (0, -5):
        with pytest.raises(InputError, match=r"item 2, .* below the fence's floor"):
            fleet.check_mission("a", MissionPlan.through([(0, 0, 9), (20, 0, z)]))
    valley = [at(TAKEOFF, 0, 0, 9), at(WAYPOINT, 50, 0, -5), at(LAND, 50, 0, -15)]
    fleet.check_mission("a", read(valley))


def test_a_line_that_crosses_a_zone_is_named():
    zone = {"name": "barn", "center": [20, 0], "radius": 1, "height": 9}
    fleet = fleet_of(obstacles=[zone])
    for z, expected in ((8, "the line to item 3 lies in .*barn"), (12, "^$")):
        plan = MissionPlan.through([(0, 30, z), (0, 0, z), (40, 0, z), (40, 30, z)])
        assert re.search(expected, first_crossing(plan, None, 6, fleet.first_forbidden))


@pytest.mark.parametrize(
    ("point", "named"),
    [
        *((point, True) for point in [(0, 9, 30), (0, 9, 3), (-58, 0, 9), (13, 0, 6)]),
        ((9, 9, 27), False),
    ],
)
def test_a_waypoint_with_too_little_room_is_named(point, named):
    drone = {"name": "a", "autopilot": "px4", "mission": [(0, 0, 9), point]}
    fleet = Fleet(
        origin=plans.ORIGIN,
        bounds={"x": [-60, 60], "y": [-60, 60], "z": [2, 30]},
        obstacles=[{"center": [20, 0], "radius": 5, "height": 9}],
        drones=[drone],
    )
    assert ["item 2, the waypoint" in line for line in mission_warnings(fleet)] == [True] * named


def test_a_jump_leads_to_the_item_of_that_number(read):
    items = [at(TAKEOFF, 3, 4, 12), at(WAYPOINT, 9, 9, 12), at(WAYPOINT, 0, 9, 12), do(JUMP, 2, 3)]
    *flown, jump = read(items, "px4").items  # its take-off becomes two items
    assert (flown[jump.target].xy, jump.repeats) == ((9, 9), 3)


def test_a_circle_is_joined_at_its_nearest_point_and_flown_clockwise(read):
    points = read([at(WAYPOINT, -30, 0, 10), at(18, 0, 0.01, 10, 1.25, 0, 8)]).path((0, 0, 0))[1:]
    assert all(math.hypot(p.x, p.y) == pytest.approx(8, abs=0.03) for p in points)
    assert (*points[0][1:3], *points[-1][1:3]) == pytest.approx((-8, 0, 0, 8), abs=0.03)


@pytest.mark.parametrize(
    ("autopilot", "item", "cause"),
    [
        ("ardupilot", at(WAYPOINT, 5, 5, 20, frame=10), "NAV_WAYPOINT.*above terrain"),
        ("ardupilot", at(82, 5, 5, 20), "NAV_SPLINE_WAYPOINT.*splines"),
        ("ardupilot", at(WAYPOINT, 5, 5, 20, frame=1), "frame, 1"),
        ("ardupilot", do(JUMP, 9, 1), "no item 9"),
        ("ardupilot", do(JUMP, 2, -1), "for ever"),
        ("ardupilot", do(93, -1, 12, 0, 0), "time of day"),
        ("ardupilot", do(400, 0), "COMPONENT_ARM_DISARM.*not supported"),
        ("ardupilot", (WAYPOINT, 3, [0, 0, 0, 0, 8.5, 47.4, 9]), "km from the fleet's origin"),
        ("px4", do(SERVO, 9, 1500), "DO_SET_ACTUATOR"),
        ("px4", do(115, 90), "CONDITION_YAW.*PX4"),
        ("px4", at(LAND, 5, 5, 0, 0, 2), "precision"),
        ("px4", at(WAYPOINT, 5, 5, 20, 1e9), "hold"),
    ],
)
def test_what_cannot_be_honored_is_refused_by_item(read, autopilot, item, cause):
    with pytest.raises(InputError, match=rf"m\.plan: item 2 .*{cause}"):
        read([at(WAYPOINT, 0, 5, 10), item], autopilot)
    with pytest.raises(InputError, match=rf"m\.waypoints:4: item 2 .*{cause}"):
        read([at(WAYPOINT, 0, 5, 10), item], autopilot, name="m.waypoints")


def test_only_px4_takes_off_again_by_itself(read):
    items = [at(LAND, 5, 5, 0), at(WAYPOINT, 9, 9, 12)]
    assert [item.kind for item in read(items, "px4").items] == ["land", "takeoff", "waypoint"]
    with pytest.raises(InputError, match=r"item 2 .*put a take-off before"):
        read(items)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "m.plan: the file is empty"),
        (json.dumps(plans.plan(SURVEY), indent=1)[:400], r"m.plan:\d+: not JSON.*cut short"),
        (json.dumps(plans.plan(SURVEY) | {"version": 2}), "m.plan: version: input should be 1"),
        (json.dumps(plans.plan([])), "no items"),
        (json.dumps(plans.plan(SURVEY, slice(1, 3), "StructureScan")), r"items\[1\]: 'Struct"),
        (
            json.dumps(plans.plan(SURVEY[:-1]) | {"rallyPoints": {"points": [[0, 0, 0]]}}),
            r"m.plan: rallyPoints.points\[0\]: .*never to a rally",
        ),
        (plans.waypoints(SURVEY).replace("110", "120", 1), ":1: .*'QGC WPL 120'"),
        (plans.waypoints(SURVEY)[:-20], ":8: an item needs 12 values"),
        (plans.waypoints(SURVEY).replace("12.0", "12m0"), ":3: '12m00000000' is not"),
        (plans.waypoints(SURVEY).replace("\n3\t", "\n#3\t"), ":6: item 3 should come here"),
    ],
)
def test_a_damaged_file_is_refused_with_its_place_and_cause(tmp_path, text, cause):
    (tmp_path / "m.plan").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_mission(tmp_path / "m.plan", "px4", FIELD, 0.0)


@pytest.mark.parametrize("name", ["m.plan", "m.waypoints"])
def test_a_file_with_too_many_items_is_refused(read, name):
    with pytest.raises(InputError, match=f"{name}: a mission takes at most 10,000 items"):
        read([do(RETURN)] * 10_001, name=name)


@pytest.mark.parametrize(("target", "endless"), [(1, False), (2, True), (3, True), (4, False)])
def test_a_loop_without_end_must_take_time(read, target, endless):
    items = [at(WAYPOINT, 0, 5, 10), do(TRIGGER, 5), do(JUMP, target, -1), at(WAYPOINT, 5, 5, 10)]
    with pytest.raises(InputError, match=r"item 3 .*for ever") if endless else nullcontext():
        assert read(items).items[2].target == target - 1


def test_any_values_give_a_mission_or_a_refusal(read):
    draw, loaded = random.Random(1), 0
    values = [0, 0, 1, 2, -1, 0.5, None, 1e30, -1e308, math.inf, plans.LATITUDE]
    for _ in range(400):
        command, frame, params = at(draw.choice(list(MavCmd)), 5, 5, 9, frame=draw.choice([0, 3]))
        for _ in range(draw.randrange(4)):
            params[draw.randrange(7)] = draw.choice(values)
        try:
            items = [at(WAYPOINT, 0, 5, 10), (command, frame, params)]
            mission = read(items, draw.choice(["px4", "ardupilot"]), SEA)
        except InputError as error:
            assert "item 2" in str(error)
        else:
            loaded += unpack_mission(mission.packed) == mission
    assert loaded > 150


def test_a_fleet_file_holds_files_and_lists(tmp_path):
    plans.write(tmp_path / "north.plan", SURVEY)
    drones = [
        {"name": "a", "autopilot": "px4", "pad": [0, 0], "mission": "north.plan"},
        {"name": "b", "autopilot": "px4", "pad": [9, 0], "mission": [[1, 2, 10], [4, 5, 6]]},
        {"name": "c", "autopilot": "px4", "pad": [-9, 0]},
    ]
    data = {"origin": plans.ORIGIN, "bounds": {"x": [-60, 60], "y": [-60, 60]}, "drones": drones}
    (tmp_path / "fleet.yaml").write_text(yaml.safe_dump(data))
    a, b, c = (fleet := load_fleet(tmp_path / "fleet.yaml")).drones
    assert (a.plan.name, c.plan) == ("north.plan", None)
    assert [point[1:] for point in b.plan.path((9, 0, 0))] == [(1, 2, 10), (4, 5, 6)]
    again = documents.validate(json.loads(fleet.model_dump_json(exclude_unset=True)), Fleet, "")
    assert [drone.plan for drone in again.drones] == [a.plan, b.plan, None]

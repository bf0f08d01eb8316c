import json
import math
import re
from contextlib import nullcontext

import numpy as np
import plans
import pytest
import shapely
from flights import scenario, start
from rehearsals import policy

from swarm.common import documents
from swarm.common.errors import InputError
from swarm.messages.protocol import OrderType, Stage
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.world.fleet import load_fleet
from swarm.world.scenario import Scenario

# On the equator, a degree is 111,319.5 m of longitude and 110,574.3 m of latitude.
EAST, NORTH = 1 / 111_319.5, 1 / 110_574.3
ELL = [(-50, -50), (50, -50), (50, -10), (-10, -10), (-10, 50), (-50, 50)]


def ring(x0, y0, x1, y1):
    corners = [(x0, y0), (x1, y0), (x1, y1), (x0, y1), (x0, y0)]
    return [[x * EAST, y * NORTH] for x, y in corners]


def square(*box, **more):
    return {"type": "Polygon", "coordinates": [ring(*(box or (20, -10, 40, 10)))], **more}


def circle(x, y, radius, **more):
    extent = {"subType": "Circle", "radius": radius}
    return {"type": "Point", "coordinates": [x * EAST, y * NORTH], "extent": extent, **more}


def ed318(*geometries, **properties):
    features = [
        {"type": "Feature", "geometry": each, "properties": {"identifier": f"Z{k}", **properties}}
        for k, each in enumerate(geometries)
    ]
    return {"type": "FeatureCollection", "features": features}


def plan(polygons=(), circles=()):
    return {
        "fileType": "Plan",
        "version": 1,
        "geoFence": {
            "version": 2,
            "polygons": [
                {"inclusion": inside, "polygon": [[y * NORTH, x * EAST] for x, y in corners]}
                for inside, corners in polygons
            ],
            "circles": [
                {"inclusion": inside, "circle": {"center": [y * NORTH, x * EAST], "radius": radius}}
                for inside, (x, y, radius) in circles
            ],
        },
    }


@pytest.fixture
def load(tmp_path):
    def load(zones=None, pad=(0, 0), origin=None, **keys):
        fleet = {
            "origin": {"latitude": 0, "longitude": 0, **(origin or {})},
            "bounds": {"x": [-500, 500], "y": [-500, 500], "z": [2, 120]},
            "drones": [{"name": "a", "autopilot": "px4", "pad": pad}],
            "no_fly": ["zones.json"] if zones else [],
        }
        (tmp_path / "zones.json").write_text(json.dumps(zones))
        (tmp_path / "fleet.yaml").write_text(json.dumps(fleet | keys))
        return load_fleet(tmp_path / "fleet.yaml")

    return load


def why(fleet, *point):
    found = fleet.first_forbidden(np.array([point], float))
    return found[1] if found else ""


SEA = {"altitude": 400, "datum": "sea_level"}


@pytest.mark.parametrize(
    ("layer", "origin", "base", "top"),
    [
        ({}, None, 0, math.inf),
        ({"lower": 30, "upper": 60}, None, 30, 60),
        ({"lower": 100, "upper": 200, "uom": "ft", "upperReference": "AGL"}, None, 30.48, 60.96),
        ({"lower": 450, "lowerReference": "AMSL"}, SEA, 50, math.inf),
        ({"upper": 1500, "upperReference": "AMSL", "uom": "FT"}, SEA, 0, 57.2),
        ({"lower": 300, "lowerReference": "AMSL", "upper": 50}, SEA, 0, 50),
        ({"upper": 450, "upperReference": "WGS84"}, SEA, 0, 160),  # the geoid is not known
        ({"lower": 450, "lowerReference": "AMSL"}, None, 0, math.inf),
        ({"upper": 450, "upperReference": "AMSL"}, None, 0, math.inf),
        ({"lower": 0, "upper": 0}, None, 0, math.inf),
    ],
)
def test_floors_and_ceilings_err_toward_a_larger_zone(load, layer, origin, base, top):
    (zone,) = load(ed318(square(layer=layer)), origin=origin).obstacles
    assert (zone.base, zone.top) == pytest.approx((base, top))


def test_a_limit_above_ground_allows_for_the_pads_on_a_slope(load):
    drones = [
        {"name": name, "autopilot": "px4", "pad": [0, y, z]}
        for name, y, z in (("a", 0, -4), ("b", 9, 5))
    ]
    zones = ed318(square(layer={"lower": 30, "upper": 60}))
    (zone,) = load(zones, origin=SEA, drones=drones).obstacles
    assert (zone.base, zone.top) == (26, 65)


@pytest.mark.parametrize("key", ["UASZoneList", "features", None])
def test_ed269_has_circles_and_layers_in_its_own_unit(load, key):
    outline = {"type": "Circle", "center": [100 * EAST, 50 * NORTH], "radius": 100}
    parts = [
        {"uomDimensions": "FT", "lowerLimit": 100, "horizontalProjection": outline},
        {"uomDimensions": "M", "upperLimit": 40, "horizontalProjection": square()},
    ]
    zones = [{"identifier": "Z", "type": "COMMON", "restriction": "PROHIBITED", "geometry": parts}]
    disc, prism = load({key: zones} if key else zones).obstacles
    assert (*disc.center, disc.radius, disc.base) == pytest.approx((100, 50, 30.48, 30.48))
    assert shapely.Polygon(prism.polygon).bounds == pytest.approx((20, -10, 40, 10))
    assert (prism.top, prism.name) == (40, "zone 'Z' of zones.json")


def test_a_great_circle_is_cut_to_the_fence_and_never_made_smaller(load):
    fleet = load(ed318(circle(9000, 0, 8900)))
    for turn in np.linspace(-0.05, 0.05, 41):
        way = np.array([-math.cos(turn), math.sin(turn)])
        assert why(fleet, *((9000, 0) + 8899.99 * way), 10)
        assert not why(fleet, *((9000, 0) + 8900.2 * way), 10)


def test_the_hole_of_a_zone_is_free(load):
    holed = {"type": "Polygon", "coordinates": [ring(-90, -90, 90, 90), ring(-30, -30, 30, 30)]}
    fleet = load(ed318(holed))
    assert sum(shapely.Polygon(zone.polygon).area for zone in fleet.obstacles) == pytest.approx(
        180**2 - 60**2
    )


def test_over_a_zone_there_is_always_a_place_to_land_within_reach(load):
    low = {"upper": 20}
    fleet = load(
        ed318(square(20, -400, 200, 400, layer=low), square(200, -400, 400, 400, layer=low))
    )
    assert "'Z0'" in why(fleet, 110, 0, 19)
    assert not why(fleet, 110, 0, 50) and not why(fleet, 310, 0, 50)
    assert "any place to land" in why(fleet, 130, 0, 50)
    assert "any place to land" in why(fleet, 290, 0, 50)


def test_only_zones_that_bind_the_fleet_are_kept(load):
    assert not load(ed318(square()), authorized=["Z0"]).obstacles
    zones = ed318(square(), square(60, 0, 70, 10))
    zones["features"][0]["properties"]["type"] = "NO_RESTRICTION"
    assert [zone.name for zone in load(zones).obstacles] == ["zone 'Z1' of zones.json"]


BOW_TIE = [ring(20, -10, 40, 10)[k] for k in (0, 2, 1, 3, 0)]


def test_an_outline_may_touch_itself(load):
    corners = [(20, 0), (60, 0), (60, 20), (40, 0), (20, 20), (20, 0)]
    touching = {"type": "Polygon", "coordinates": [[[x * EAST, y * NORTH] for x, y in corners]]}
    parts = load(ed318(touching)).obstacles
    assert sum(shapely.Polygon(part.polygon).area for part in parts) == pytest.approx(400, rel=1e-4)


def test_a_fault_in_a_far_zone_refuses_nothing(load):
    far = {"type": "Polygon", "coordinates": [[[x + 3, y] for x, y in BOW_TIE]]}
    point = {"type": "Point", "coordinates": [3, 0]}
    assert len(load(ed318(far, point, circle(220_000, 0, 500), square())).obstacles) == 1


@pytest.mark.parametrize(
    ("geometry", "cause"),
    [
        ({"type": "Polygon", "coordinates": [BOW_TIE]}, "not a simple polygon"),
        ({"type": "LineString", "coordinates": BOW_TIE}, "encloses nothing"),
        (circle(50, 0, -1), "its radius"),
        (circle(50, 0, 5) | {"extent": {}}, "no 'radius'"),
        (square(layer={"upper": 50, "uom": "FL"}), "m or ft"),
        (square(layer={"upper": 50, "upperReference": "STD"}), "AGL, AMSL or WGS84"),
        (square(layer={"lower": 60, "upper": 50}), "floor lies above"),
        (None, "not a GeoJSON geometry"),
    ],
)
def test_a_zone_that_cannot_be_read_is_named(load, geometry, cause):
    with pytest.raises(InputError, match=f"zones.json: zone 'Z1': .*{cause}"):
        load(ed318(square(), geometry))


def test_the_case_of_a_type_changes_no_floor_or_ceiling(load):
    zones = ed318(circle(30, 0, 5, layer={"upper": 40}), square(layer={"lower": 20}))
    shouted = re.sub(r'(?<="type": )"\w+"', lambda word: word[0].upper(), json.dumps(zones))
    assert load(json.loads(shouted)).obstacles == load(zones).obstacles


@pytest.mark.parametrize(("kept", "cause"), [(0, ": the file is empty"), (99, ":1: .*cut short")])
def test_a_cut_file_is_refused_as_such(load, tmp_path, kept, cause):
    load(ed318(square()))
    (tmp_path / "zones.json").write_text(json.dumps(ed318(square()))[:kept])
    with pytest.raises(InputError, match=f"zones.json{cause}"):
        load_fleet(tmp_path / "fleet.yaml")


def test_a_plan_narrows_the_fence_and_adds_zones(load):
    fences = plan([(True, ELL)], [(True, (-30, -30, 70)), (False, (-30, 20, 5))])
    fleet = load(fences, pad=(-30, -30))
    assert not why(fleet, 39, -30, 10) and not why(fleet, -30, 39, 10)
    assert "outside" in why(fleet, 41, -30, 10) and "outside" in why(fleet, 0, 0, 10)
    assert why(fleet, -30, 24, 100) == "lies in geoFence.circles[1] of zones.json"
    with pytest.raises(InputError, match=r"circles\[0\]: .* is empty"):
        load(plan([(True, ELL)], [(True, (200, 0, 20))]))


def fenced_mission(path, to=(-30, 30), polygons=((True, ELL),), circles=((False, (-30, 10, 5)),)):
    items = [(plans.WAYPOINT, 3, [0, 0, 0, None, to[1] * NORTH, to[0] * EAST, 10])]
    path.write_text(json.dumps(plans.plan(items) | plan(polygons, circles)))
    return path


@pytest.mark.parametrize("no_fly", [[], ["m.plan"]])
def test_the_geofence_of_a_drone_s_mission_binds_the_fleet(load, tmp_path, no_fly):
    path = fenced_mission(tmp_path / "m.plan")
    drone = {"name": "a", "autopilot": "px4", "pad": [-30, -30], "mission": "m.plan"}
    fleet = load(drones=[drone], no_fly=no_fly)
    assert why(fleet, -30, 14, 100) == "lies in geoFence.circles[0] of m.plan"
    assert "outside" in why(fleet, 0, 0, 10) and not why(fleet, -30, 16, 10)
    assert sum(bool(each.radius) for each in fleet.obstacles) == 1
    assert fleet.read_mission("a", path) == fleet.drones[0].plan


@pytest.mark.parametrize(
    ("to", "pad", "message"),
    [
        ((-30, 10), (-20, -30), r"item 1, .* in geoFence.circles\[0\] of m.plan"),
        ((-30, 30), (200, 0), "pad of 'b' lies outside .*keeps to the geofence of m.plan$"),
        ((-600, 30), (-20, -30), "item 1, .* outside the bounds of the fence$"),
    ],
)
def test_what_a_mission_s_geofence_forbids_is_refused(load, tmp_path, to, pad, message):
    fenced_mission(tmp_path / "m.plan", to)
    a = {"name": "a", "autopilot": "px4", "pad": [-30, -30], "mission": "m.plan"}
    with pytest.raises(InputError, match=message):
        load(drones=[a, {"name": "b", "autopilot": "px4", "pad": pad}])


@pytest.mark.parametrize(
    ("inside", "circle", "kept"),
    [
        (True, (0, 0, 710), True),
        (True, (0, 0, 700), False),  # the fence's corners lie outside it
        (False, (600, 0, 99), True),
        (False, (100, 0, 300), False),
        (False, (200, 200, 90), True),
        (False, (200, 200, 91), False),
        (False, (-200, 200, 50), False),  # a drone could fly over that obstacle
    ],
)
def test_an_upload_s_geofence_must_bind_the_fleet_already(load, tmp_path, inside, circle, kept):
    tower, barn = ({"center": [x, 200], "radius": 90} for x in (200, -200))
    fleet = load(obstacles=[tower, barn | {"height": 9}])
    path = fenced_mission(tmp_path / "m.plan", polygons=(), circles=[(inside, circle)])
    refusal = pytest.raises(InputError, match=r"m.plan: geoFence.circles\[0\]: .*under no_fly")
    with nullcontext() if kept else refusal:
        assert fleet.read_mission("a", path).items[0].xy == pytest.approx((-30, 30), abs=0.02)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"zones": ed318(circle(2, 0, 6))}, "pad: the pad of 'a' lies in zone 'Z0' of zones.json"),
        ({"obstacles": [{"center": [2, 0], "radius": 6}]}, r"no-fly zone obstacles\[0\]"),
        ({"zones": ed318(circle(2, 0, 6, layer={"lower": 8}))}, "the climb from the pad"),
        ({"bounds": {"polygon": ELL}}, "pad: lies outside the bounds"),
        ({"zones": plan([(True, ELL)])}, "the pad of 'a' lies outside"),
        ({"bounds": {"polygon": ELL, "x": [0, 1]}}, "either x and y, or a polygon"),
        ({"bounds": {"polygon": BOW_TIE}}, "bounds.polygon: not a simple polygon"),
        ({"bounds": {"x": [0, 1]}}, "bounds.y: field required"),
    ],
)
def test_a_pad_or_a_fence_that_cannot_be_flown_is_refused(load, keys, message):
    with pytest.raises(InputError, match=message):
        load(**keys)


def test_a_pad_may_lie_under_a_zone_or_on_a_roof(load):
    assert load(ed318(circle(2, 0, 6, layer={"lower": 50}))).obstacles
    roof = [{"center": [2, 0], "radius": 6, "height": 4}]
    assert load(pad=(0, 0, 4), origin=SEA, obstacles=roof).obstacles


def test_a_drone_flies_round_the_corner_of_a_concave_fence():
    flown = scenario(((40, -30), (-30, 40)), bounds={"polygon": ELL})
    for defaults in (False, True):
        assert documents.parse(documents.dump(flown, defaults), Scenario, "").bounds == flown.bounds
    path = []
    simulation = start(flown).run(lambda _, states: path.append(states[["x", "y"]].item(0)))
    assert (simulation.summary()["arrived"], simulation.summary()["collisions"]) == (1, 0)
    assert shapely.Polygon(ELL).contains(shapely.LineString(path))


def test_a_rehearsed_aircraft_keeps_inside_a_concave_fence_and_out_of_a_published_zone(load):
    zone = ed318(circle(-22, -22, 9))
    fleet = load(zone, pad=(30, -30), bounds={"polygon": ELL}, altitude=5, climb_speed=2)
    flight, path = Rehearsal.typical(fleet, policy(), seed=0), []
    flight.watchers.append(lambda _, states: path.append(states[["x", "y"]].item(0)))
    flight.run(2)
    assert not flight.order(OrderType.TAKEOFF) and flight.reach(Stage.HOLD, 20)
    assert all(flight.order(OrderType.GOTO, goal=barred) for barred in ((20, 20), (-22, -22)))
    assert not flight.order(OrderType.GOTO, goal=(-30, 30)) and flight.reach(Stage.HOLD, 60)
    track = shapely.LineString(path)
    assert math.dist(path[-1], (-30, 30)) < 2 and shapely.Polygon(ELL).contains(track)
    assert track.distance(shapely.Point(-22, -22)) > 9.5

import json

import pytest
import shapely

from swarm.common.errors import InputError
from swarm.common.shipped import share
from swarm.world.fleet import load_fleet

BASE = """
origin: {latitude: 0, longitude: 0}
bounds: {x: [-500, 500], y: [-500, 500]}
drones:
  - {name: a, autopilot: px4}
  - {name: b, autopilot: ardupilot, vehicle: {radius: 0.9}}
"""
# On the equator, a degree is 111,319.5 m of longitude and 110,574.3 m of latitude.
SQUARE = [[0.001, 0.002], [0.002, 0.002], [0.002, 0.003], [0.001, 0.003], [0.001, 0.002]]


def load(folder, text, zones=None):
    if zones is not None:
        (folder / "zones.geojson").write_text(
            zones if isinstance(zones, str) else json.dumps(zones)
        )
        text += "no_fly: [zones.geojson]\n"
    (folder / "fleet.yaml").write_text(text)
    return load_fleet(folder / "fleet.yaml")


def polygon(*rings):
    return {"type": "Polygon", "coordinates": rings}


def test_limits_left_out_are_those_of_a_real_aircraft(tmp_path):
    fleet = load(tmp_path, BASE + "vehicle: {max_speed: 3}\n")
    limits = fleet.limits("b")
    assert (limits.radius, limits.max_speed, limits.max_accel) == (0.9, 3, 2)
    safety = fleet.airspace().safety
    assert safety.filter
    assert min(safety.delay, safety.position_error, safety.tracking_error, safety.lag) > 0


def test_a_path_may_be_typed_as_on_windows(tmp_path):
    fleet = load(tmp_path, BASE + r"recording: {folder: .\bags\today}")
    assert fleet.recording.folder == tmp_path / "bags" / "today"


def test_a_model_is_a_file_beside_the_fleet_or_else_a_shipped_one(tmp_path):
    assert load(tmp_path, BASE + "model: planar").model == share() / "models" / "planar.onnx"
    assert load(tmp_path, BASE + "model: old/planar").model == tmp_path / "old" / "planar"
    (tmp_path / "planar").touch()
    assert load(tmp_path, BASE + "model: planar").model == tmp_path / "planar"


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_geojson_lands_where_the_ellipsoid_puts_it(tmp_path, mark):
    feature = {"type": "Feature", "properties": {}, "geometry": polygon([[*p, 40] for p in SQUARE])}
    text = mark + json.dumps({"type": "FeatureCollection", "features": [feature]})
    (zone,) = load(tmp_path, BASE, text).obstacles
    expected = (111.3195, 221.1486, 222.639, 331.7229)
    assert shapely.Polygon(zone.polygon).bounds == pytest.approx(expected, abs=0.01)


def test_a_zone_the_size_of_a_country_is_cut_to_the_fence(tmp_path):
    (zone,) = load(tmp_path, BASE, polygon([[0.001, -9], [9, -9], [9, 9], [0.001, 9]])).obstacles
    assert shapely.Polygon(zone.polygon).bounds == pytest.approx((111.32, -600, 600, 600), abs=0.01)


@pytest.mark.parametrize(
    ("zones", "cause"),
    [
        ("{", "not JSON"),
        ([1], "not a GeoJSON"),
        ({"type": "Feature", "geometry": None}, "not a GeoJSON"),
        ({"type": "Point", "coordinates": [0, 0]}, "encloses nothing"),
        (polygon([[x + 8, y + 47] for x, y in SQUARE]), "longitude first"),
        (polygon([[x * 1e9, y * 1e9] for x, y in SQUARE]), "in degrees"),
        (polygon([SQUARE[i] for i in (0, 2, 1, 3, 0)]), "not a simple polygon"),
    ],
)
def test_a_zone_is_never_silently_lost(tmp_path, zones, cause):
    with pytest.raises(InputError, match=f"zones.geojson.*{cause}"):
        load(tmp_path, BASE, zones)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("name: b", "name: a", r":6: drones\[1\].name: duplicate name"),
        ("name: b", "name: ground", "reserved"),
        ("longitude: 0", "longitude: 0, altitude: 400", ":2: origin.altitude: say what it is"),
        ("longitude: 0", "longitude: 0, datum: ellipsoid", "give the origin's altitude"),
        ("origin: {latitude: 0, longitude: 0}", "", "give the fleet an origin"),
        ("px4", "px4, pose: /mocap/a", "its own frame"),
        ("px4", "px4, connection: COM3", "give a serial device"),
        ("px4", "px4, mission: [[10, 10]]", r"\[0\]: needs more than 2 items"),
        ("px4", "px4, pad: [600, 0]", "outside the bounds"),
        ("y: [-500, 500]", "y: [-500, 500], z: [0, 5]", "outside bounds.z"),
        ("drones:", "version: 2\ndrones:", "version"),
        ("drones:", "safety: {filter: false}\ndrones:", "unknown key"),
        ("drones:", "safety: {delay: 0.8}\ndrones:", "must exceed delay"),
    ],
)
def test_a_mistake_is_named_with_its_place(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, BASE.replace(old, new))

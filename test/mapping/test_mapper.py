import math

import numpy as np
import pytest
import shapely
from scipy.spatial.transform import Rotation

from swarm.mapping import memory, sweeps, volume
from swarm.mapping.distance_field import EMPTY_FIELD
from swarm.mapping.mapper import Mapper, _outside, warm_up
from swarm.mapping.zones import zone_map
from swarm.messages.boxes import encode_boxes
from swarm.messages.cdr import MessageError
from swarm.messages.maps import decode_map, encode_map
from swarm.messages.motion import Motion, Pose
from swarm.messages.ranges import Cloud, Scan
from swarm.onboard.map_worker import load_boxes
from swarm.sim.pilots import PilotChoice
from swarm.world.equipment import Sensor
from swarm.world.scenario import Airspace, Scenario

SKY = Airspace(bounds={"x": (-200, 200), "y": (-200, 200)})
LIDAR = Sensor(kind="scan", topic="scan", range=20)
CAMERA = Sensor(kind="cloud", topic="points", range=10, field_of_view=(90, 60))
RAYS = 720


def cast(origin, directions, trees):
    """Ranges to the ground, and to upright cylinders (x, y, radius), or with (bottom, top) too."""
    with np.errstate(all="ignore"):
        ranges = np.where(directions[:, 2] < 0, -origin[2] / directions[:, 2], np.inf)
        for x, y, radius, *span in trees:
            to, flat = np.array([x, y]) - origin[:2], directions[:, :2]
            a, b = (flat**2).sum(axis=1), flat @ to
            half = np.sqrt(b * b - a * (to @ to - radius**2))
            levels = np.sort(
                (np.array(span or [-1e9, 1e9])[:, None] - origin[2]) / directions[:, 2], 0
            )
            near, far = np.maximum((b - half) / a, levels[0]), np.minimum((b + half) / a, levels[1])
            ranges = np.where((near > 0) & (near < far) & (near < ranges), near, ranges)
    return ranges


def message(mapper, time, at=(0, 0, 10), trees=(), rpy=(0, 0, 0), sensor=LIDAR, velocity=(0, 0, 0)):
    """Feed what an ideal sensor would give, and return the flat map's message."""
    stamp, body = round(time * 1e9), Rotation.from_euler("xyz", rpy, degrees=True)
    mapper.move(Motion(stamp, "a", Pose(*at, 0, *velocity)), body.as_matrix())
    origin = np.array(at) + body.apply(sensor.position)
    turn = body * Rotation.from_euler("xyz", sensor.rotation, degrees=True)
    if sensor.kind == "scan":
        angles = np.linspace(-math.pi, math.pi, RAYS, endpoint=False)
        rays = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
        ranges = cast(origin, turn.apply(rays), trees)
        mapper.sense(Scan(stamp, -math.pi, 2 * math.pi / RAYS, 0.1, 40.0, ranges), float(time))
    else:
        left, up = (
            g.ravel() for g in np.meshgrid(np.linspace(-1, 1, 240), np.linspace(-0.58, 0.58, 45))
        )
        rays = np.column_stack([1 + 0 * left, left, up])
        depth = cast(origin, turn.apply(rays), trees)
        depth[np.isinf(depth)] = np.nan
        optical = np.column_stack([-left, -up, 1 + 0 * left]) * depth[:, None]
        mapper.sense(Cloud(stamp, "depth_optical_frame", optical.astype("f4")), float(time))
    return encode_map(stamp, mapper.grid(float(time)))


def look(*given, **named):
    return decode_map(message(*given, **named))


def mapper(sensor=LIDAR, airspace=SKY):
    return Mapper(airspace, sensor, 0.5, 0.9, 0.9)


def centers(grid):
    rows, columns = np.nonzero(grid.occupied)
    return (np.column_stack([columns, rows]) + 0.5) * grid.resolution + [grid.x, grid.y]


def state(grid, x, y):
    at = int((y - grid.y) / grid.resolution), int((x - grid.x) / grid.resolution)
    unseen = grid.unseen is not None and grid.unseen[at]
    return "occupied" if grid.occupied[at] else "unseen" if unseen else "free"


@pytest.mark.parametrize("sensor", [LIDAR, CAMERA], ids=["scan", "cloud"])
@pytest.mark.parametrize("heading", range(0, 360, 50))
def test_a_tree_is_where_it_stands_and_hides_what_is_behind(sensor, heading):
    sensor = sensor.model_copy(update={"position": (0.3, 0.1, 0.1), "rotation": (180, 0, 40)})
    way = np.array([math.cos(math.radians(heading + 55)), math.sin(math.radians(heading + 55))])
    here = np.array([-70, 30])
    tree = here + 6 * way
    grid = look(mapper(sensor), 1, (*here, 10), [(*tree, 1)], (3, -4, heading), sensor)
    off = np.linalg.norm(centers(grid) - tree, axis=1) - 1
    assert len(off) > 3
    assert abs(off).max() < 0.71 * grid.resolution
    assert [state(grid, *(here + far * way)) for far in (3.5, 8.5)] == ["free", "unseen"]


@pytest.mark.parametrize("sensor", [LIDAR, CAMERA], ids=["scan", "cloud"])
def test_the_ground_under_a_pitching_sensor_is_no_obstacle(sensor):
    for height in (0.6, 3):
        grid = look(mapper(sensor), 1, (0, 0, height), rpy=(0, 25, 0), sensor=sensor)
        assert not grid.occupied.any()


def test_a_beam_that_has_left_the_layer_shows_nothing():
    grid = look(mapper(), 1, rpy=(0, 20, 0))
    assert [state(grid, *at) for at in ((2, 0), (5, 0), (0, 15))] == ["free", "unseen", "free"]


def test_a_fleet_mate_is_no_obstacle_until_it_falls_silent():
    made, mate = mapper(), Motion(900_000_000, "b", Pose(4, 0, 10, 0, 10, 0, 0))
    made.hear(mate)
    assert not look(made, 1, trees=[(5, 0, 0.5)]).occupied.any()
    assert look(made, 3, trees=[(5, 0, 0.5)]).occupied.any()


def test_a_hit_goes_when_it_is_seen_through():
    made = mapper()
    look(made, 1, trees=[(5, 0, 1)])
    assert state(look(made, 1.5), 4.05, 0) == "occupied"
    assert state(look(made, 2.5), 4.05, 0) == "free"


def test_a_hit_out_of_view_ages_into_the_unseen():
    made, view = mapper(CAMERA), {"sensor": CAMERA, "rpy": (0, 0, 180)}
    look(made, 1, trees=[(5, 0, 1)], sensor=CAMERA)
    assert state(look(made, 20, **view), 4.05, 0) == "occupied"
    assert state(look(made, 22, **view), 4.05, 0) == "unseen"


def test_what_was_seen_at_another_height_counts_for_nothing():
    made = mapper(CAMERA)
    look(made, 1, (0, 0, 2), [(5, 0, 1)], sensor=CAMERA)
    grid = look(made, 2, (0, 0, 10), rpy=(0, 0, 180), sensor=CAMERA)
    assert not grid.occupied.any()
    assert state(grid, 3, 0) == "unseen"


@pytest.mark.parametrize("reading", [math.nan, 0.0])
def test_a_blind_sensor_is_refused(reading):
    look(made := mapper(), 1)
    with pytest.raises(MessageError, match="shows nothing"):
        made.sense(Scan(10**9, 0, 0.01, 0.1, 40, np.full(600, reading)), 1)


def test_a_scan_from_another_time_is_refused():
    look(made := mapper(), 1)
    with pytest.raises(MessageError, match="no odometry"):
        made.sense(Scan(2 * 10**9, 0, 0.01, 0.1, 40, np.ones(600)), 1)


def test_zones_and_fence_are_on_both_maps():
    corner = [(5, 5), (15, 5), (15, 8), (8, 8), (8, 15), (5, 15)]
    zones = [{"polygon": corner}, {"center": (-9, 0), "radius": 2}]
    low = {"center": (0, -9), "radius": 2, "height": 3}
    airspace = Airspace(bounds={"x": (-20, 20), "y": (-18, 18)}, obstacles=[*zones, low])
    shape = shapely.Polygon(corner).union(shapely.MultiPoint([(-9, 0), (0, -9)]).buffer(2))
    outside = shapely.box(-99, -99, 99, 99) - shapely.box(-20.9, -18.9, 20.9, 18.9)
    points = np.random.default_rng(0).uniform([-21.3, -19.3], [21.3, 19.3], (3000, 2))
    distances = shapely.distance(shapely.points(points), shape | outside)
    for grid in (zone_map(airspace, 0.5, 0.9), look(mapper(airspace=airspace), 1)):
        marked = np.array([state(grid, *point) == "occupied" for point in points])
        assert marked[shapely.contains_xy(shape, *points.T)].all()
        assert not marked[distances > 2 * grid.resolution].any()
        assert state(grid, 21.25, 0) == "occupied"


def fly(sensor, trees, goal, until=math.inf, yaw=None, limit=60):
    """Fly by the sensor alone, which fails at `until`. The monitor knows the trees."""
    scenario = Scenario(
        vehicle={"radius": 0.8, "max_speed": 15, "max_accel": 3},
        obstacles=[
            dict(zip(("center", "radius", "base", "height"), (tree[:2], *tree[2:]), strict=False))
            for tree in trees
        ],
        drones=[{"name": "a", "start": (0, 0), "goal": goal}],
        time_limit=min(until + 8, limit),
    )
    flight, made, track = PilotChoice("rules").simulation([scenario], [0]), mapper(sensor), []
    unknown = flight.pilot.static_map._replace(field=EMPTY_FIELD)
    made.move(Motion(0, "a", Pose(*[0.0] * 7)), np.eye(3))  # on its pad
    if yaw is not None:
        flight.states["yaw"] = yaw

    def sense(time, states):
        x, y, z, yaw, vx, vy, vz, _ = states[0].item()
        track.append((x, math.hypot(vx, vy), z))
        if round(time * 10) % 2 == 0 and time < until:
            view = (x, y, z), trees, (0, 0, math.degrees(yaw)), sensor, (vx, vy, vz)
            message(made, time + 1, *view)
            flight.pilot.set_fields(*load_boxes(encode_boxes(0, made.boxes(time + 1)), unknown)[1:])

    return flight.run(sense).summary(), np.array(track)


@pytest.mark.parametrize(("sensor", "yaw"), [(LIDAR, None), (CAMERA, None), (CAMERA, math.pi)])
def test_it_crosses_a_wood_that_it_has_never_seen(sensor, yaw):
    trees = [(25, 0, 3), (36, 5, 2), (38, -5, 2), (50, 1, 1), (48, 9, 2)]
    summary, track = fly(sensor, trees, (70, 0), yaw=yaw)
    assert (summary["arrived"], summary["collisions"]) == (1, 0)
    stopping = track[:, 1].max() ** 2 / (2 * 3)
    assert 0.4 * sensor.range < stopping < sensor.range


def test_it_stops_within_what_it_saw_when_the_sensor_fails():
    summary, track = fly(LIDAR, [(45, 0, 8)], (190, 0), until=3)
    assert summary["collisions"] == 0
    assert track[30, 1] > 8
    assert track[:, 0].max() < track[28, 0] + LIDAR.range
    assert track[-30:, 0].max() - track[-30:, 0].min() < 1


@pytest.mark.parametrize("sensor", [LIDAR, CAMERA], ids=["scan", "cloud"])
@pytest.mark.parametrize(("span", "z"), [((14, 15), 25), ((5, 6), 2)], ids=["canopy", "deck"])
def test_it_neither_climbs_nor_sinks_into_what_it_has_not_seen(sensor, span, z):
    summary, _ = fly(sensor, [(40, 0, 37, *span)], (20, 0, z), limit=14)
    assert summary["collisions"] == 0
    assert summary["interventions"]["unseen"] > 10


def test_a_scan_shows_no_way_up_but_the_column_in_which_it_took_off():
    assert fly(LIDAR, [], (0, 0, 25))[0]["arrived"] == 1
    summary, track = fly(LIDAR, [], (30, 0, 14), limit=15)
    assert (summary["arrived"], round(track[-1, 0])) == (0, 30) and track[:, 2].max() < 10.5


@pytest.mark.parametrize("z", [4, 16])
def test_a_camera_shows_the_way_up_and_down_a_slope(z):
    assert fly(CAMERA, [], (40, 0, z))[0]["arrived"] == 1


def test_a_cloud_keeps_its_heights_so_a_low_wall_is_flown_over():
    summary, track = fly(CAMERA, [(25, y, 2, 0, 9.7) for y in range(-60, 61, 3)], (45, 0), limit=30)
    assert (summary["arrived"], summary["collisions"]) == (1, 0) and track[:, 2].max() < 13


def test_warming_up_leaves_nothing_to_compile():
    warm_up()
    for sensor in (LIDAR, CAMERA):
        for trees in ([], [(5, 0, 1)]):
            look(mapper(sensor), 1.0, trees=trees, sensor=sensor)
    kernels = memory._record, memory._view, volume._spans, sweeps._shorten, _outside
    kernels += volume._record_hits, volume._record_rays
    assert [len(kernel.signatures) for kernel in kernels] == [1] * 7

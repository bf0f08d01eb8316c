"""Unknown cells of a SLAM map: a route may cross them, but a drone stops short of them."""

import numpy as np
import pytest
import shapely
from flights import fly_for, scenario, start, vectors
from scipy.spatial.transform import Rotation

from swarm.messages.maps import decode_map, encode_map
from swarm.messages.typestore import deserialize, serialize
from swarm.pilot.context import Reason
from swarm.world.obstacles import Grid

CELL, SIDE = 0.25, 400
MAP = "nav_msgs/OccupancyGrid"


def slam_map(seen, degrees=0.0):
    """A map of 100 m round the origin, turned, whose cells outside the shape `seen` are -1."""
    turn = Rotation.from_euler("z", degrees, degrees=True)
    corner = turn.apply([-SIDE * CELL / 2, -SIDE * CELL / 2, 0])
    message = deserialize(MAP, encode_map(0, Grid(np.zeros((SIDE, SIDE), bool), CELL, *corner[:2])))
    pose = message.info.origin.orientation
    pose.x, pose.y, pose.z, pose.w = turn.as_quat()
    rows, columns = (np.indices((SIDE, SIDE)).reshape(2, -1) + 0.5) * CELL
    x, y, _ = (turn.apply(np.column_stack([columns, rows, 0 * rows])) + corner).T
    cells = np.where(shapely.contains_xy(seen, x, y), 0, -1).astype(np.int8)
    return decode_map(serialize(MAP, message.header, message.info, cells))


def flight(seen, degrees=0.0):
    simulation = start(scenario(((-25, 0), (25, 0))))
    simulation.pilot.set_map(slam_map(seen, degrees))
    return simulation


def path(simulation, seconds):
    places = [vectors(fly_for(simulation, 0.1), "x y")[0] for _ in range(10 * seconds)]
    return shapely.multipoints(places)


@pytest.mark.parametrize("degrees", [0, 37, 90])
def test_a_drone_stops_short_of_unknown_cells_says_why_and_goes_on_once_they_are_seen(degrees):
    seen = shapely.box(-32, -10, 5, 10)
    simulation = flight(seen, degrees)
    assert seen.buffer(-1.4).covers(path(simulation, 20))
    assert simulation.states["x"][0] > 2
    reasons = []
    for _ in range(150):
        assert abs(fly_for(simulation, 0.1)["vx"][0]) < 1
        reasons.append(simulation.pilot.reasons[0])
    # As it slides along a slanted edge, an odd command is safe as it is.
    assert set(reasons) <= {Reason.UNSEEN, Reason.NONE} and reasons.count(Reason.NONE) < 8
    simulation.pilot.set_map(slam_map(shapely.box(-32, -10, 32, 10), degrees))
    assert fly_for(simulation, 10)["x"][0] == pytest.approx(25, abs=0.1)


def test_a_drone_goes_round_a_pocket_that_stays_unknown():
    pocket = shapely.box(-10, -12, 5, 12) - shapely.box(-11, -9, 0, 9)
    simulation = flight(shapely.box(-35, -25, 35, 25) - pocket)
    assert path(simulation, 30).distance(pocket) > 1.4
    assert simulation.summary()["not_arrived"] == []


def test_a_drone_on_a_map_that_shows_nothing_stays_where_it_is_and_says_why():
    simulation = flight(shapely.Polygon())
    assert path(simulation, 20).bounds == (-25, 0, -25, 0)
    assert (simulation.pilot.reasons[0], simulation.summary()["unreachable"]) == (Reason.UNSEEN, [])


def test_a_drone_in_its_sensors_blind_spot_creeps_into_what_it_has_seen():
    simulation = flight(shapely.Polygon([(-24.5, 0), (0, -24), (35, -24), (35, 24), (0, 24)]))
    assert fly_for(simulation, 3)["x"][0] == pytest.approx(-23.5, abs=0.2)
    assert fly_for(simulation, 15)["x"][0] == pytest.approx(25, abs=0.1)

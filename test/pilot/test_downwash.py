"""Downwash, errors of height and the climb limit, behind pilots that do their worst in 3-D."""

import numpy as np
import pytest
from flights import scenario, start, tracks, vectors

from swarm.pilot.safety.separation import apart, least_apart, separation
from swarm.sim.simulation import Simulation
from swarm.world.records import REPORT

ROOM = {"bounds": {"x": (-15, 15), "y": (-15, 15), "z": (1, 60)}, "time_limit": 20}
FLEET = [{}, {"radius": 0.4, "max_accel": 10, "downwash": 4}, {"max_climb": 2}, {"radius": 2}]
FAULTS = {
    "none": {},
    "bad link": {"link": {"delay": 0.3, "loss": 0.3}},
    "dead radio": {"link": {"blackouts": [{"drone": "b", "start": 3}]}},
    "lag": {"faults": {"lag": 0.3}},
    "height error": {"safety": {"height_error": 1.5}},
}


def erratic(context, velocities):
    velocities[:] = np.random.default_rng(int(context.now / 2)).normal(0, 30, velocities.shape)


def chasing(context, velocities):
    places = vectors(context.own, "x y z")
    sights = places - places[:, None]
    gaps = np.linalg.norm(sights, axis=-1)
    gaps[(gaps == 0) | (context.drones["world"] != context.drones["world"][:, None])] = np.inf
    velocities[:] = 100 * sights[np.arange(len(places)), gaps.argmin(axis=1)]


def least_room(guidance, **settings):
    """The least ratio of the rule's distance to the summed radii, if both heights err the worst."""
    ends = [(6 * (k % 2), 0, 4 + 17 * (k // 2)) for k in range(8)]
    routes = [(end, end, {"vehicle": FLEET[k % 4]}) for k, end in enumerate(ends)]
    routes = [(start, (-9, 9, start[2]), rest) for start, _, rest in routes]
    flown = scenario(*routes, **ROOM, randomize={"start": 1}, **settings)
    simulation = Simulation([flown] * 3, range(3), guidance)
    track, drones = vectors(tracks(simulation), "x y z"), simulation.roster.drones[:8]
    between = np.linspace(track[:-1], track[1:], 8).reshape(-1, 3, 8, 3)
    first, second = np.triu_indices(8, 1)
    dx, dy, dz = np.moveaxis(between[:, :, first] - between[:, :, second], -1, 0)
    dz = np.maximum(abs(dz) - 2 * flown.safety.given().get("height_error", 0), 0)
    dz /= np.maximum(drones["downwash"][first], drones["downwash"][second])
    radii = drones["radius"][first] + drones["radius"][second]
    return (np.sqrt(dx**2 + dy**2 + dz**2) / radii).min()


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("guidance", [erratic, chasing])
def test_no_drone_enters_the_downwash_of_another(guidance, fault):
    assert 1 <= least_room(guidance, **FAULTS[fault]) < 4


def test_without_the_filter_they_do():
    assert least_room(chasing, safety={"filter": False}) < 0.5


def test_the_shape_holds_every_place_that_the_errors_allow():
    rng = np.random.default_rng(0)
    for _ in range(300):
        pair = np.zeros(2, REPORT)
        for field, low, high in (("radius", 0.1, 2), ("margin", 0, 3), ("downwash", 1, 20)):
            pair[field] = rng.uniform(low, high, 2)
        pair["height_margin"] = rng.choice([0, 2])
        body, error = rng.normal(size=(2, 3))
        body *= np.array([1, 1, pair["downwash"].max()]) / np.linalg.norm(body)
        error = error / np.linalg.norm(error) if rng.random() < 0.5 else np.array([1.0, 0, 0])
        touching = pair["radius"].sum() * body + pair["margin"].sum() * error
        touching[2] += rng.uniform(-1, 1) * pair["height_margin"].sum()
        shape = separation(*pair)
        assert apart(shape, *touching) <= shape.size + 1e-9

        begin, move, axis = rng.normal(0, 5, (3, 3))
        shares = rng.random((40, 2))
        sampled = min(apart(shape, *(begin + s * move - t * axis)) for s, t in shares)
        assert least_apart(shape, tuple(begin), tuple(move), tuple(axis)) <= sampled + 1e-9


@pytest.mark.parametrize(("gap", "error", "heeded"), [(7, 0, False), (7, 1, True), (9, 1, False)])
def test_drones_ignore_each_other_only_beyond_their_errors_of_height(gap, error, heeded):
    routes = ((-40, 0, 10), (40, 0, 10)), ((40, 0, 10 + gap), (-40, 0, 10 + gap))
    flown = scenario(*routes, safety={"height_error": error})
    assert (abs(tracks(start(flown, "straight+filter"))["y"]).max() > 0) == heeded


def test_a_drone_climbs_no_faster_than_it_may():
    track = tracks(start(scenario(((0, 0, 5), (20, 0, 45)), vehicle={"max_climb": 2})))
    assert track["vz"].max() == pytest.approx(2)
    assert vectors(track[-1], "x y z")[0] == pytest.approx([20, 0, 45], abs=3)

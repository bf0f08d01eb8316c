"""The filter behind pilots that do their worst, judged by geometry apart from the monitor."""

import numpy as np
import pytest
import shapely
from flights import HEAD_ON, box, least_gap, ring, scenario, start, tracks, vectors

from swarm.common.errors import InputError
from swarm.pilot.context import Reason
from swarm.sim.pilots import PilotChoice
from swarm.sim.simulation import Simulation
from swarm.world.records import Phase

WALLS = [box(-3, 8, 3, 9), {"polygon": [(8, -4), (14, -4), (14, 4), (13, 4), (13, -3), (8, -3)]}]
ARENA = {"bounds": {"x": (-40, 40), "y": (-40, 40)}, "obstacles": WALLS, "time_limit": 25}
FLEET = [
    {},
    {"radius": 0.15, "max_speed": 20, "max_accel": 10},
    {"radius": 2, "max_speed": 8, "max_accel": 2},
    {"radius": 0.5, "max_speed": 1},
]
BAD_LINK = {"delay": 0.3, "loss": 0.3}
FAULTS = {
    "none": {},
    "bad link": {"link": BAD_LINK},
    "jitter": {"link": {"delay": 0.05, "jitter": 0.3}},
    "blackout": {"link": {"blackouts": [{"drone": "a", "start": 3, "duration": 5}]}},
    "dead radio": {"link": BAD_LINK | {"blackouts": [{"drone": "b", "start": 4}]}},
    "lag": {"faults": {"lag": 0.3}},
    "noise": {"faults": {"position_noise": 0.05, "position_bias": 0.2}},
    "wind": {"faults": {"wind": (0.3, 0.1), "gust": 0.3}},
}


def erratic(context, velocities):
    velocities[:, :2] = np.random.default_rng(int(context.now / 2)).normal(
        0, 30, (len(velocities), 2)
    )


def chasing(context, velocities):
    places = vectors(context.own, "x y")
    sights = places - places[:, None]
    gaps = np.linalg.norm(sights, axis=-1)
    gaps[(gaps == 0) | (context.drones["world"] != context.drones["world"][:, None])] = np.inf
    velocities[:, :2] = 100 * sights[np.arange(len(places)), gaps.argmin(axis=1)]


def ramming(context, velocities):
    velocities[:, :2] = 100 * ((0, 8.5) - vectors(context.own, "x y"))


def arena(guidance, **settings):
    routes = [(*route, {"vehicle": FLEET[i % 4]}) for i, route in enumerate(ring(8, 30))]
    flown = scenario(*routes, **ARENA, randomize={"start": 4}, **settings)
    simulation = Simulation([flown] * 3, range(3), guidance)
    track, radii = tracks(simulation), simulation.roster.drones["radius"]
    walls = shapely.union_all([shapely.Polygon(wall["polygon"]) for wall in WALLS])
    paths = shapely.linestrings(vectors(track, "x y").swapaxes(0, 1))
    gaps = {
        "drones": min(least_gap(world, radii[:8]) for world in np.split(track, 3, axis=1)),
        "walls": (shapely.distance(walls, paths) - radii).min(),
        "fence": 40 - abs(vectors(track, "x y")).max(),
    }
    return simulation.summary(), gaps, shapely.length(paths).mean()


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("guidance", [erratic, chasing, ramming])
def test_nothing_is_touched(guidance, fault):
    summary, gaps, flown = arena(guidance, **FAULTS[fault])
    assert min(gaps.values()) > 0, gaps
    assert summary["collisions"] == 0
    assert flown > 8 and summary["interventions"]["traffic"] > 0


def test_without_the_filter_everything_is():
    for guidance, touched in ((chasing, "drones"), (ramming, "walls"), (erratic, "fence")):
        summary, gaps, _ = arena(guidance, safety={"filter": False})
        assert gaps[touched] < 0 < summary["collisions"]


@pytest.mark.parametrize("garbage", [np.nan, np.inf, 3e38])
@pytest.mark.parametrize("filtered", [True, False])
def test_garbage_from_the_model_never_reaches_a_command(garbage, filtered):
    def model(observations):
        broken = simulation.vehicles.time > 2
        return np.tile([garbage, -garbage] if broken else [1, 0], (len(observations), 1))

    simulation = start(scenario(*HEAD_ON, safety={"filter": filtered}), model)
    for _ in range(60):
        commands = simulation.pilot.command(simulation.listen())
        assert np.linalg.norm(vectors(commands, "vx vy vz"), axis=1).max() <= 15 + 1e-9
        assert np.isfinite(commands["yaw_rate"]).all()
        simulation.advance(commands)
    if not np.isfinite(garbage):
        assert simulation.summary()["interventions"]["bad_command"] > 0
        assert not vectors(simulation.states, "vx vy").any()


@pytest.mark.parametrize(
    ("reason", "settings"),
    [
        ("fence", {"bounds": {"x": (-9, 60), "y": (-9, 9)}}),
        ("obstacle", {"obstacles": [box(60, -99, 61, 99)]}),
    ],
)
def test_it_says_why_it_acted(reason, settings):
    def east(context, velocities):
        velocities[:] = 15, 0, 0

    flown = scenario(((0, 0), (-5, 5)), time_limit=9, **settings)
    assert list(Simulation([flown], [0], east).run().summary()["interventions"]) == [reason]


@pytest.mark.parametrize("side", ["right", "left"])
def test_it_slides_past_on_the_lawful_side(side):
    summary = start(scenario(*HEAD_ON, traffic_side=side), "straight+filter").run().summary()
    assert (summary["arrived"], summary["collisions"]) == (2, 0)
    assert [met["compliant"] for met in summary["encounters"]] == [True]


def test_it_leaves_a_safe_flight_alone():
    flown = scenario(HEAD_ON[0], ((60, 8), (-60, 8)))
    assert (tracks(start(flown, "straight+filter")) == tracks(start(flown, "straight"))).all()


def test_a_drone_whose_radio_dies_stops_and_the_rest_go_round_it():
    flown = scenario(*ring(6, 60), link={"blackouts": [{"drone": "a", "start": 3}]}, time_limit=60)
    simulation = start(flown).run()
    assert (simulation.summary()["not_arrived"], simulation.summary()["collisions"]) == (["a"], 0)
    assert simulation.pilot.reasons[0] == Reason.NO_LINK
    assert not vectors(simulation.states[0], "vx vy").any()


def test_a_landed_drone_is_no_longer_traffic():
    flown = scenario(((-20, 0), (0, 0)), ((200, 0), (0, 0)), on_arrival="land")
    track = tracks(start(flown))
    assert track["phase"][-1, 0] == Phase.LANDED
    assert np.linalg.norm(vectors(track[-1], "x y"), axis=1).max() <= 3


@pytest.mark.parametrize("link", [{"range": 25}, {"range": 8, "delay": 0.2}, {"loss": 0.9}])
def test_a_poor_link_slows_drones_and_keeps_them_safe(link):
    flown = scenario(*ring(4, 30), link=link, time_limit=300)
    simulation = start(flown, "straight+filter").run()
    assert (simulation.summary()["collisions"], simulation.summary()["not_arrived"]) == (0, [])


@pytest.mark.parametrize("link", [{"range": 3.2, "delay": 1}, {"loss": 1}])
def test_drones_that_could_never_hear_one_another_in_time_barely_move_and_say_why(link):
    flown = scenario(*ring(2, 5), link=link, time_limit=20)
    simulation = start(flown).run()
    assert simulation.summary()["min_separation"] == pytest.approx(10, abs=1)
    assert "link" in PilotChoice().warnings(flown, simulation.roster)[0]


def test_a_range_inside_a_drone_is_refused_and_one_just_outside_it_is_safe():
    big = ((0, 0), (0, 0), {"vehicle": {"radius": 10}})
    with pytest.raises(InputError, match=r"link\.range: too short to hear 'a'"):
        scenario(big, HEAD_ON[0], link={"range": 12})
    flown = scenario(big, HEAD_ON[0], link={"range": 21.5}, faults={"position_bias": 1})
    assert start(flown, "straight+filter").run().summary()["collisions"] == 0


def test_a_radio_that_dies_out_of_range_is_unknown_to_the_others():
    """The simulator must not flatter: on aircraft, nothing would tell `a` that `b` is there."""
    link = {"range": 40, "blackouts": [{"drone": "b", "start": 1}]}
    far, near = (scenario(((x, 0), (60, 0)), ((0, 0), (0, 0)), link=link) for x in (-80, -19))
    assert [start(flown).run().summary()["collisions"] for flown in (far, near)] == [1, 0]
    assert "may be hit" in PilotChoice().warnings(far, start(far).roster)[-1]


@pytest.mark.parametrize("dive", [False, True])
def test_no_drone_sinks_onto_a_roof(dive):
    roof = {"center": (0, 0), "radius": 60, "height": 7.5}
    flown = scenario(((0, 0, 10), (0, 0, 30)), ((0, 0, 30), (0, 0, 10)), obstacles=[roof])
    simulation = start(flown.model_copy(update={"time_limit": 20}))
    if dive:
        simulation.pilot.guidance = lambda context, velocities: velocities.fill(-9)
    track = tracks(simulation)
    assert track["z"][np.hypot(track["x"], track["y"]) < 60].min() > 7.5 + 1.5
    assert track["z"].min() > 1.5
    assert dive or simulation.summary()["not_arrived"] == []

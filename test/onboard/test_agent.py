import math

import numpy as np
import pytest
from flights import start, tracks, vectors
from wired import wired_tracks

from swarm.messages.cdr import SECOND
from swarm.messages.fleet import Description, encode_description
from swarm.messages.maps import encode_map
from swarm.messages.motion import decode_command, encode_goal, encode_odometry
from swarm.messages.neighbors import MAX_STRANGERS
from swarm.messages.typestore import serialize
from swarm.onboard.adapter import AgentAdapter
from swarm.onboard.agent import Agent
from swarm.onboard.input_buffer import InputOptions
from swarm.onboard.pilot_config import PilotConfig, decode_config, encode_config
from swarm.pilot.model import Model
from swarm.pilot.policy import Policy
from swarm.sim.suite import Family
from swarm.world.obstacles import Grid
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace

STEP = SECOND // 10


class Drone:
    """An agent with no scenario, on a wall clock, in a vehicle that obeys at 5 m/s²."""

    def __init__(self, model=None, goal=(100, 0), **options):
        config = PilotConfig(Airspace(), Roster.of(["me"], [Airspace().vehicle]), 0).delayed(0.1)
        self.sent, self.now = {}, 1_800_000_000 * SECOND
        agent = Agent.of(config, Policy(model or Model()))
        self.adapter = AgentAdapter(agent, self.sent.__setitem__, InputOptions(**options))
        self.inputs, self.cache = self.adapter.inputs, self.adapter.inputs.neighbors
        self.place, self.velocity = np.array([0.0, 0.0, 7.0]), np.zeros(3)
        if goal:
            self.send_to(*goal)

    def send_to(self, x, y):
        self.inputs.on_goal(encode_goal(0, x, y, 0), self.now)

    def hear(self, name, x, y, vx=0.0, stamp=None):
        raw = encode_odometry(self.now if stamp is None else stamp, name, (x, y, 7, 0, vx, 0, 0))
        self.inputs.on_traffic(raw, self.now)

    def fly(self, ticks, odometry=True):
        for _ in range(ticks):
            self.now += STEP
            self.sent.clear()
            if odometry:
                pose = (*self.place, 1.0, *self.velocity)
                self.inputs.on_odometry(encode_odometry(self.now, "base", pose), self.now)
            self.adapter.tick(self.now)
            if "broadcast" in self.sent:
                self.inputs.on_traffic(self.sent["broadcast"], self.now)
            command = np.array(decode_command(self.sent["cmd_vel"])[1:4])
            change = command - self.velocity
            self.velocity += change * min(1, 0.5 / max(np.linalg.norm(change), 1e-9))
            self.place += self.velocity / 10
        return command

    def says(self, part):
        statuses = self.adapter.diagnostics.statuses(self.now)
        return next(status for status in statuses if status.name == f"me: {part}")


@pytest.mark.parametrize("name", ["merge", "door+left", "converge+bad-link+noise+lag+blackout"])
def test_pilots_on_messages_fly_exactly_as_the_simulator(name):
    scenario = Family(name).scenario(1)
    simulated = tracks(start(scenario, seeds=[1]))[:200]
    assert (
        np.abs(vectors(wired_tracks(scenario, 1, len(simulated))) - vectors(simulated)).max() < 1e-6
    )


@pytest.mark.parametrize(("period", "age"), [(2, 0), (1, 2), (2, 1)])
def test_slow_or_late_odometry_flies_the_same_tracks(period, age):
    scenario = Family("obstacles").scenario(1)
    prompt = wired_tracks(scenario, 1, 70)
    late = wired_tracks(scenario, 1, 70, lambda tick: max(tick - age, 0) // period * period)
    assert np.abs(vectors(late) - vectors(prompt)).max() < 0.01


def test_it_brakes_until_it_has_heard_those_that_it_waits_for():
    drone = Drone(awaited=frozenset({"slow"}))
    assert not drone.fly(10).any() and "yet to hear slow" in drone.says("traffic").message
    assert drone.adapter.description.extras["ready"] == "false"
    drone.inputs.on_fleet(encode_description(0, Description("slow")), drone.now)
    assert drone.fly(1)[0] > 0 and drone.adapter.description.extras["ready"] == "true"


def test_a_goal_in_three_dimensions_sets_the_height_that_later_goals_keep():
    drone = Drone(goal=None)
    drone.inputs.on_goal(encode_goal(0, 20, 0, 25), drone.now, axes=3)
    drone.fly(120)
    assert drone.place == pytest.approx([20, 0, 25], abs=1)
    drone.send_to(0, 0)
    drone.fly(100)
    assert drone.place == pytest.approx([0, 0, 25], abs=1)


def test_a_late_tick_is_reported():
    drone = Drone()
    drone.fly(10)
    assert drone.says("pilot").level == 0
    drone.now += STEP
    drone.fly(10)
    assert "late ticks: 1" in drone.says("pilot").message
    assert (drone.says("pilot").level, drone.says("pilot").values["late"]) == (0, 1)


def test_it_waits_for_a_goal_keeps_its_height_and_takes_a_new_goal_in_flight():
    drone = Drone(goal=None)
    assert not drone.fly(10).any()
    drone.send_to(100, 0)
    assert drone.fly(30)[0] > 5
    drone.send_to(-20, 40)
    drone.fly(250)
    assert math.dist(drone.place, (-20, 40, 7)) < 3 and drone.place[2] == pytest.approx(7)


def test_stale_odometry_brakes_in_silence_and_fresh_odometry_resumes():
    drone = Drone()
    drone.fly(20)
    assert not drone.fly(4, odometry=False).any()
    assert "broadcast" not in drone.sent
    assert drone.says("odometry").level == 2 and "stale" in drone.says("odometry").message
    assert drone.fly(20)[0] > 5


def test_a_nan_from_the_model_brakes_and_is_counted():
    drone = Drone(lambda seen: np.full((len(seen), 2), np.nan))
    assert not drone.fly(10).any()
    assert drone.says("pilot").level == 2 and drone.says("pilot").values["ticks: bad_command"] == 10


def test_unsound_traffic_is_counted_and_changes_no_command():
    calm, pestered = Drone(), Drone()
    for _ in range(20):
        pestered.hear("nan", math.nan, 0)
        pestered.hear("far", 1e30, 0)
        pestered.hear("fast", 20, 0, vx=-1e4)
        pestered.hear("later", 20, 0, stamp=pestered.now + 60 * SECOND)
        pestered.hear("me", 20, 0, stamp=pestered.now + 1)
        assert (pestered.fly(1) == calm.fly(1)).all()
    assert pestered.says("traffic").values["dropped"] == 100


def test_a_flood_of_names_is_bounded_and_hides_no_one_near():
    drone = Drone()
    drone.fly(1)
    for k in range(2000):
        drone.inputs.on_fleet(encode_description(0, Description(f"n{k}")), drone.now)
        drone.hear(f"n{k}", 5000 + k, 0)
    drone.hear("near", 30, 0)
    assert np.isfinite(drone.fly(1)).all()
    assert "near" in drone.cache.motions and len(drone.cache.motions) == MAX_STRANGERS
    assert len(drone.cache.descriptions) < 3 * MAX_STRANGERS


@pytest.mark.parametrize("speed", [0, 3, 8, 15])
@pytest.mark.parametrize("stamp", [None, 0])
def test_a_track_with_no_description_is_passed_on_the_lawful_side(speed, stamp):
    drone, x, gaps = Drone(goal=(200, 0)), 150.0, []
    for _ in range(150):
        drone.hear("other", x, 0, -speed, stamp)
        drone.fly(1)
        x -= speed / 10
        gaps.append((math.dist(drone.place[:2], (x, 0)), drone.place[1]))
    assert min(gaps)[0] > 3 and (min(gaps)[1] < 0 or not speed) and drone.place[0] > x


def test_a_silent_neighbor_stays_a_hazard_until_it_is_cleared():
    drone = Drone(goal=(40, 0))
    drone.hear("quiet", 40, 0)
    drone.fly(150)
    assert math.dist(drone.place[:2], (40, 0)) > 3 and "quiet" in drone.says("traffic").message
    drone.inputs.on_clear(serialize("std_msgs/String", "quiet"), drone.now)
    drone.fly(100)
    assert math.dist(drone.place[:2], (40, 0)) < 3


def test_a_neighbor_is_still_heard_after_the_clock_steps_back():
    drone = Drone()
    drone.hear("other", 50, 50)
    drone.fly(3)
    drone.now -= 10 * SECOND
    drone.fly(1)
    drone.hear("other", 60, 60)
    assert drone.cache.motions["other"].pose.x == 60
    assert drone.fly(20)[0] > 1


def test_a_map_that_walls_in_the_goal_is_reported():
    drone, ring = Drone(goal=(60, 0)), np.ones((30, 30), bool)
    ring[2:-2, 2:-2] = False
    drone.fly(10)
    drone.inputs.on_map(encode_map(0, Grid(ring, 1.0, 45.0, -15.0)), drone.now)
    drone.inputs.maps.collect(block=True)
    drone.fly(100)
    assert "unreachable" in drone.says("goal").message and drone.place[0] < 43.5


def test_a_brief_survives_its_message():
    scenario = Family("converge+bad-link+sizes+left").scenario(2)
    brief = PilotConfig(scenario, Roster.draw(scenario, 2), 3).delayed(0.1)
    again, model = decode_config(encode_config(brief, "abc"))
    first, second = (Agent.of(told, Policy(Model())).pilot for told in (brief, again))
    assert (model, first.settings, first.drones[0]) == ("abc", second.settings, second.drones[0])


def test_late_and_repeated_broadcasts_do_no_harm():
    drone = Drone()
    for age in (3, 1, 2, 1):
        drone.hear("b", 10 * age, 50, stamp=drone.now - age * STEP)
    assert (drone.cache.motions["b"].pose.x, drone.cache.dropped) == (10, {"out of order": 2})

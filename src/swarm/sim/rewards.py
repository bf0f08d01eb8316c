"""Works out each drone's reward from the true state of a simulation."""

import math

import numpy as np
import shapely

from swarm.common.compiled import jitable, kernel
from swarm.pilot.context import Context, Reason
from swarm.rules.events import EventType
from swarm.rules.pairs import ENCOUNTER_RANGE, sight_turn, waived
from swarm.rules.region import circumradius, overlap, workspace
from swarm.rules.solo import Solo
from swarm.sim.plugins import RewardTerms
from swarm.sim.simulation import Simulation
from swarm.world.kinematics import clamp, norm, wrap
from swarm.world.records import TICK, Array, Phase, Record, record
from swarm.world.reward import Reward

STALL_TIME = 10.0  # s
SPIN_ANGLE = 4 * math.pi
STRAY = 0.1  # of top speed: the sideways speed at which the straying penalty is whole
BERTH = 1.3  # times the summed radii: a lawful pass at least this wide is lined up
NEAREST = 0.1  # of the separation range; the graded penalty grows no further within this
CIRCLE_SIDES = 16

_WEIGHTS = record(
    "progress time conflict overlap overlap_scale pass_side near_pass_side line_up intervention "
    "effort jerk straying separation closeness separation_range per_metre share region_reach "
    "obstacle collision goal stall spin timeout"
)


def penalized_outline(vertices: Array, shape: str) -> Array:
    """The outline that the penalties see, given the region's; both run counter-clockwise."""
    if shape == "mirrored":
        return np.ascontiguousarray(vertices[::-1] * [1, -1])
    if shape == "circle":
        step = 2 * math.pi / CIRCLE_SIDES
        radius = math.sqrt(2 * shapely.Polygon(vertices).area / (CIRCLE_SIDES * math.sin(step)))
        angles = step * np.arange(CIRCLE_SIDES)
        return radius * np.column_stack([np.cos(angles), np.sin(angles)])
    return vertices


class Rewards:
    """Scores the ticks of a simulation, for decisions that each last `hold` ticks."""

    def __init__(self, reward: Reward, simulation: Simulation, hold: int) -> None:
        self._simulation = simulation
        drones, monitor = simulation.roster.drones, simulation.monitor
        self._due = Solo(simulation.scenario, simulation.roster).pairs
        if simulation.scenario.obstacles:  # routes, not straight lines, decide who meets there
            self._due = self._due[:0]
        sizes = np.diff(monitor.world_starts)[drones["world"]]
        self._relief = np.minimum((reward.crowd or np.inf) / sizes, 1.0)
        # In a crowd, a drone's many partners together count for less than their number.
        self._shares = np.bincount(self._due.ravel(), minlength=len(drones)).clip(1) ** -0.5
        if not simulation.scenario.layered:
            sloping = abs(drones["goal_z"] - drones["start_z"]) > drones["radius"]
            self._relief[sloping] *= reward.off_layer
            self._shares[sloping] *= reward.off_layer
        self._vertices = penalized_outline(monitor.vertices, reward.shape)
        region = circumradius(self._vertices) * reward.overlap_scale
        monitor.rules["reach"] = max(monitor.rules["reach"], region, reward.separation_range)
        values = {key: math.nan if value is None else value for key, value in reward}
        values |= {"per_metre": reward.progress_unit == "metre", "share": 1 / hold}
        values["region_reach"] = region
        self._weights = np.void(tuple(values[name] for name in _WEIGHTS.names or ()), _WEIGHTS)
        self._terms = RewardTerms(reward.terms, drones)
        self._before = simulation.states.copy()
        self._spin = np.zeros(len(drones))
        self._changes = np.zeros((len(drones), 3))
        self._hit_obstacle = np.zeros(len(drones), bool)

    def add_tick(self, rewards: Array) -> None:
        """Add the terms of the tick just flown to `rewards`."""
        simulation, weights, before = self._simulation, self._weights, self._before
        states, monitor, pilot = simulation.states, simulation.monitor, simulation.pilot
        watched, rules, relief = monitor.watched, monitor.rules, self._relief
        nearby, vertices = monitor.nearby, self._vertices
        _near_terms(states, before, watched, *nearby, rules, vertices, weights, relief, rewards)
        _due_terms(states, before, watched, self._due, self._shares, rules, weights, rewards)
        spin, changes = self._spin, self._changes
        _own_terms(states, before, pilot.context, pilot.reasons, weights, spin, changes, rewards)
        self._terms.add(states, simulation.vehicles.time, weights["share"], rewards)
        if len(events := simulation.events):
            static = (events["what"] == EventType.OBSTACLE.value) | (
                events["what"] == EventType.FENCE.value
            )
            self._hit_obstacle[events["a"][static]] = True

    def add_endings(self, rewards: Array) -> Array:
        """Add the terminal rewards, and return which drones' episodes have ended."""
        simulation = self._simulation
        watched, progress = simulation.monitor.watched, simulation.pilot.progress.state
        late = simulation.vehicles.time >= simulation.scenario.time_limit
        done = np.isfinite(watched["arrival"])
        if simulation.pilot.settings.lands:  # until it has landed, another may still run into it
            done &= (simulation.pilot.own["phase"] == Phase.LANDED.value) | simulation.finished
        return _endings(
            watched, progress, done, self._hit_obstacle, self._spin, late, self._weights, rewards
        )


@kernel
def _endings(
    watched: Array,
    progress: Array,
    done: Array,
    hit_obstacle: Array,
    spin: Array,
    late: bool,
    weights: Record,
    rewards: Array,
) -> Array:
    """Add the first terminal reward that applies. One whose weight is NaN ends nothing."""
    ended = np.zeros(len(rewards), np.bool_)
    for i in range(len(rewards)):
        for value, happened in (
            (weights.obstacle, hit_obstacle[i]),
            (weights.collision, watched[i].collided != 0),
            (weights.goal, done[i]),
            (weights.stall, progress[i].stuck > STALL_TIME),
            (weights.spin, abs(spin[i]) > SPIN_ANGLE),
            (weights.timeout, late),
        ):
            if happened and not math.isnan(value):
                rewards[i], ended[i] = rewards[i] + value, True
                break
    return ended


@kernel
def _own_terms(
    states: Array,
    before: Array,
    context: Context,
    reasons: Array,
    weights: Record,
    spin: Array,
    changes: Array,
    rewards: Array,
) -> None:
    """Add the terms of each drone by itself; then `before` and `changes` move on by a tick."""
    for i in range(len(states)):
        now, was, me, route = states[i], before[i], context.own[i], context.routes[i]
        gain = norm(route.way_x - was.x, route.way_y - was.y, route.way_z - was.z)
        gain -= norm(route.way_x - now.x, route.way_y - now.y, route.way_z - now.z)
        total = weights.time + weights.progress * gain / (
            1.0 if weights.per_metre else me.max_speed * TICK
        )
        if Reason.TRAFFIC <= reasons[i] <= Reason.FENCE:
            total += weights.intervention
        ahead, pace = (
            now.vx * route.dir_x + now.vy * route.dir_y,
            norm(route.pace, route.climb, 1e-9),
        )
        above = (now.vz * route.pace - ahead * route.climb) / pace
        aside = norm(now.vx * route.dir_y - now.vy * route.dir_x, above, 0.0) / me.max_speed
        total += weights.straying * min(aside / STRAY, 1.0)
        step = min(me.max_accel * TICK, me.max_speed)
        x, y, z = (now.vx - was.vx) / step, (now.vy - was.vy) / step, (now.vz - was.vz) / step
        total += weights.effort * (x * x + y * y + z * z)
        total += weights.jerk * norm(x - changes[i, 0], y - changes[i, 1], z - changes[i, 2]) ** 2
        rewards[i], changes[i] = rewards[i] + weights.share * total, (x, y, z)
        spin[i] += wrap(now.yaw - was.yaw)
        before[i] = now


@kernel
def _near_terms(
    states: Array,
    before: Array,
    watched: Array,
    starts: Array,
    others: Array,
    rules: Record,
    vertices: Array,
    weights: Record,
    relief: Array,
    rewards: Array,
) -> None:
    """Add the conflict and separation penalties, and the pass-side term of an encounter."""
    scratch = workspace(vertices)
    for i in range(len(states)):
        for slot in range(starts[i], starts[i + 1]):
            j = others[slot]
            p, q, a, b = states[i], states[j], watched[i], watched[j]
            if not (a.present and b.present and (a.moving or b.moving)):
                continue
            if abs(p.z - q.z) > rules.layer_height or waived(p, q, a, b, rules):
                continue
            apart = norm(q.x - p.x, q.y - p.y, 0.0) / (a.radius + b.radius)
            total = area = 0.0
            if apart < weights.region_reach:
                area = _shared_area(p, q, a, b, weights.overlap_scale, vertices, scratch)
            if area > rules.epsilon:
                total += weights.overlap * math.sqrt(area)
                if _shared_area(p, q, a, b, 1.0, vertices, scratch) > rules.epsilon:
                    total += weights.conflict
            if apart < weights.separation_range:
                total += weights.separation
                total += weights.closeness / max(apart / weights.separation_range, NEAREST)
            total *= weights.share
            if apart <= ENCOUNTER_RANGE and a.moving and b.moving:
                total += weights.near_pass_side * _wrong_turn(states, before, i, j, rules.side)
            rewards[i] += total * relief[i]
            rewards[j] += total * relief[j]


@kernel
def _due_terms(
    states: Array,
    before: Array,
    watched: Array,
    pairs: Array,
    shares: Array,
    rules: Record,
    weights: Record,
    rewards: Array,
) -> None:
    """Add the pass-side and line-up terms of the pairs whose straight flights would meet.

    As for the monitor, a pass on another layer has no side.
    """
    for k in range(len(pairs)):
        i, j = pairs[k, 0], pairs[k, 1]
        p, q, a, b = states[i], states[j], watched[i], watched[j]
        if p.phase == Phase.LANDED or q.phase == Phase.LANDED or waived(p, q, a, b, rules):
            continue
        total = weights.pass_side * _wrong_turn(states, before, i, j, rules.side)
        total *= abs(q.z - p.z) <= rules.layer_height
        x, y, vx, vy = q.x - p.x, q.y - p.y, q.vx - p.vx, q.vy - p.vy
        speed = norm(vx, vy, 0.0) + 1e-6
        time = -(x * vx + y * vy) / speed**2
        if time > 0 and abs(q.z - p.z + (q.vz - p.vz) * time) <= rules.layer_height:
            miss = rules.side * (x * vy - y * vx) / (speed * (a.radius + b.radius))
            soon = 1 / (1 + (time * weights.share / (10 * TICK)) ** 2)  # half at ten decisions
            total += weights.share * weights.line_up * soon * clamp(BERTH - miss, 0.0, 5.0)
        rewards[i] += total * shares[i]
        rewards[j] += total * shares[j]


@jitable
def _wrong_turn(states: Array, before: Array, i: int, j: int, side: float) -> float:
    x0, y0 = before[j].x - before[i].x, before[j].y - before[i].y
    x1, y1 = states[j].x - states[i].x, states[j].y - states[i].y
    return abs(sight_turn(x0, y0, x1, y1)) if side * (x0 * y1 - y0 * x1) < 0 else 0.0


@jitable
def _shared_area(
    p: Record, q: Record, a: Record, b: Record, scale: float, vertices: Array, scratch: Array
) -> float:
    """The overlap, in radii², of two regions enlarged by `scale`."""
    first = (p.x, p.y, a.course_x, a.course_y, scale * a.radius)
    second = (q.x, q.y, b.course_x, b.course_y, scale * b.radius)
    return overlap(vertices, first, second, scratch) / (a.radius * b.radius)

"""Draws a fleet, and a script of orders and overlapping faults for it, from a seed."""

import math
import random
import string
from typing import Any

from swarm.sim.rehearsal.script import Event, Script
from swarm.world.fleet import Fleet
from swarm.world.missions.plan import (
    Item,
    Land,
    MissionPlan,
    Payload,
    ReturnHome,
    Takeoff,
    Waypoint,
)

SIZES = range(2, 13)
AIRBORNE = 14.0  # s after which a fleet that was told to take off at once is flying
FINAL_CHARGE = 3.0, 14.0  # percent; the least covers a descent from the layer, and its patience
SINK = 6.0  # m more that an autopilot's Land mode comes down on each further percent
STACK = 20.0  # m above the layer that goals reach; less where there is no room for that
GRIPPER = 211  # MAV_CMD_DO_GRIPPER
DESCENT = 200.0  # s that a script allows for the last landings; no battery lasts as long

_ORDERS = {
    "goto": 8,
    "hold": 1.5,
    "resume": 1,
    "formation": 2,
    "return": 1,
    "land": 1,
    "takeoff": 1,
}
_FAULTS = {"radio": 6, "fix": 1.5, "pilot": 1.5, "bridge": 1, "computer": 1}
_FAULTS |= {"accuracy": 2, "height_error": 1.5, "battery": 1}


def draw_fleet(seed: int) -> Fleet:
    """Small fleets are the commoner. The pads are from the least legal distance to 10 m apart.

    Half of the fleets climb fast, and in a third most drones have missions.
    """
    rng = random.Random(f"fleet {seed}")
    (count,) = rng.choices(SIZES, [1 / size**1.5 for size in SIZES])
    side, pitch = math.ceil(math.sqrt(count)), rng.choice([5.2, 6.0, 8.0, 10.0])
    half = round(pitch * side / 2 + rng.uniform(12, 25))
    drones: list[dict[str, Any]] = [
        {
            "name": name,
            "autopilot": rng.choice(["px4", "ardupilot"]),
            "pad": [round(pitch * (k - (side - 1) / 2), 2) for k in divmod(index, side)],
        }
        for index, name in enumerate(string.ascii_lowercase[:count])
    ]
    mast = {"center": [half - 8, rng.randint(-8, 8)], "radius": 1.5}
    obstacles = [mast | rng.choice([{}, {"height": 8}])] if rng.random() < 0.3 else []
    climb_speed = rng.choice([1, 3])
    for drone in drones if rng.random() < 1 / 3 else ():
        drone["mission"] = _mission(half - 13, rng) if rng.random() < 0.8 else None
    return Fleet.model_validate(
        {
            "climb_speed": climb_speed,
            "origin": {"latitude": 47.397742, "longitude": 8.545594},
            "bounds": {"x": [-half, half], "y": [-half, half]},
            "altitude": 6,
            "obstacles": obstacles,
            "drones": drones,
        }
    )


def _mission(reach: float, rng: random.Random) -> MissionPlan:
    """Waypoints at any height, and often a delivery onto lower ground. All are within `reach`."""

    def place() -> tuple[float, float]:
        return round(rng.uniform(-reach, reach), 1), round(rng.uniform(-reach, reach), 1)

    def height() -> float:
        return rng.choice([6, 6, rng.randint(6, 6 + round(STACK))])

    items: list[Item] = [Takeoff(number=0, z=6)]
    items += [Waypoint(number=0, xy=place(), z=height()) for _ in range(rng.randint(0, 3))]
    if rng.random() < 0.6:
        release = Payload(number=0, command=GRIPPER, params=(1, 0, 0, 0, 0, 0, 0))
        land = Land(number=0, xy=place(), ground=-rng.randint(0, 1))
        items += [land, release, Takeoff(number=0, z=height())]
    endings: list[Item] = [ReturnHome(number=0), Waypoint(number=0, xy=place(), z=height())]
    items.append(rng.choice(endings))
    numbered = (item.model_copy(update={"number": n}) for n, item in enumerate(items, 1))
    return MissionPlan(name="drawn", items=tuple(numbered))


def draw_script(fleet: Fleet, seed: int) -> Script:
    """A take-off, orders and faults at any moment, and in the end a low battery for every drone.

    One script in eight leaves the drones alone before that, for long enough to show a stall.
    """
    rng, names = random.Random(f"script {seed}"), fleet.names
    planned = [drone.name for drone in fleet.drones if drone.plan]
    last = AIRBORNE + rng.uniform(6, 36 if planned else 18)
    top = _highest(fleet)
    orders = _ORDERS | ({"start": 1, "resume": 5, "goto": 2} if planned else {})

    def moment() -> float:
        return rng.uniform(2, last) if rng.random() < 0.15 else rng.uniform(AIRBORNE, last)

    events: list[dict[str, Any]] = [{"at": 2.0, "order": "takeoff all"}]
    events += [{"at": 3.0, "order": f"start {' '.join(planned)}"}] if planned else []
    free = [name for name in rng.sample(names, math.ceil(0.7 * len(names))) if name not in planned]
    if len(free) > 1 and top - fleet.altitude < AIRBORNE / 2 * fleet.climb_speed:
        x, y = (
            (low + high) / 2 + rng.uniform(-1, 1) * (high - low) / 8
            for low, high in fleet.bounds.spans()[:2]
        )
        for z in (top, fleet.altitude):  # one right over another, in time for the faults
            events.append(
                {"at": AIRBORNE - 5, "order": f"goto {free.pop()} --to {x:.1f} {y:.1f} {z:.1f}"}
            )
    events += [{"at": AIRBORNE, "order": f"goto {name} --to {_goal(fleet, rng)}"} for name in free]
    for verb in rng.choices([*orders], [*orders.values()], k=rng.randint(1, 2 + len(names))):
        events.append({"at": moment(), "order": _order(verb, fleet, rng)})
    start, drift = moment(), min(fleet.airspace().safety.height_error, 0.4 * fleet.altitude)
    for fault in rng.choices(
        [*_FAULTS], [*_FAULTS.values()], k=rng.randint(1, 4 + len(names) // 2)
    ):
        start = min(start + rng.uniform(0, 2), last) if rng.random() < 0.6 else moment()
        events += _fault(fault, rng.sample(names, rng.choice([1, 1, 1, 2])), start, drift, rng)
    if rng.random() < 0.1:
        events.append({"at": moment(), "aircraft": _aircraft(fleet, rng)})
    end = last + (40 if rng.random() < 1 / 8 else rng.uniform(0, 4))
    events = [event for event in events if event["at"] < end]
    for event in (
        event for event in events if "aircraft" in event
    ):  # a drone may climb to a refuge
        top = min(top + (end - event["at"]) * fleet.climb_speed, fleet.heights(names[0])[1])
    more = (top - fleet.altitude) / SINK
    events += [
        {
            "at": end,
            "drones": [name],
            "battery": round(max(rng.uniform(*FINAL_CHARGE), FINAL_CHARGE[0] + more)),
        }
        for name in names
    ]
    timed = (Event.model_validate(event | {"at": round(event["at"], 1)}) for event in events)
    return Script(time_limit=round(end + DESCENT), events=tuple(sorted(timed, key=lambda e: e.at)))


def _highest(fleet: Fleet) -> float:
    """The greatest height of its goals and missions."""
    room = min(STACK, fleet.heights(fleet.names[0])[1] - fleet.altitude, 4 * fleet.altitude)
    paths = (each.plan.path((0, 0, 0)) for each in fleet.drones if each.plan)
    return max([fleet.altitude + room, *(point.z for path in paths for point in path)])


def _goal(fleet: Fleet, rng: random.Random) -> str:
    """Anywhere within the fence, so that a few are refused; often a pad, so that they clash.

    Half have a height: anywhere above the layer, or so high that the layer's drones pass below.
    """
    anywhere = [rng.uniform(*span) for span in fleet.bounds.spans()[:2]]
    x, y, *_ = (rng.random() < 0.25 and rng.choice(fleet.drones).pad) or anywhere
    top = _highest(fleet)
    z = rng.choice([None, None, top, rng.uniform(fleet.altitude, top)])
    return f"{x:.1f} {y:.1f}" if z is None else f"{x:.1f} {y:.1f} {z:.1f}"


def _aircraft(fleet: Fleet, rng: random.Random) -> dict[str, Any]:
    """It heads for the middle of the field, and its track ends on the way or after."""
    heading, speed = rng.uniform(0, math.tau), rng.uniform(2, 40)
    velocity = [round(speed * turn(heading), 1) for turn in (math.cos, math.sin)]
    position = [*(round(-10 * part) for part in velocity), fleet.altitude]
    track = {"position": position, "velocity": [*velocity, 0], "duration": rng.randint(2, 20)}
    return {"name": "outsider", **track}


def _order(verb: str, fleet: Fleet, rng: random.Random) -> str:
    names = fleet.names
    if verb == "goto":
        return f"goto {rng.choice(names)} --to {_goal(fleet, rng)}"
    if verb == "formation":
        mates = rng.sample(names, min(rng.randint(2, 4), len(names)))
        return f"formation {' '.join(mates)} --to {_goal(fleet, rng)}"
    return f"{verb} {rng.choice(['all', rng.choice(names)])}"


def _fault(
    kind: str, drones: list[str], at: float, error: float, rng: random.Random
) -> list[dict[str, Any]]:
    """The onset of a fault and, for most, its end. A height drifts by up to `error` m."""
    if kind == "battery":
        return [{"at": at, "drones": drones, kind: rng.randint(8, 32)}]
    if kind == "height_error":
        return [{"at": at, "drones": drones, kind: round(rng.uniform(-error, error), 2)}]
    onset, end = (round(rng.uniform(1, 6), 1), 0.6) if kind == "accuracy" else (False, True)
    events = [{"at": at, "drones": drones, kind: onset}]
    if rng.random() < 0.8:
        events.append({"at": at + rng.expovariate(1 / 3) + 0.2, "drones": drones, kind: end})
    return events

"""What a valid scenario probably does not mean."""

import numpy as np

from swarm.world.placement import MAX_PILED_PAIRS, crowding, overlaps
from swarm.world.records import Array
from swarm.world.scenario import Scenario


def scenario_warnings(scenario: Scenario) -> list[str]:
    """A line for each likely mistake."""
    spots, found = scenario.spots(), []
    lengths = np.linalg.norm(spots.goals - spots.starts, axis=1)
    if lengths.max() <= scenario.goal_tolerance and not any(d.waypoints for d in scenario.drones):
        found.append(
            f"every drone starts within goal_tolerance ({scenario.goal_tolerance:g} m) of its "
            "goal, so has already arrived; positions are in metres"
        )
    if (lowest := min(spots.starts[:, 2].min(), spots.goals[:, 2].min())) < 0:
        found.append(f"a height of {lowest:g} m is below the ground; z points up")
    speeds = np.array([vehicle.max_speed for vehicle in scenario.vehicles()])
    times = (lengths - scenario.goal_tolerance) / speeds
    if times.max() > scenario.time_limit:
        found.append(
            f"'{scenario.names[times.argmax()]}' needs over {times.max():.0f} s to reach its goal, "
            f"and time_limit is {scenario.time_limit:g} s"
        )
    factors = np.array([vehicle.downwash for vehicle in scenario.vehicles()])
    for verb, points in (("starts", spots.starts), ("ends", spots.goals)):
        pairs = _in_downwash(points, spots.radii, factors)
        if len(pairs) and (verb == "starts" or scenario.on_arrival == "hover"):
            below, above = sorted(pairs[0], key=lambda row: points[row, 2])
            found.append(
                f"'{scenario.names[below]}' {verb} in the downwash of '{scenario.names[above]}'"
                + (f"; {len(pairs):,} pairs do" if len(pairs) > 1 else "")
            )
    return found


def _in_downwash(points: Array, radii: Array, factors: Array) -> Array:
    """Rows of two drones that would breach downwash at these points, without touching."""
    level = np.ptp(points[:, 2]) == 0
    if level or crowding(points[:, :2], 2 * radii.max()) > MAX_PILED_PAIRS:
        return np.zeros((0, 2), int)
    pairs = overlaps(points / (1, 1, factors.max()), radii)
    apart, size = points[pairs[0]] - points[pairs[1]], radii[pairs].sum(axis=0)
    aside, rise = np.hypot(apart[:, 0], apart[:, 1]), apart[:, 2]
    inside = np.hypot(aside, rise / factors[pairs].max(axis=0)) < size
    return np.asarray(pairs.T[inside & (np.hypot(aside, rise) > size)])

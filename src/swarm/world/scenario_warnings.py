"""What a valid scenario probably does not mean."""

import numpy as np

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
    return found

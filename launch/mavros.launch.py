"""A bare pilot on the topics of a MAVROS that runs in /DRONE/mavros.

It has no missions and none of the bridge's failsafes. Every autopilot must share one local origin,
so the pilot sends nothing until its odometry shows it at the scenario's start. docs/deploy.md says
how to run the whole stack beside MAVROS instead.
"""

from swarm.common.errors import InputError
from swarm.ros.launching import LaunchDescription, describe, nodes
from swarm.ros.plan import Process
from swarm.world.braking import BRAKING_ONSET, SETPOINT_TIMEOUT
from swarm.world.scenario import load_scenario

ARGUMENTS = {
    "drone": (None, "Its name in the scenario."),
    "scenario": (None, "Gives the limits, the fence, the safety bounds and the first goal."),
}
REMAPPINGS = [
    ("odom", "mavros/local_position/odom"),
    ("cmd_vel", "mavros/setpoint_velocity/cmd_vel"),
]


def start(values: dict[str, str]) -> list:
    safety = load_scenario(values["scenario"]).safety
    if not (all(map(safety.given().get, ("position_error", "tracking_error", "lag")))):
        raise InputError(
            f"{values['scenario']}: a real aircraft is not the ideal vehicle; give its bounds, "
            "such as safety: {position_error: 1, tracking_error: 2, lag: 0.5}"
        )
    reaction = SETPOINT_TIMEOUT + BRAKING_ONSET
    parameters = {"scenario": values["scenario"], "reaction": reaction, "check_start": True}
    pilot = Process("pilot", parameters, (values["drone"],))
    return nodes([pilot], remappings=REMAPPINGS)


def generate_launch_description() -> LaunchDescription:
    return describe(ARGUMENTS, start)

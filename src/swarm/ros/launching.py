"""Turns lists of processes into descriptions for `ros2 launch`."""

import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction, SetEnvironmentVariable, Shutdown
from launch.launch_description import LaunchDescription
from launch.logging import get_logger
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from swarm.common import shipped
from swarm.common.errors import InputError
from swarm.ros.network import loopback_environment
from swarm.ros.plan import ONE_THREAD, Process

Arguments = Mapping[str, tuple[str | None, str]]
"""For each launch argument, its default (None if it is required) and its description."""

_FLIGHT: Arguments = {
    "seed": ("", "In place of the scenario's own seed."),
    "model": ("", "Another policy: an ONNX file, planar, spatial or paper."),
    "pilot": ("policy", "As for swarm fly; your own is FILE.py:NAME."),
    "vehicle_model": ("", "Your own model of the vehicles, as FILE.py:NAME."),
    "rviz": ("false", "Show the flight in RViz, and stay open after it."),
    "lockstep": ("false", "Advance time when every drone has answered."),
    "endless": ("false", "Fly on after every drone has arrived, for new goals."),
    "record": ("", "Record the flight to this new rosbag2 folder."),
    "tracks": ("", "Write every drone's track to this CSV file."),
    "processes": ("", "How many processes the pilots are spread over."),
    "external": ("", "Drones, between commas, that your own nodes fly through cmd_vel."),
}


def describe(arguments: Arguments, actions: Callable[[dict[str, str]], list]) -> LaunchDescription:
    """A launch description that declares `arguments`, and starts `actions(their values)`."""

    def start(context: Any) -> list:
        values = {name: LaunchConfiguration(name).perform(context) for name in arguments}
        confined = [SetEnvironmentVariable(*pair) for pair in loopback_environment().items()]
        return confined + actions(values)

    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def nodes(planned: Sequence[Process], **options: Any) -> list[Node]:
    """An action for each process; `options` go to `launch_ros.actions.Node`."""
    return [
        Node(
            package="swarm",
            executable=process.executable,
            exec_name=process.executable,
            prefix=shlex.quote(sys.executable),  # the Python that has this package's libraries
            arguments=process.command_line(),
            additional_env=ONE_THREAD,
            output="screen",
            **options,
        )
        for process in planned
    ]


def onboard_processes(fleet: str, drone: str) -> list[Process]:
    """`deployment.onboard`, run in a child, so that the launcher never loads its libraries."""
    with ProcessPoolExecutor(1) as child:
        return child.submit(_onboard, fleet, drone).result()


def _onboard(fleet: str, drone: str) -> list[Process]:
    from swarm.ros import deployment

    return deployment.onboard(fleet, drone)


def rviz(simulated: bool, **options: Any) -> Node:
    """RViz, with the shipped layout."""
    layout = shipped.share() / "config" / "rviz" / "swarm.rviz"
    return Node(
        package="rviz2",
        executable="rviz2",
        arguments=["-d", str(layout)],
        parameters=[{"use_sim_time": simulated}],
        **options,
    )


def switch(values: Mapping[str, str], name: str) -> bool:
    """The value of an argument that is true or false."""
    if (word := values[name].lower()) not in ("true", "false", "1", "0"):
        raise InputError(f"{name}: give true or false, not '{values[name]}'")
    return word in ("true", "1")


def scenario_launch(scenario: str | None) -> LaunchDescription:
    """The description of a simulated flight of `scenario`, or of the one that an argument names."""
    named = {"scenario": (scenario, "A scenario file, or the name of a shipped one.")}
    return describe({**named, **_FLIGHT}, _flight)


def playback_launch() -> LaunchDescription:
    """The description that plays a recorded flight to the monitor."""

    def actions(values: dict[str, str]) -> list:
        from swarm.ros.simulation.flight import playback

        with_rviz = switch(values, "rviz")
        planned = playback(Path(values["bag"]).expanduser(), float(values["speed"]), with_rviz)
        return _ending_together(planned, with_rviz)

    arguments: Arguments = {
        "bag": (None, "A bag, an autopilot's log or a CSV file of tracks."),
        "speed": ("1", "How many times faster than real time."),
        "rviz": _FLIGHT["rviz"],
    }
    return describe(arguments, actions)


def _ending_together(planned: Sequence[Process], with_rviz: bool) -> list:
    viewer = [rviz(True, on_exit=Shutdown())] if with_rviz else []
    return viewer + nodes(planned, on_exit=Shutdown())


def _flight(values: dict[str, str]) -> list:
    from swarm.ros.simulation.flight import FlightOptions, processes
    from swarm.sim.warmup import compile_missing

    paths = {
        key: Path(values[key]).expanduser() for key in ("model", "record", "tracks") if values[key]
    }
    flight = FlightOptions(
        values["scenario"],
        seed=_whole_number(values, "seed"),
        model=paths.get("model"),
        pilot=values["pilot"],
        vehicle_model=values["vehicle_model"] or None,
        lockstep=switch(values, "lockstep"),
        processes=_whole_number(values, "processes"),
        external=tuple(filter(None, values["external"].replace(" ", "").split(","))),
        endless=switch(values, "endless"),
        stay=switch(values, "rviz"),
        tracks=paths.get("tracks"),
        record=paths.get("record"),
    )
    planned, log = processes(flight), get_logger("swarm").info
    compile_missing(True, lambda done, total: log(f"compiling, once: {done} of {total} parts"))
    return _ending_together(planned, flight.stay)


def _whole_number(values: Mapping[str, str], name: str) -> int | None:
    if values[name] and not values[name].isdecimal():
        raise InputError(f"{name}: give a whole number, not '{values[name]}'")
    return int(values[name]) if values[name] else None

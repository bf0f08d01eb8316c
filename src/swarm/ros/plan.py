"""A process to start. `ros2 launch` holds this for a whole flight, so it imports nothing heavy."""

import json
from dataclasses import dataclass, field

MAX_DRONES = 250  # of one flight on ROS nodes
RADIO = "radio/"  # the prefix of the topics on which a simulated radio delivers
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # a node's environment

Parameters = dict[str, bool | int | float | str]


@dataclass(frozen=True)
class Process:
    """An executable of this package."""

    executable: str
    parameters: Parameters = field(default_factory=dict)
    arguments: tuple[str, ...] = ()

    @property
    def module(self) -> str:
        """What `python -m` runs it by."""
        package = "simulation." if self.executable in ("simulator", "player") else ""
        return f"swarm.ros.{package}{self.executable}_node"

    def command_line(self) -> list[str]:
        """Its arguments and parameters. Unquoted, a name such as `n` would be taken for false."""
        given = {key: value for key, value in self.parameters.items() if value != ""}
        rules = (f"{key}:={json.dumps(value, ensure_ascii=False)}" for key, value in given.items())
        return [*self.arguments, "--ros-args", *(word for rule in rules for word in ("-p", rule))]

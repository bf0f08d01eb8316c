"""Commands a fleet from Python.

with connect("fleet.yaml") as fleet:
    fleet.takeoff().wait()
    fleet.goto("a", (20, 35)).wait()
    fleet.return_home().wait()
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from swarm.common.errors import InputError
from swarm.dispatch.fleet_client import FleetClient
from swarm.dispatch.fleet_view import DroneStatus
from swarm.dispatch.order_handle import OrderError, OrderHandle
from swarm.messages.faults import Fault
from swarm.messages.protocol import Stage
from swarm.world.fleet import Fleet, load_fleet

__all__ = [
    "DroneStatus",
    "Fault",
    "FleetClient",
    "InputError",
    "OrderError",
    "OrderHandle",
    "Stage",
    "connect",
    "rehearse",
]

USUAL_FLEET = "/etc/swarm/fleet.yaml"


@contextmanager
def connect(fleet: Fleet | Path | str | None = None) -> Iterator[FleetClient]:
    """Join this computer's ROS graph. Leaving the block changes nothing in the air.

    The fleet file is `$FLEET` or /etc/swarm/fleet.yaml, unless one is given.
    """
    if not isinstance(fleet, Fleet):
        fleet = load_fleet(fleet or os.environ.get("FLEET") or USUAL_FLEET)
    if not find_spec("rclpy"):
        raise InputError("this needs ROS 2: source its setup.bash, or pip install '.[ros]'")
    from swarm.ros.console import open_console

    with open_console() as console:
        yield FleetClient(fleet, console)


@contextmanager
def rehearse(fleet: Path | str, seed: int = 0) -> Iterator[FleetClient]:
    """As `connect`, to emulated aircraft in this process. It needs no ROS, and runs flat out."""
    from swarm.pilot.model import Model
    from swarm.pilot.policy import Policy
    from swarm.sim.rehearsal.rehearsal import START_UP, Rehearsal, load_rehearsable
    from swarm.sim.rehearsal.transport import RehearsalTransport

    loaded = load_rehearsable(str(fleet))
    flight = Rehearsal.typical(loaded, Policy(Model(loaded.model)), seed)
    client = FleetClient(loaded, RehearsalTransport(flight))
    client.sleep(2 * START_UP)
    yield client

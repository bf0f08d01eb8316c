"""`swarm ground`, and the same page for `swarm rehearse --live` and `swarm fly`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from swarm.cli.aircraft import USUAL_FLEET
from swarm.cli.options import Port, err, out
from swarm.common.errors import InputError

if TYPE_CHECKING:
    from swarm.dispatch.fleet_client import FleetClient
    from swarm.world.roster import Roster
    from swarm.world.scenario import Airspace

DISCOVERY = 2.5  # s in which the nodes of a ground station that is already running are heard
LAST_REQUEST = 2.0  # s in which an open page asks for the state again, even in a hidden tab


def ground(
    file: Annotated[
        str, typer.Argument(envvar="FLEET", help="A fleet file, or the name of a shipped one.")
    ] = USUAL_FLEET,
    port: Port = None,
) -> None:
    """Start the ground station's nodes and its page, until Ctrl-C. The drones fly on without it."""
    import os
    import tempfile
    from contextlib import suppress
    from pathlib import Path

    from swarm.client import connect
    from swarm.ros import deployment, runner
    from swarm.ros.network import REHEARSAL_DOMAIN
    from swarm.world.fleet import load_fleet

    rehearsed = os.environ.get("ROS_DOMAIN_ID") == str(REHEARSAL_DOMAIN)
    with (
        suppress(KeyboardInterrupt),
        connect(load_fleet(file)) as client,
        tempfile.TemporaryDirectory(prefix="swarm-") as folder,
    ):
        view, planned = client.view, []
        if rehearsed or view.wait(DISCOVERY, lambda: "monitor: rules" in view.statuses()):
            out.print("This ROS domain has a ground station's nodes, so this adds only the page.")
        else:
            try:
                planned = deployment.ground(file)
            except InputError as error:
                trial = f"To try the page with no aircraft: swarm rehearse {file} --live"
                raise InputError(f"{error}. {trial}") from None
        with fleet_page(client, Path(file).name, "rehearsal" if rehearsed else "real", port):
            runner.keep_running(planned, Path(folder), err.print)


@contextmanager
def fleet_page(client: "FleetClient", title: str, mode: str, port: int | None) -> Iterator[None]:
    """Serve a fleet's page, and print its link."""
    from swarm.ground.server import serving
    from swarm.ground.station import Station

    with serving(Station.of_fleet(title, mode, client), port) as served:
        out.print(f"The page is at {served.link}")
        out.print("Whoever has that link can give orders from this computer.")
        yield


@contextmanager
def simulation_page(
    title: str, airspace: "Airspace", roster: "Roster", port: int | None, domain: int
) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Serve the page of a simulated flight in a ROS domain, and wait until it is opened.

    Yields a function that shows the verdict of the flight's summary there.
    """
    from swarm.ground.server import serving
    from swarm.ground.simulation_feed import SimulationFeed
    from swarm.ground.station import Station
    from swarm.ros.console import open_node
    from swarm.ros.simulation.spectator import Spectator
    from swarm.rules.verdict import verdict

    with open_node(Spectator, domain) as node:
        feed = SimulationFeed(roster, node.receive)
        station = Station(title, "simulation", airspace, roster, feed)
        with serving(station, port) as served:

            def conclude(summary: dict[str, Any]) -> None:
                feed.ended, station.verdict = True, ": ".join(verdict(summary))
                served.opened.clear()
                served.opened.wait(LAST_REQUEST)

            err.print(f"The flight starts once you open {served.address}")
            served.opened.wait()
            yield conclude

"""A mission on one aircraft's real processes, commanded by the Python client."""

import json
import os
from unittest import mock

import plans
import pytest
from plans import LAND, ORIGIN, SHOOT, TAKEOFF, WAYPOINT, at, do

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray
from graph import PATIENCE, private_domain
from typer.testing import CliRunner

from swarm.analysis.readers.files import sources
from swarm.cli.main import app
from swarm.client import Fault, Stage, connect
from swarm.messages import aircraft
from swarm.messages.mission import MissionPhase
from swarm.onboard.orders import OrderWords
from swarm.ros import deployment, runner
from swarm.world.fleet import Fleet
from swarm.world.other_aircraft import AircraftTrack

FLEET = Fleet(
    origin=ORIGIN,
    bounds={"x": [-50, 50], "y": [-50, 50]},
    altitude=3,
    climb_speed=2,
    drones=[{"name": "a", "autopilot": "ardupilot", "pad": [0, 0], "mission": [[-9, 0, 3]]}],
)
HELI = AircraftTrack("heli", "crewed", 0.0, (-900, 0, 30), (40, 0, 0))
ITEMS = [
    *(at(TAKEOFF, 0, 0, 3), at(WAYPOINT, 3, 0, 3), do(SHOOT, 0, 0, 0, 0, 1)),
    *(at(WAYPOINT, 3, 14, 3), at(LAND, 3, 16, 0)),
]


@pytest.mark.slow
def test_an_uploaded_mission_outlasts_its_pilot_and_replays(tmp_path):
    processes = deployment.rehearsal(FLEET, tmp_path)
    pilot = [process.executable for process in processes].index("captain")
    with (
        private_domain() as domain,
        mock.patch.dict(os.environ, domain),
        runner.running(processes, tmp_path, {}) as children,
        connect(FLEET) as client,
    ):

        def until(holds):
            def check():
                client.sleep(0.05)
                return holds(client.status()["a"])

            assert client.view.wait(PATIENCE, check), client.status()

        def is_under_way(a):
            """A busy computer may make the drone refuse, or give up, as it should."""
            if a.stage is Stage.GROUND and a.mission.phase is not MissionPhase.RUNNING:
                client.give(OrderWords("start", "a"))
            return a.position and a.position[1] > 2

        def has_restarted(a):
            paused = a.mission and a.mission.phase is MissionPhase.PAUSED
            return paused and not a.fault(Fault.STALE_PILOT)

        until(lambda a: a.stage is Stage.GROUND and a.mission and not a.faults)
        client.load_mission("a", plans.write(tmp_path / "north.plan", ITEMS))
        until(is_under_way)
        children[pilot].kill()
        with runner.running([processes[pilot]], tmp_path, {}):
            until(has_restarted)
            progress = client.status()["a"].mission
            assert str(progress) == "north.plan paused at item 4 of 5: the pilot restarted"
            client.resume("a").wait()
            assert client.status()["a"].stage is Stage.GROUND
            assert client.status()["a"].position == pytest.approx((3, 16, 0), abs=1)
            console = client.view.transport
            tell = console.writer(DiagnosticArray, aircraft.TOPIC)
            until(lambda a: tell(aircraft.encode_tracks(console.now(), 0.0, [HELI])) or a.strangers)
            assert [track.name for track in client.view.aircraft()] == ["heli"]
    *_, bag = recorded = sources([tmp_path / "a"])
    assert all(path.is_dir() for path in recorded)
    replayed = json.loads(CliRunner().invoke(app, ["replay", str(bag), "--json"]).stdout)
    assert replayed["compared"] and not replayed["differing"]

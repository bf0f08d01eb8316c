"""A formation on real nodes."""

import json
import subprocess
import sys

import numpy as np
import pytest

pytest.importorskip("rclpy")

SCENARIO = """
vehicle: {max_speed: 5}
link: {delay: 0.3, loss: 0.3}
obstacles: [{center: [15, 1], radius: 2}]
formation: {start: [0, 0, 3], goal: [30, 0, 8], count: 3, spacing: 5, separation: 3}
"""


def test_in_lockstep_the_nodes_fly_as_the_simulator_does_on_a_bad_link(tmp_path):
    scenario, flown = tmp_path / "trio.yaml", []
    scenario.write_text(SCENARIO)
    for command in (["sim"], ["fly", "--lockstep"]):
        tracks = tmp_path / f"{command[0]}.csv"
        arguments = [*command, scenario, "--json", "--tracks", tracks]
        run = subprocess.run(
            [sys.executable, "-m", "swarm", *arguments], capture_output=True, timeout=600
        )
        assert run.returncode == 0, run.stderr.decode()
        summary = json.loads(run.stdout)
        assert (summary["drones"], summary["arrived"], summary["collisions"]) == (3, 3, 0)
        assert summary["formation"]["planner"] == "ddqn"
        assert "leader" not in tracks.read_text()
        flown.append(np.loadtxt(tracks, delimiter=",", skiprows=1, usecols=(0, 2, 3, 4)))
    assert flown[1] == pytest.approx(flown[0], abs=1e-4)

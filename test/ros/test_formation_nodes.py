"""A formation on real nodes."""

import json

import numpy as np
import pytest
from graph import PATIENCE, among, swarm_process

from swarm.ros.simulation.flight import FlightOptions, processes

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
        out, err = (process := swarm_process(*arguments)).communicate(timeout=PATIENCE)
        assert process.returncode == 0, err
        summary = json.loads(out)
        assert (summary["drones"], summary["arrived"], summary["collisions"]) == (3, 3, 0)
        assert summary["formation"]["planner"] == "ddqn"
        assert "leader" not in tracks.read_text()
        flown.append(np.loadtxt(tracks, delimiter=",", skiprows=1, usecols=(0, 2, 3, 4)))
    assert flown[1] == pytest.approx(flown[0], abs=1e-4)


@pytest.mark.slow
def test_a_message_changes_the_shape_in_flight(tmp_path):
    from diagnostic_msgs.msg import DiagnosticArray
    from nav_msgs.msg import Odometry
    from std_msgs.msg import String

    scenario = tmp_path / "trio.yaml"
    scenario.write_text("formation: {start: [0, 0, 5], goal: [60, 0, 5], count: 3, spacing: 6}")
    flight = FlightOptions(str(scenario), lockstep=True, endless=True, stay=True)
    with among(processes(flight), tmp_path) as outsider:
        outsider.listen(DiagnosticArray, "/diagnostics")
        topics = [f"/f{k}/odom" for k in (1, 2, 3)]
        for topic in topics:
            outsider.listen(Odometry, topic, 1)
        ask, heard = outsider.node.create_publisher(String, "/leader/shape", 1), outsider.heard

        def refused():
            said = (status.message for array in heard["/diagnostics"] for status in array.status)
            return any("no shape is named 'blob'" in message for message in said)

        def in_column():
            places = [last.pose.pose.position for topic in topics for last in heard[topic][-1:]]
            flown = np.array(sorted((place.x, place.y) for place in places))
            return len(flown) == 3 and np.allclose(flown, [(54, 0), (60, 0), (66, 0)], atol=0.3)

        outsider.until(refused, lambda: ask.publish(String(data="blob")))
        ask.publish(String(data="Column"))
        outsider.until(in_column)

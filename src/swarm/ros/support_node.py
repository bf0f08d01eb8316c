"""A drone's light nodes, in one process to save memory: its fixed map, relay and recorder."""

import threading

from swarm.ros import host
from swarm.ros.map_node import MapNode
from swarm.ros.node import SwarmNode
from swarm.ros.recorder_node import AircraftRecorderNode
from swarm.ros.relay_node import RelayNode
from swarm.world.fleet import load_fleet


class SupportNode(SwarmNode):
    """Spins the recorder on a thread of its own, since a memory card can stall for seconds."""

    def __init__(self) -> None:
        super().__init__("support")
        self.fleet = fleet = load_fleet(self.parameter("fleet", "", "The fleet file."))
        self.aircraft = fleet.aircraft(self.parameter("drone", "", "Its name in the fleet file."))
        self._recording = threading.Thread(target=self._record, daemon=True)
        self._recording.start()

    def close(self) -> None:
        """Finish the bag."""
        self.done = True
        self._recording.join()

    def _record(self) -> None:
        if not self.fleet.recording.max_megabytes:
            return
        recorder = AircraftRecorderNode(self.fleet, self.aircraft.name)
        host.spin([recorder], lambda: self.done)
        recorder.close()
        recorder.destroy_node()


def _nodes() -> list[SwarmNode]:
    support = SupportNode()
    nodes: list[SwarmNode] = [support]
    if not support.aircraft.sensor:  # with one, the map is heavy work, and has its own process
        nodes.append(MapNode())
    if support.fleet.radio:
        nodes.append(RelayNode())
    return nodes


def main() -> None:
    """Run the nodes that the fleet file calls for."""
    host.run(_nodes)


if __name__ == "__main__":
    main()

"""A relay's state as named checks, for /diagnostics."""

from collections import Counter
from itertools import combinations

from swarm.messages.faults import Fault
from swarm.messages.protocol import NodeFaults
from swarm.messages.status import Level, Status
from swarm.radio.channels import GROUND
from swarm.radio.peers import Peer
from swarm.radio.station import Station

CLOCK_TOLERANCE = 0.5  # s; beyond this, the fleet's bags no longer line up
LINGER = 3.0  # s for which a refusal is shown


def namesakes(station: Station, now: float, silence: float) -> list[str]:
    """The names that two live drones share. A relay that has restarted is not two."""
    live = [peer for peer in station.peers() if now - peer.arrival < silence]
    names = {peer.name for peer in live if peer.name == station.name}
    if len({peer.name for peer in live}) < len(live):
        names |= {a.name for a, b in combinations(live, 2) if a.name == b.name and _overlap(a, b)}
    return sorted(names - {GROUND})


def _overlap(a: Peer, b: Peer) -> bool:
    return min(a.sent, b.sent) > max(a.first_arrival, b.first_arrival)


class RelayHealth:
    """Watches a station. `silence` is how long, in s, a working link may go without a packet."""

    def __init__(self, station: Station, silence: float) -> None:
        self._station, self._silence = station, silence
        self._counted: Counter[str] = Counter()
        self._refused: dict[str, float] = {}

    def checks(self, now: float, fault: str) -> list[Status]:
        """Every check; `fault` is the socket's, if it has one."""
        live = [peer for peer in self._station.peers() if now - peer.arrival < self._silence]
        clocks = [
            f"{peer.name} {peer.ros_offset:+.0f} s"
            for peer in live
            if abs(peer.ros_offset) > CLOCK_TOLERANCE + peer.round_trip / 2
        ]
        twins = namesakes(self._station, now, self._silence)
        return [
            self._link(live, now, fault),
            _listing("clock", Level.WARN, "clock offset", clocks),
            _listing("names", Level.ERROR, "duplicate name", twins),
            _listing("packets", Level.WARN, "refused", self._refusals(now)),
        ]

    def report(self, now: float) -> NodeFaults:
        """What the drone's pilot must know."""
        station, faults = self._station, {}
        if twins := namesakes(station, now, self._silence):
            faults[Fault.DUPLICATE_NAME] = f"two drones are {', '.join(twins)}"
        witnessed = tuple(station.witnessed(now, self._silence))
        return NodeFaults(node="relay", faults=faults, witnessed=witnessed)

    def _link(self, live: list[Peer], now: float, fault: str) -> Status:
        station, heard = self._station, {peer.name for peer in live}
        if station.name == GROUND and heard:
            return Status("link", Level.OK, f"hears {', '.join(sorted(heard))}")
        if station.name == GROUND or now - station.quorum.reached() > self._silence:
            cause = "no station is heard"
            if heard:
                cause = f"too few stations answer; hears {', '.join(sorted(heard))}"
            return Status("link", Level.ERROR, f"link lost: {fault or cause}")
        return _listing("link", Level.WARN, "not heard", list(station.quorum.voters - heard))

    def _refusals(self, now: float) -> list[str]:
        self._refused |= dict.fromkeys(self._station.refused - self._counted, now)
        self._counted = self._station.refused.copy()
        return [cause for cause, when in self._refused.items() if now - when < LINGER]


def _listing(name: str, level: int, trouble: str, items: list[str]) -> Status:
    if not items:
        return Status(name, Level.OK, "ok")
    return Status(name, level, f"{trouble}: {', '.join(sorted(set(items)))}")

"""What a station knows of each other one: that it is live, and how its clock runs."""

import math
from dataclasses import dataclass, field

from swarm.radio.packets import Reply

DRIFT = 2e-4  # s/s; how fast two computers' clocks may part


@dataclass
class Peer:
    """One run of another station's relay. Times are on our clock unless they say otherwise."""

    name: str
    first_arrival: float
    arrival: float = -math.inf
    """Of its newest packet."""
    their_time: float = -math.inf
    """Of its newest packet, by its own clock."""
    offset: float = math.nan
    """Its clock less ours, known once it has answered a packet of this session."""
    round_trip: float = math.inf
    """Of the exchange that gave `offset`, which is right to within half of it."""
    measured: float = 0.0
    ros_offset: float = 0.0
    """Its ROS time less ours."""
    roster: int = -1
    heard: bytes = b""
    """With `roster`, as in its newest packet."""
    hears_us: bool = False
    answered: float = -math.inf
    serials: dict[str, int] = field(default_factory=dict)
    """The last message taken from it on each topic."""

    @property
    def proven(self) -> bool:
        """Whether it is known to be live, and no recording."""
        return not math.isnan(self.offset)

    @property
    def sent(self) -> float:
        """When it sent its newest packet."""
        return self.our_time(self.their_time, self.arrival)

    def our_time(self, their_time: float, arrival: float) -> float:
        """When a packet was sent, which cannot be after it arrived."""
        return min(their_time - self.offset, arrival)

    def synchronize(self, reply: Reply, their_time: float, now: float, horizon: float) -> None:
        """Take the offset that an exchange gives, as NTP does, if it is the surest so far."""
        round_trip = now - reply.sent - reply.held
        best = self.round_trip + 2 * DRIFT * (now - self.measured)
        if round_trip <= min(best, horizon):
            self.offset = their_time + round_trip / 2 - now
            self.round_trip, self.measured = round_trip, now

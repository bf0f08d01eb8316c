"""The aircraft from outside the fleet that the page shows."""

from collections.abc import Iterable, Sequence

from swarm.ground.frame import STOPPED, Track
from swarm.messages.aircraft import decode_tracks, track_of
from swarm.messages.cdr import SECOND
from swarm.messages.motion import Motion
from swarm.rules.aircraft_table import AircraftTable
from swarm.world.other_aircraft import UNKNOWN_HEIGHT

REPORT_PERIOD = 2.0  # s; ADS-B and Remote ID report each second, and a report may be lost


class AircraftMarks:
    """Keeps tracks as the drones do: one that is no longer heard is flown on, and then dropped."""

    def __init__(self) -> None:
        self._table = AircraftTable()

    def hear(self, raw: bytes, stamp: int) -> None:
        """Take a message from /aircraft, which came at `stamp`."""
        self._table.hear(decode_tracks(raw, stamp, stamp / SECOND))

    def at(
        self, stamp: int, strangers: Iterable[Motion], drones: Sequence[Sequence[float]]
    ) -> list[Track]:
        """`strangers` are the unlisted names on /traffic, and `drones` the fleet's (x, y, z)."""
        self._table.hear(track_of(each, "drone", each.stamp / SECOND) for each in strangers)
        now, marks = stamp / SECOND, []
        for track in self._table.current(now, drones):
            marks.append(mark := Track(track.label, "aircraft"))
            mark.move(track.at(now), track.velocity)
            mark.stale = now - track.time > REPORT_PERIOD + STOPPED
            mark.z = mark.z if track.height_error < UNKNOWN_HEIGHT else None
        return marks

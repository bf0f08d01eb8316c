"""Selects one stream for each drone, such that all are in one frame and on one clock."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import numpy as np
import pymap3d

from swarm.analysis.dataset import Dataset, Stream, StreamType, Trait
from swarm.analysis.mapping import Mapped, Mapping
from swarm.analysis.naming import TRAFFIC, TRUTH, is_a_sortie
from swarm.analysis.transforms import LevelTransform, TransformTree
from swarm.common.errors import InputError
from swarm.common.words import listed, printable
from swarm.world.records import Array, Record

AT_ORIGIN = 1.0  # m; a track that begins this near (0, 0) may be in a frame of its own
SAME_SPOT = 0.5  # m; two aircraft cannot begin this near each other
SAME_START = 5.0  # s
FRAME_ERROR = 2.0  # m; by which local frames may disagree with GPS and still be one
CLOCK_ERROR = 0.25  # s; by which the drones' clocks may disagree with one another
CLOCK_JUMP = 86_400.0  # s; a clock that drifts this far from the recorder's has been set
OVERLAP = 2.0  # s; two files of one drone that share more than this do not continue each other

# Topics in an autopilot's own frame, whose origin is wherever it was switched on.
_AUTOPILOTS = re.compile(r"/mavros/(.*/)?(local_position/|global_position/local)|/fmu/|^/ap/")
_PX4 = (StreamType.PX4_LOCAL, StreamType.PX4_ODOMETRY, StreamType.PX4_GLOBAL)

_SHARE_HINT = (
    "Write a --mapping file with each drone's `offset`, or with `shared_frame: true` if they do "
    "share a frame. GPS positions of every drone would also do"
)
_DATUMS = {
    Trait.ELLIPSOID: "the ellipsoid",
    Trait.SEA_LEVEL: "sea level",
    Trait.ABOVE_TAKEOFF: "its take-off point",
}


@dataclass(frozen=True)
class Track:
    """A drone, and the streams that continue one another to make up its flight."""

    name: str
    streams: list[Stream]
    stats: Record
    """The STREAM_STATS record of the stream that begins first."""
    mapped: Mapped
    others: list[Stream]
    """The drone's streams that are not used."""
    link: LevelTransform | None = None
    """The place of its frame, according to the bag's transforms."""

    @property
    def stream(self) -> Stream:
        """The stream that begins first."""
        return self.streams[0]

    @property
    def offset(self) -> tuple[float, float, float]:
        """m; what is added to its positions."""
        return self.mapped.offset or (self.link or LevelTransform())[:3]

    @property
    def simulated(self) -> bool:
        """Whether it is the simulator's ground truth, which is exact and ends on landing."""
        return self.stream.label == TRUTH and bool(self.stream.body)


def select_tracks(
    drones: dict[str, list[Stream]], dataset: Dataset, mapping: Mapping, want_local: bool
) -> list[Track]:
    """Local positions where they are evidently in one frame, or else GPS positions.

    `want_local` says that there is a scenario, whose frame GPS positions cannot be put in unaided.
    """
    entries = {printable(name): entry for name, entry in mapping.drones.items()}
    local, fixes = (
        {
            name: _best(name, some, streams, dataset, entries.get(name) or Mapped())
            for name, streams in drones.items()
            if (some := [stream for stream in streams if stream.geodetic == geodetic])
        }
        for geodetic in (False, True)
    )
    joinable = not mapping.shared_frame and len(local) == len(drones)
    if joinable and (linked := _linked(list(local.values()), dataset.tree)):
        dataset.notes.append("the drones' frames were joined by the bag's transforms")
        return linked
    doubt = None
    if not mapping.shared_frame:
        doubt = _separate_frames(list(local.values()), checkable=len(fixes) == len(drones))
    if all(track.simulated for track in local.values()) and len(local) == len(drones):
        return list(local.values())
    if len(local) == len(drones) and not doubt:
        vouched = mapping.shared_frame or any(entry.offset for entry in entries.values())
        if vouched or len(fixes) < 2 or _agree(local, fixes):
            return list(local.values())
        doubt = "their local positions disagree with their GPS positions"
    if len(fixes) < len(drones) and (doubt or not mapping.origin):
        if doubt:
            hint = _SHARE_HINT + _copies_hint(drones)
            raise InputError(f"the drones are in separate local frames: {doubt}. {hint}")
        first, second = min(drones.keys() - fixes), min(drones.keys() - local)
        raise InputError(
            f"{first} has only local positions and {second} only GPS positions: give the local "
            "frame's `origin: [latitude, longitude, altitude]` in a --mapping file"
            + _copies_hint(drones)
        )
    if want_local and not mapping.origin:
        raise InputError(
            "GPS positions cannot be placed in the scenario: give its frame's "
            "`origin: [latitude, longitude, altitude]` in a --mapping file"
        )
    if doubt:
        dataset.notes.append(f"GPS positions were used, as the local frames differ: {doubt}")
    tracks = list((fixes if len(fixes) == len(drones) else fixes | local).values())
    _check_datums(tracks)
    return tracks


def _copies_hint(drones: dict[str, list[Stream]]) -> str:
    """The remedy where PX4's own topics may repeat other drones under other names."""
    own = [name for name, streams in drones.items() if all(s.kind in _PX4 for s in streams)]
    if not 0 < len(own) < len(drones):
        return ""
    return f". If PX4's topics repeat the other drones, put `ignore: [{listed(own, 40)}]` there"


def unusable_stamps(tracks: list[Track], dataset: Dataset) -> set[str]:
    """The bags whose header stamps are unusable, so that the times of recording are used."""
    bags: dict[str, list[int]] = defaultdict(list)
    for stream in (stream for track in tracks for stream in track.streams):
        if stream.in_a_bag and stream.label != TRUTH:
            bags[stream.source].append(dataset.streams[stream])
    distrusted = set()
    for source, numbers in bags.items():
        stats = dataset.stats[numbers]
        least, most = stats["least_lag"], stats["most_lag"]
        if ((stats["latest"] == stats["time"]) & (most > least)).any():
            cause = "its stamps do not advance"
        elif stats["setback"].max() > 10 * CLOCK_ERROR or (most - least).max() > CLOCK_JUMP:
            cause = "a drone's clock jumps"
        elif least.max() - most.min() > CLOCK_ERROR:
            cause = f"the drones' clocks differ by {least.max() - most.min():,.1f} s"
        else:
            continue
        distrusted.add(source)
        dataset.notes.append(f"{source}: {cause}, so the times of recording were used")
    return distrusted


def east_north(longitudes: Array, latitudes: Array, origin: tuple[float, ...]) -> Array:
    """Rows of east and of north, in m from an origin of latitude, longitude and altitude."""
    return np.array(pymap3d.geodetic2enu(latitudes, longitudes, origin[2], *origin)[:2])


def _best(
    name: str, streams: list[Stream], every: list[Stream], dataset: Dataset, mapped: Mapped
) -> Track:
    stats = dataset.stats_of

    def rank(stream: Stream) -> tuple[bool, bool, int, int, str]:
        too_short = stats(stream)["count"] < 2
        relayed = stream.kind == StreamType.TF  # which does not say whose frame it repeats
        own_frame = relayed or name in stream.frame or bool(_AUTOPILOTS.search(stream.label))
        return (
            too_short,
            own_frame,
            list(StreamType).index(stream.kind),
            -stats(stream)["count"],
            stream.label,
        )

    best = min(streams, key=lambda s: (s.label != TRUTH, s.label == TRAFFIC, rank(s)))
    same = [s for s in streams if (s.label, s.kind, s.frame) == (best.label, best.kind, best.frame)]
    if sorties := len({s.label for s in streams}) > 1 and all(map(is_a_sortie, streams)):
        same = list(streams)
    same.sort(key=lambda stream: stats(stream)["time"])
    for one, other in pairwise(same if sorties else ()):
        if stats(other)["since"] < stats(one)["until"] - OVERLAP:
            raise InputError(
                f"{one.source} and {other.source} cover one time, so they are not both {name}'s: "
                "give each aircraft a folder of its own, and leave copies out"
            )
    return Track(name, same, stats(same[0]), mapped, [s for s in every if s not in same])


def _linked(tracks: list[Track], tree: TransformTree) -> list[Track] | None:
    """The tracks with their frames' places, if static transforms join all those frames."""
    roots, links = zip(*(tree.root_of(track.stream.frame) for track in tracks), strict=True)
    if len(set(roots)) > 1 or len(set(links)) == 1 or any(t.mapped.offset for t in tracks):
        return None
    return [replace(track, link=link) for track, link in zip(tracks, links, strict=True)]


def _separate_frames(tracks: list[Track], checkable: bool) -> str | None:
    """The evidence, if there is any, that local positions are not in one frame.

    `checkable` says that GPS will show whether the autopilots' own frames coincide.
    """
    unplaced = [track for track in tracks if track.mapped.offset is None]
    own = [track for track in unplaced if track.name in track.stream.frame.split("/")[0]]
    own = [track for track in own if track.stream.frame not in ("map", "odom", "world", "earth")]
    if len({track.stream.frame for track in own}) > 1:
        return " and ".join(f"{track.name} is in '{track.stream.frame}'" for track in own[:2])
    central = [t for t in unplaced if np.hypot(t.stats["x"], t.stats["y"]) <= AT_ORIGIN]
    for one, other in combinations(central[:100], 2):
        apart = [one.stats[axis] - other.stats[axis] for axis in "xyz"]
        starts = [track.stats["time"] + track.stats["least_lag"] for track in (one, other)]
        together = abs(starts[0] - starts[1]) <= SAME_START
        if together and np.linalg.norm(np.nan_to_num(apart)) < SAME_SPOT:
            return f"{one.name} and {other.name} both begin at the origin"
    own = [
        track
        for track in unplaced
        if _AUTOPILOTS.search(track.stream.label) or Trait.OWN_FRAME in track.stream.traits
    ]
    if len(own) > 1 and not checkable:
        return f"{own[0].name} and {own[1].name} each have their autopilot's own"
    return None


def _agree(local: dict[str, Track], fixes: dict[str, Track]) -> bool:
    """Whether the local frames of the drones that also have a fix begin at one place."""
    here, there = (np.array([side[name].stats for name in fixes]) for side in (local, fixes))
    wait = there["time"] - here["time"]
    moved = [here[axis] + np.nan_to_num(here[f"v{axis}"]) * wait for axis in "xy"]
    origins = east_north(there["x"], there["y"], (there["y"][0], there["x"][0], 0.0)) - moved
    heights = np.nan_to_num(there["z"] - here["z"])
    return bool(np.ptp(origins, axis=1).max() <= FRAME_ERROR and np.ptp(heights) <= 2 * FRAME_ERROR)


def check_clocks(tracks: list[Track]) -> None:
    """Refuse files whose times count from their own starts, unless the user has related them."""
    unset = [track for track in tracks if "time_offset" not in track.mapped.model_fields_set]
    own = [track for track in unset if Trait.OWN_CLOCK in track.stream.traits]
    if own and len({track.stream.source for track in unset}) > 1:
        raise InputError(
            f"{own[0].stream.source} has no GPS time or date, so its clock cannot be matched with "
            "the other drones': give each such drone a `time_offset` in a --mapping file"
        )


def _check_datums(tracks: list[Track]) -> None:
    found = {
        f"above {datum}": track.name
        for track in tracks
        for trait, datum in _DATUMS.items()
        if trait in track.stream.traits and track.mapped.offset is None
    }
    if len(found) > 1:
        (datum, one), (other_datum, other), *_ = found.items()
        raise InputError(
            f"the altitude of {one} is {datum} and that of {other} {other_datum}, which may differ "
            "by tens of metres or more: give the drones of one kind an "
            "`offset: [0, 0, difference]` in a --mapping file"
        )

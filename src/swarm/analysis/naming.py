"""Works out which drone each stream belongs to."""

import math
import re
from collections import Counter, defaultdict
from itertools import combinations
from pathlib import Path

from swarm.analysis.bags import natural
from swarm.analysis.dataset import DEGREE, Stream, StreamType, Trait
from swarm.analysis.mapping import Mapping
from swarm.analysis.transforms import BODY, NUMBERED, TransformTree, owner
from swarm.common.errors import InputError
from swarm.common.words import listed, printable

TRUTH, TRAFFIC = "/truth", "/traffic"  # on which `child_frame_id` names the drone

# Where a drone is told to be, or where something else is.
_NOT_A_DRONE = re.compile(
    r"(?<![a-z])(goal|setpoint|target|cmd|command|reference|desired|waypoint|home|origin|"
    r"initialpose|rtk_?base|base_station)s?(?![a-z])"
)
# Parts of a topic's name that say how a position was found, not whose it is.
_PLUMBING = re.compile(
    r"(mavros|ap|fmu|dji_o?sdk(_ros)?|local_position|global_position|odom(etry)?|pose|fix|navsat|"
    r"gps|gnss|ublox|ground_?truth|sensors?|sensor_measurements|self_localization|localization|"
    r"estimation_manager|hw_api|ekf|vio|vins(_\w+)?|slam|camera|lidar|filtered|state)_?\d*"
)
_TRACKERS = ("vrpn_client_node", "vrpn_mocap", "vicon", "qualisys", "optitrack", "mocap", "model")
_AUTOPILOT = re.compile(r"/(mavros|fmu|ap|dji_o?sdk(_ros)?)/")
_STATUS = re.compile(r"/(battery|imu|odom|pose|state|status|gps)[^/]*$")
_GENERIC = ("", "base_link", "base_link_frd", "base_footprint", "body")
_SUFFIX = re.compile(r"(?<=\d)_(visual_slam|odom(etry)?|pose|fix|gps)$")
# Of these types, each gives way to those before it.
_TRACKED = (StreamType.NAMED, StreamType.TRANSFORM, StreamType.TF)

TWO_BODIES = 2.0  # m; two tracks that begin further apart in one frame are not of one aircraft
ONE_BODY = 0.1  # m; two that begin about this near are

Starts = dict[Stream, tuple[float, float]]
"""The x and y at which each stream begins."""
Spellings = dict[str | None, list[Stream]]
"""The streams that a mapping may mean by each text."""


def name_streams(starts: Starts, mapping: Mapping, tree: TransformTree) -> dict[str, list[Stream]]:
    """Each drone's streams. A stream that is no drone's is left out."""
    drones: dict[str, list[Stream]] = defaultdict(list)
    streams, ignored = list(starts), set(mapping.ignore)
    names = found_names(starts, tree, ignored)
    claimed: set[tuple[str, str | None]] = set()
    spelled = _by_spelling(streams, names) if mapping.drones else {}
    for name, entry in mapping.drones.items():
        if entry.source:
            drones[printable(name)] = found = _find(entry.source, name, spelled, names)
            claimed |= {(stream.source, names.get(stream)) for stream in found}
    mapped = set(drones)
    for stream, name in names.items():
        taken = name in mapped or (stream.source, name) in claimed
        if not taken and not {name, stream.label} & ignored:
            drones[name].append(stream)
    for name in {*map(printable, mapping.drones)} - drones.keys():
        raise InputError(
            f"mapping: no drone is named '{name}'; there are {listed(list(drones), 40)}"
        )
    return {name: drones[name] for name in sorted(drones, key=natural)}


def _by_spelling(streams: list[Stream], names: dict[Stream, str]) -> Spellings:
    spelled: Spellings = defaultdict(list)
    for stream in streams:
        file = Path(stream.source)
        for text in {stream.label, stream.label[1:], names.get(stream), str(file), file.name}:
            spelled[text].append(stream)
    return spelled


def _find(source: str, name: str, spelled: Spellings, names: dict[Stream, str]) -> list[Stream]:
    found = spelled.get(source, [])
    if len({names.get(stream) for stream in found}) > 1:
        found = [stream for stream in found if names.get(stream) == name]
    if not found and not (found := _logs_under(source, list(names))):
        labels = listed(sorted({stream.label for some in spelled.values() for stream in some}), 40)
        raise InputError(f"mapping: {name}: '{source}' is not one drone's stream; see {labels}")
    return found


def is_a_sortie(stream: Stream) -> bool:
    """Whether it is one aircraft's file, in GPS time and place, which another may continue."""
    own = stream.kind in (StreamType.LOG, StreamType.EXPORT)
    own = own and is_named_after_file(stream.label, stream)
    relayed = Path(stream.source).suffix.lower() == ".tlog"
    return own and not relayed and stream.geodetic and Trait.OWN_CLOCK not in stream.traits


def _logs_under(folder: str, streams: list[Stream]) -> list[Stream]:
    """The sorties under the folder of that path or name."""
    path = Path(folder).resolve()
    return [
        stream
        for stream in filter(is_a_sortie, streams)
        if any(up == path or up.name == folder for up in Path(stream.source).resolve().parents)
    ]


def _names(starts: Starts) -> dict[Stream, str]:
    streams = list(starts)
    names = {stream: stream.label for stream in streams if not stream.in_a_bag}
    names |= {stream: stream.body for stream in streams if stream.kind == StreamType.NAMED}
    topics = [
        s
        for s in streams
        if s not in names and s.kind != StreamType.TF and not _is_a_setpoint(s.label)
    ]
    spaces = {stream: _namespace(stream.label) for stream in topics}
    known = set(spaces.values())
    for stream, space in spaces.items():  # /uav1/mapper/odom is uav1's if /uav1/odom exists
        spaces[stream] = next(
            (space[:n] for n in range(1, len(space)) if space[:n] in known), space
        )
    tails = Counter(space[-1] for space in set(spaces.values()) if space)
    bodies = Counter(
        label for label, _ in {(s.label, s.body) for s in topics if s.body not in _GENERIC}
    )
    for stream, space in spaces.items():
        shared = stream.label in (TRUTH, TRAFFIC) or bodies[stream.label] > 1
        if shared and stream.body not in _GENERIC:
            names[stream] = stream.body.removesuffix("/base_link")
        elif space:
            names[stream] = space[-1] if tails[space[-1]] == 1 else "/".join(space)
        else:
            names[stream] = printable(Path(stream.source).name.split(".")[0])
    for source in {stream.source for stream in topics}:
        own = [stream for stream in topics if stream.source == source]
        if len({names[stream] for stream in own}) == 1:
            names |= _by_word({stream: starts[stream] for stream in own})
    return names | _told_apart(names)


def found_names(starts: Starts, tree: TransformTree, ignored: set[str]) -> dict[Stream, str]:
    """Names for the streams that are drones'.

    Beside other topics, motion capture and /tf mostly repeat them under other names, or follow
    markers. So there a body is a further drone only if it is named like one, and begins where no
    other does.
    """
    names = _names({s: start for s, start in starts.items() if s.kind not in _TRACKED})
    captured = _captured(starts)
    for kind in _TRACKED:
        bodies = _on_tf(starts, tree) if kind == StreamType.TF else captured
        alone = all({name, stream.label} & ignored for stream, name in names.items())
        known, taken = set(names.values()), {_cell(starts[stream]) for stream in names}
        names |= {
            stream: name
            for stream, name in bodies.items()
            if stream.kind == kind
            if alone
            or name in known
            or (NUMBERED.fullmatch(name) and not taken & _cells_round(starts[stream]))
        }
    return names


def _captured(starts: Starts) -> dict[Stream, str]:
    """Names for motion capture's bodies. What is placed on a body, as a camera is, is a part."""
    if not any(stream.kind in (StreamType.NAMED, StreamType.TRANSFORM) for stream in starts):
        return {}
    return {
        stream: name for stream, name in _names(starts).items() if not BODY.search(stream.frame)
    }


def _on_tf(starts: Starts, tree: TransformTree) -> dict[Stream, str]:
    """Names for the frames that are vehicles."""
    return {
        stream: owner(stream.body)
        or "/".join(_namespace(stream.label.partition(":")[0]))
        or printable(Path(stream.source).name.split(".")[0])
        for stream in starts
        if stream.kind == StreamType.TF
        and tree.is_a_vehicle(stream.body)
        and not _is_a_setpoint(stream.body)
    }


def _cell(place: tuple[float, float]) -> tuple[int, int]:
    return round(place[0] / ONE_BODY), round(place[1] / ONE_BODY)


def _cells_round(place: tuple[float, float]) -> set[tuple[int, int]]:
    x, y = _cell(place)
    return {(x + i, y + j) for i in (-1, 0, 1) for j in (-1, 0, 1)}


def _by_word(starts: Starts) -> dict[Stream, str]:
    """Names for drones that no namespace tells apart, as on /odom/alpha and /odom/bravo.

    Their topics differ in one word, which is a drone's number or else comes with another start.
    """
    alike: dict[tuple[object, ...], dict[str, Stream]] = defaultdict(dict)
    for stream in starts:
        words = _words(stream.label)
        for at, word in enumerate(words):
            if word[-1:].isdigit() or not _PLUMBING.fullmatch(word):
                alike[stream.kind, tuple(words[:at]), tuple(words[at + 1 :])][word] = stream

    def apart(one: Stream, other: Stream) -> bool:
        gap = math.dist(starts[one], starts[other]) * (DEGREE if one.geodetic else 1)
        return gap > TWO_BODIES and (one.geodetic or one.frame == other.frame)

    drones = {
        word
        for group in alike.values()
        if sum(bool(NUMBERED.fullmatch(word)) for word in group) > 1
        or any(apart(*pair) for pair in combinations(list(group.values())[:100], 2))
        for word in group
    }
    return {s: word for s in starts for word in _words(s.label) if word in drones}


def _words(topic: str) -> list[str]:
    return re.findall(r"[^/_]+(?:_\d+(?![^/_]))?", topic)


def _told_apart(names: dict[Stream, str]) -> dict[Stream, str]:
    """Longer names for drones that are named after files of one name in different folders."""
    folders = {
        stream: Path(stream.source).absolute().parent
        for stream, name in names.items()
        if is_named_after_file(name, stream)
    }
    uses = Counter(name for name, _ in {(names[s], folder) for s, folder in folders.items()})
    return {
        stream: f"{printable(folder.name)}/{names[stream]}"
        for stream, folder in folders.items()
        if uses[names[stream]] > 1
    }


def is_named_after_file(name: str, stream: Stream) -> bool:
    """Whether nothing but the file that a stream is in gives it `name`."""
    file = Path(stream.source)
    own = name.rpartition("/")[2] in (file.stem, file.name.split(".")[0])
    return own and stream.kind != StreamType.TABLE and name not in stream.label.split("/")[1:]


def is_a_free_body(stream: Stream, tree: TransformTree) -> bool:
    """Whether motion capture or /tf follows a body that is no setpoint and no part of another."""
    if stream.kind == StreamType.TF:
        return tree.is_a_vehicle(stream.body) and not _is_a_setpoint(stream.body)
    part = BODY.search(stream.frame) or _is_a_setpoint(stream.label)
    return stream.kind in _TRACKED and not part


def look_alike(one: Stream, other: Stream) -> bool:
    """Whether two topics differ only in a word that may be a name, as /odom/red and /odom/tan."""
    ours, theirs = _words(one.label), _words(other.label)
    differ = [word for pair in zip(ours, theirs, strict=False) if len({*pair}) > 1 for word in pair]
    alike = (one.source, one.kind, one.frame) == (other.source, other.kind, other.frame)
    named = len(differ) == 2 and not any(map(_PLUMBING.fullmatch, differ))
    return alike and named and len(ours) == len(theirs)


def vehicle_topics(topics: list[str], used: list[str]) -> set[str]:
    """The topics that some vehicle sends, whatever their type. `used` are drones' topics."""
    sent = [t for t in topics if _namespace(t) and not (_is_a_setpoint(t) or "/fmu/in/" in t)]
    drones = {_namespace(topic) for topic in used}
    tails = {topic: topic.split(_namespace(topic)[-1], 1)[-1] for topic in sent}
    usual = {tails[t] for t in sent if _namespace(t) in drones and _STATUS.search(tails[t])}
    return {
        topic
        for topic in sent
        if NUMBERED.fullmatch(_namespace(topic)[-1])
        or _AUTOPILOT.match(tails[topic])
        or tails[topic] in usual
    }


def _is_a_setpoint(topic: str) -> bool:
    """Whether a topic holds goals or the like. A drone may itself be called `target`."""
    first, *rest = topic.lower().strip("/").split("/")
    return bool(_NOT_A_DRONE.search("/".join(rest) or first))


def _namespace(topic: str) -> tuple[str, ...]:
    *folders, last = topic.strip("/").split("/")
    if not folders and _SUFFIX.search(last):
        folders = [last]
    if len(folders) > 1 and folders[0] in _TRACKERS:
        del folders[0]
    space: list[str] = []
    for folder in folders:
        if _PLUMBING.fullmatch(folder):
            break
        space.append(_SUFFIX.sub("", folder))
        if NUMBERED.fullmatch(space[-1]):
            break
    return tuple(space)

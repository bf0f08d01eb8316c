"""Accounts for every file, topic, system id and name that the input holds.

Each is used, or is known to be no further aircraft, or gets a line that makes the verdict
INCOMPLETE. `coverage` then checks that each track spans the time in which its drone may have flown.
"""

from dataclasses import replace
from itertools import permutations
from pathlib import Path

from swarm.analysis import naming
from swarm.analysis.bags import natural
from swarm.analysis.dataset import Dataset, Stream, StreamType
from swarm.analysis.duplicates import SAME_PLACE, StreamComparison
from swarm.analysis.mapping import Mapping
from swarm.analysis.tracks import OVERLAP, Track
from swarm.common.words import listed

_NOWHERE = (1e9, 1e9)  # the start of a stream that holds no position
_REMEDY = "name it with --map NAME=SOURCE, or list it under `ignore` in a --mapping file"


class Accounting:
    """Compares what the input shows any sign of with the `tracks` that were taken from it.

    `contact` is the distance at which two drones touch.
    """

    def __init__(
        self, dataset: Dataset, mapping: Mapping, tracks: list[Track], contact: float
    ) -> None:
        self._dataset, self._mapping, self._ignored = dataset, mapping, set(mapping.ignore)
        self.tracks = tracks
        """Those that were given, less any that repeats another."""
        self._silent = self._silent_streams()
        starts = dataset.starts() | dict.fromkeys(self._silent, _NOWHERE)
        self._names = naming.found_names(starts, dataset.tree, self._ignored)
        suspects, pairs = self._suspects(), self._possible_duplicates()
        compared = tracks if suspects else [track for pair in pairs for track in pair]
        shifts = dict.fromkeys(suspects, (0.0, 0.0, 0.0, 0.0)) | {
            stream: (*track.offset, track.mapped.time_offset)
            for track in compared
            for stream in track.streams + track.others
        }
        self._comparison = StreamComparison(dataset, shifts, contact)
        missing = self._merge(pairs)
        self.lines = [
            *dataset.lost,
            *missing,
            *self._without_positions(),
            *self._unexplained(suspects),
            *self._changed_frames(),
        ]
        """What may have flown unseen."""
        self.lines += self._unused_files()
        self._note_unused()

    def _silent_streams(self) -> dict[Stream, str]:
        """The streams and topics that show an aircraft but give no position, with the cause."""
        dataset = self._dataset
        silent = {
            stream: dataset.causes.get(stream, f"{stream.label} holds no valid position")
            for stream in dataset.streams.keys() - dataset.starts().keys()
        }
        read = {(stream.source, stream.label) for stream in dataset.streams}
        used = [stream.label for track in self.tracks for stream in track.streams]
        for source, topics in dataset.topics.items():
            signs = naming.vehicle_topics(list(topics), used)
            for topic, kind in topics.items():
                stream = Stream(source, topic, StreamType.POSE)
                if (source, topic) in read:
                    continue
                if (source, topic) in dataset.pose_topics:
                    silent[stream] = f"{topic} has no readable message"
                elif topic in signs:
                    silent[stream] = f"{topic} is a {kind}, which is not read for positions"
        return dict(sorted(silent.items(), key=lambda item: (item[0].source, item[0].label)))

    def _is_ignored(self, stream: Stream) -> bool:
        return bool({stream.label, stream.body, self._names.get(stream)} & self._ignored)

    def _known_names(self) -> set[str | None]:
        own = {self._names.get(s) for track in self.tracks for s in track.streams + track.others}
        return (own | {track.name for track in self.tracks}) - {None}

    def _suspects(self) -> list[Stream]:
        """The unused streams that are further aircraft, unless they repeat one that is used."""
        dataset = self._dataset
        own = {stream for track in self.tracks for stream in track.streams + track.others}
        bodies = {stream.body for stream in own}
        suspects = [
            stream
            for stream in dataset.starts()
            if stream not in self._names and stream not in own and stream.body not in bodies
            if naming.is_a_free_body(stream, dataset.tree)
            and dataset.stats_of(stream)["reach"] > SAME_PLACE
        ]
        for track in self.tracks:
            if len(self.tracks) == 1 or naming.is_named_after_file(track.name, track.stream):
                suspects += [s for s in track.others if naming.look_alike(s, track.stream)]
        return [stream for stream in suspects if not self._is_ignored(stream)]

    def _possible_duplicates(self) -> list[tuple[Track, Track]]:
        """Pairs of a track that only its file names, and one from another kind of source."""
        unnamed = [t for t in self.tracks if naming.is_named_after_file(t.name, t.stream)]
        kinds = {
            track.name: Path(track.stream.source).suffix.lower()
            if not track.stream.in_a_bag
            else ""
            for track in unnamed
        }
        if len(kinds) == len(self.tracks) and len(set(kinds.values())) == 1:
            return []
        unnamed.sort(key=lambda track: track.stats["count"])
        onboard = (".ulg", ".bin")  # no aircraft writes both
        return [
            (copy, track)
            for copy in unnamed[:100]
            for track in self.tracks[:100]
            if copy.name not in self._mapping.drones and kinds[copy.name] != kinds.get(track.name)
            if not (kinds[copy.name] in onboard and kinds.get(track.name) in onboard)
        ]

    def _merge(self, pairs: list[tuple[Track, Track]]) -> list[str]:
        """Returns a line for each copy that shows a flight which its drone's own logs lack."""
        tracks, missing = {track.name: track for track in self.tracks}, []
        for copy, track in pairs:
            alike = self._comparison.same_aircraft(copy.stream, *track.streams)
            if alike and {copy.name, track.name} <= tracks.keys():
                others = tracks[track.name].others + copy.streams + tracks.pop(copy.name).others
                tracks[track.name] = replace(track, others=others)
                self._dataset.notes.append(
                    f"{_place(copy.stream)} stays with {track.name} throughout, "
                    "so it was taken for the same aircraft"
                )
                if track.streams[1:] and self._comparison.flies_between(
                    copy.stream, *track.streams
                ):
                    missing.append(
                        f"{_place(copy.stream)} shows {track.name} in the air between two of its "
                        "logs: add the one that is missing"
                    )
        self.tracks = list(tracks.values())
        return missing

    def _without_positions(self) -> list[str]:
        history, known = self._dataset.history, self._known_names()
        if all(track.simulated for track in self.tracks) and self.tracks:
            return []  # the scenario lists the drones
        causes = {
            name: "/fleet says that it flew; add its own bag"
            for name in history.fleet
            if history.airborne_spans(name) and name not in self._ignored
        }
        for stream, cause in self._silent.items():
            name = self._names.get(stream)
            if stream in self._dataset.streams:
                free = naming.is_a_free_body(stream, self._dataset.tree)
                name = name or (stream.body if free else None)
            elif name and naming.is_named_after_file(name, stream):
                continue  # an idle topic that names nobody
            if name and name not in history.fleet and not self._is_ignored(stream):
                causes.setdefault(name, cause)
        return [
            f"{name} was never observed: {causes[name]}" for name in causes if name not in known
        ]

    def _unexplained(self, suspects: list[Stream]) -> list[str]:
        own = [s for track in self.tracks for s in track.streams + track.others]
        own = [stream for stream in own if stream not in suspects]
        return [
            f"{_place(stream)} moves apart from every drone, and may be another: {_REMEDY}"
            for stream in suspects
            if not any(self._comparison.same_aircraft(stream, other) for other in own)
        ] + [
            f"{one.source} and {other.source} both give {track.name}, in different places at one "
            "time: name each with --map NAME=FILE"
            for track in self.tracks
            for one, other in self._overlapping(track)[:1]
        ]

    def _overlapping(self, track: Track) -> list[tuple[Stream, Stream]]:
        """The pairs of a track's files that cover one time and disagree."""
        spans = {
            s: self._dataset.stats_of(s)[["since", "until"]].item() for s in track.streams[:50]
        }
        pairs = [
            (one, other)
            for one, other in permutations(spans, 2)
            if spans[one][0] <= spans[other][0] < min(spans[one][1], spans[other][1]) - OVERLAP
        ]
        shifts = {stream: (0.0, 0.0, 0.0, 0.0) for pair in pairs for stream in pair}
        comparison = StreamComparison(self._dataset, shifts, float("inf"))
        return [pair for pair in pairs if not comparison.same_aircraft(*pair)]

    def _changed_frames(self) -> list[str]:
        return [
            f"{track.name} changes frames on {track.stream.label}: "
            f"only '{track.stream.frame}' was used, not '{min(frames)}'"
            for track in self.tracks
            if (
                frames := {s.frame for s in track.others if s.label == track.stream.label}
                - {track.stream.frame}
            )
        ]

    def _unused_files(self) -> list[str]:
        """The bags that show nothing of any drone that is accounted for."""
        dataset, known = self._dataset, self._known_names() | self._ignored
        known |= dataset.history.fleet.keys()
        named = {stream.source for stream in dataset.streams if stream in self._names}
        return [
            f"{source} has no topic of positions, so its aircraft, if any, was never observed: "
            "leave it out, or list it under `ignore` in a --mapping file"
            for source, topics in dataset.topics.items()
            if source not in named | {s.source for track in self.tracks for s in track.streams}
            if self.tracks and not known & {word for topic in topics for word in topic.split("/")}
        ]

    def _note_unused(self) -> None:
        dataset = self._dataset
        unused = {
            stream.label
            for stream in dataset.streams
            if stream.kind != StreamType.TF or dataset.tree.is_a_vehicle(stream.body)
        } - {stream.label for track in self.tracks for stream in track.streams}
        if unused and not any(track.simulated for track in self.tracks):
            dataset.notes.append(f"not used: {listed(sorted(unused, key=natural))}")


def _place(stream: Stream) -> str:
    return stream.label if stream.in_a_bag else stream.source

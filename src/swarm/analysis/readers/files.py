"""Finds the bags, logs and tables in the folders that the user names."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from swarm.analysis.bags import Bag, is_bag_file, natural
from swarm.analysis.readers.logs import log_format
from swarm.common.errors import InputError

# Settings, plans, pictures, documents and programs, which hold no track.
NO_TRACKS = re.compile(
    r"(?i).*\.(ya?ml|toml|ini|params?|parm|plan|waypoints|rviz|launch|md|rst|pdf|docx?|html?|"
    r"png|jpe?g|gif|svg|mp4|mov|avi|mkv|py|sh|m|ipynb|onnx|db3-(wal|shm|journal))|thumbs\.db"
    # What PX4 and ArduPilot keep on a card beside the logs: missions, parameters and terrain.
    r"|dataman|.*\.bson|mtd_(params|caldata|waypoints)|strg\d+\.bak|[ns]\d\d[ew]\d{3}\.dat"
)
# Copies that a ground station or Airdata writes beside a file of the same name.
COPIES = (".rlog", ".kml", ".kmz", ".gpx", ".mat")

# `ulog2csv` writes a file for each topic of a log. The first of these that it has is read.
_ULOG_TOPICS = ("vehicle_gps_position", "sensor_gps", "vehicle_global_position")
ULOG_EXPORT = re.compile(rf"(.+)_({'|'.join(_ULOG_TOPICS)}|vehicle_local_position)_0\.csv")
_STORAGE = (".mcap", ".db3", ".zstd")


def sources(paths: list[Path], ignore: Sequence[str] = ()) -> list[Path]:
    """The bags, logs and tables that `paths` name. A folder stands for all that is under it."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if not (inside := list(_walk(path, set())) if path.is_dir() else [path]):
            raise InputError(f"{path}: holds no bag, autopilot log or CSV file")
        found |= {
            source.resolve(): source
            for source in inside
            if not any(source.as_posix() == text or _matches(source, text) for text in ignore)
        }
    return list(found.values())


def files_of(paths: list[Path]) -> list[Path]:
    """Every file that is, or belongs to, one of the sources."""
    bags = [path.parent if path.name == "metadata.yaml" else path for path in sources(paths)]
    return [file for path in bags for file in (path.iterdir() if path.is_dir() else [path])]


def _matches(source: Path, pattern: str) -> bool:
    return bool(Path(pattern).parts) and source.match(pattern)


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    if folder.resolve() in visited:
        return
    visited.add(folder.resolve())
    entries = [path for path in folder.iterdir() if not path.name.startswith((".", "~$", "__"))]
    storage = [path for path in entries if path.suffix in _STORAGE]
    parts = len(storage) == 1 or all(path.name.startswith(folder.name) for path in storage)
    if (folder / "metadata.yaml").exists() or (storage and parts):
        yield folder
        entries = list(set(entries) - {*(Bag(folder).files if storage else ())})
    stems = {path.name.partition(".")[0] for path in entries if path.suffix.lower() not in COPIES}
    exports = _ulog_exports(entries)
    for path in sorted(entries, key=lambda path: natural(path.name)):
        copy = path.suffix.lower() in COPIES and path.name.partition(".")[0] in stems
        if path.is_dir():
            yield from _walk(path, visited)
        elif path.name == "metadata.yaml" or copy or path in exports:
            continue
        elif not path.is_file():  # a pipe is passed over, but a broken link is reported
            yield from [] if path.exists() else [path]
        elif not (NO_TRACKS.fullmatch(path.name) or _is_prose(path)) or _is_a_recording(path):
            yield path


def _ulog_exports(entries: list[Path]) -> set[Path]:
    """The files of `ulog2csv` other than the one that is read for each log."""
    order = (*_ULOG_TOPICS, "vehicle_local_position")
    hits = [hit for path in entries if (hit := ULOG_EXPORT.fullmatch(path.name))]
    best = {hit[1]: hit[0] for hit in sorted(hits, key=lambda hit: -order.index(hit[2]))}
    others = re.compile(rf"({'|'.join(map(re.escape, best))})_\w+_\d+\.csv")
    unread = [path for path in entries if path.name not in best.values()]
    return {path for path in unread if best and others.fullmatch(path.name)}


def _is_a_recording(path: Path) -> bool:
    return bool(log_format(path)) or is_bag_file(path)


def _is_prose(path: Path) -> bool:
    """Whether a file is a short note in words, such as a README."""
    if path.suffix.lower() not in ("", ".txt") or not 0 < path.stat().st_size < 100_000:
        return False
    text = path.read_bytes()
    numeric = [len(re.findall(rb"[\d.:-]*\d", line)) >= 3 for line in text.splitlines()]
    return b"\0" not in text and 3 * sum(numeric) < len(numeric)

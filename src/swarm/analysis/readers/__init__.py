"""Reads any kind of input into a `Dataset`."""

from pathlib import Path

from swarm.analysis.bags import Bag, is_bag_file, natural
from swarm.analysis.dataset import Dataset
from swarm.analysis.readers.bag import read_bag
from swarm.analysis.readers.logs import LOG_READERS, read_log
from swarm.analysis.readers.table import read_table
from swarm.common.errors import InputError


def sources(paths: list[Path]) -> list[Path]:
    """The bags, logs and tables that `paths` name; a folder that is no bag stands for its own."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        inside = [path]
        if path.is_dir() and not _is_bag_folder(path):
            inside = sorted(filter(_is_source, path.iterdir()), key=lambda at: natural(at.name))
        if not inside:
            raise InputError(f"{path}: holds no bag, autopilot log or CSV file")
        found |= {source.resolve(): source for source in inside}
    return list(found.values())


def files_of(paths: list[Path]) -> list[Path]:
    """Every file that is, or belongs to, one of the sources."""
    bags = [path.parent if path.name == "metadata.yaml" else path for path in sources(paths)]
    return [file for path in bags for file in (path.iterdir() if path.is_dir() else [path])]


def read(path: Path, dataset: Dataset) -> None:
    """Add the streams of one source."""
    if path.suffix.lower() in LOG_READERS:
        read_log(path, dataset)
    elif path.is_dir() or (path.is_file() and is_bag_file(path)):
        read_bag(Bag(path), dataset)
    else:
        read_table(path, dataset)


def _is_bag_folder(path: Path) -> bool:
    return path.is_dir() and any(at.suffix in (".mcap", ".db3", ".zstd") for at in path.iterdir())


def _is_source(path: Path) -> bool:
    known = path.suffix.lower() in (".csv", ".bag", ".active", *LOG_READERS)
    return not path.name.startswith(".") and (known or _is_bag_folder(path))

"""Keeps one drone's bags within their share of the disk."""

import re
import shutil
import tempfile
import time
from pathlib import Path

PARTS = 10  # a bag ends once it fills this part of the cap, so that old ones can go one by one

_BAG = re.compile(r"flight(\d{6,})-\d{8}T\d{6}Z")


def unwritable(folder: Path) -> str:
    """Why no bag can be written in a folder, which is made if need be; empty if one can."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(bytes(4096))
    except OSError as error:
        return f"{folder}: {error.strerror}"
    return ""


def next_bag(folder: Path, cap: float) -> Path:
    """Where the next bag goes. The oldest are deleted until it fits within `cap` bytes.

    Age is told by a serial number, since a board's clock may be anywhere. A bag that has been
    renamed is neither counted nor deleted.
    """
    folder.mkdir(parents=True, exist_ok=True)
    matches = ((_BAG.fullmatch(path.name), path) for path in folder.iterdir())
    bags = sorted((int(match[1]), path) for match, path in matches if match and path.is_dir())
    sizes = [sum(file.stat().st_size for file in path.iterdir()) for _, path in bags]
    used = sum(sizes)
    for (_, path), size in zip(bags, sizes, strict=True):
        if used + cap / PARTS <= cap:
            break
        shutil.rmtree(path)
        used -= size
    serial = bags[-1][0] + 1 if bags else 1
    return folder / f"flight{serial:06}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}"

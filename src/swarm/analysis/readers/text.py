"""Reads the lines of a text file, and splits them into cells."""

import csv
import io
import json
from collections.abc import Generator, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from swarm.common.errors import InputError

MAX_LINE = 250_000  # characters

_SNIFFER = csv.Sniffer()
_SNIFFER.preferred = list("\t;|, ")


def text_lines(path: Path) -> Generator[str, None, None]:
    """The lines of a file in UTF-8 or UTF-16."""
    with path.open("rb") as raw:
        text = io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)), "replace", newline="")
        for number, line in enumerate(iter(partial(text.readline, MAX_LINE + 1), ""), 1):
            if len(line) > MAX_LINE:
                limit = f"the limit of {MAX_LINE:,} characters"
                raise InputError(f"{path}:{number}: longer than {limit}")
            yield line


def delimiter_of(line: str) -> str:
    """What separates the cells of a line. Raises `csv.Error` if nothing does."""
    return _SNIFFER.sniff(line.strip()[:1000], "".join(_SNIFFER.preferred)).delimiter


def split_lines(lines: Iterator[str]) -> Iterator[list[str]]:
    """The cells of each line, all separated as those of the first are."""
    first = next(lines, ",")
    return csv.reader(chain([first], lines), delimiter=delimiter_of(first), skipinitialspace=True)

"""Reads a tracks file as a program, a spreadsheet or a person saved it."""

import csv
import io
import json
import unicodedata
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from swarm.analysis.readers.cells import CellError, Numbers
from swarm.analysis.readers.header import MAX_LINE, Header, find_header
from swarm.analysis.recording import Kind, Recording, Stream
from swarm.analysis.spool import blank
from swarm.common.errors import InputError
from swarm.common.words import printable
from swarm.report.tracks import name_in
from swarm.world.records import Array

STRAY = 0.1  # of a drone's rows; as few under a like name may be a slip of the pen

_ROWS = 1 << 9  # parsed at a time; few enough that the garbage collector seldom sees them
_FIELDS = {"t": "time", "lon": "x", "lat": "y"}


def read_table(path: Path, recording: Recording) -> None:
    """Add a stream for each drone of a CSV file."""
    with path.open("rb") as raw:
        encoding = json.detect_encoding(raw.peek(4))  # UTF-8, or UTF-16 as spreadsheets save it
        text = io.TextIOWrapper(raw, encoding, errors="replace", newline="")
        try:
            header = find_header(text, str(path))
            table = _Table(str(path), header, recording)
            lines = _lines(text, str(path), header.line + 1)
            reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True)
            line = header.line
            while rows := list(islice(reader, _ROWS)):
                table.add(rows, line + 1)
                line = header.line + reader.line_num
            table.finish()
        except csv.Error as error:
            raise InputError(f"{path}: not readable as CSV: {error}") from None


def _lines(text: TextIO, source: str, first: int) -> Iterator[str]:
    for number, line in enumerate(iter(partial(text.readline, MAX_LINE + 1), ""), first):
        if len(line) > MAX_LINE:
            raise InputError(f"{source}:{number}: longer than the limit of {MAX_LINE:,} characters")
        yield line


class _Table:
    def __init__(self, source: str, header: Header, recording: Recording) -> None:
        self._source, self._header, self._recording = source, header, recording
        self._numbers = Numbers(header.delimiter)
        self._streams: dict[str, int] = {}
        self._least = 1 + max(header.columns[key].index for key in header.required)

    def add(self, rows: list[list[str]], first_line: int) -> None:
        lines: Sequence[int] = range(first_line, first_line + len(rows))
        try:
            if set(map(len, rows)) == {len(self._header.cells)}:
                try:
                    return self._recording.add(self._samples(rows))
                except CellError:
                    pass  # perhaps only a blank row or a second header
            kept = [index for index, row in enumerate(rows) if self._is_data(row)]
            lines = [lines[index] for index in kept]
            if kept:
                padded = [self._padded(rows[index], at) for at, index in enumerate(kept)]
                self._recording.add(self._samples(padded))
        except CellError as error:
            raise InputError(f"{self._source}:{lines[error.row]}: {error}") from None

    def finish(self) -> None:
        if not self._streams:
            raise InputError(f"{self._source}: has a header but no rows")
        if doubt := self._numbers.doubt():
            raise InputError(f"{self._source}: {doubt}")
        rows = {cell: self._recording.tallies["count"][at] for cell, at in self._streams.items()}
        commonest: dict[str, str] = {}
        for cell in sorted(rows, key=lambda cell: -rows[cell]):
            like = commonest.setdefault(cell.casefold().strip(" ."), cell)
            if rows[cell] < STRAY * rows[like] or rows[cell] == 1 < rows[like]:
                raise InputError(f"{self._source}: is {cell!r} the drone {like!r}? Rename one")

    def _is_data(self, row: list[str]) -> bool:
        cells = [cell.strip() for cell in row]
        remark = any(cells) and cells[0].startswith("#") and sum(map(bool, cells)) < self._least
        return any(cells) and not remark and cells != self._header.cells

    def _padded(self, row: list[str], at: int) -> list[str]:
        width = len(self._header.cells)
        if len(row) < self._least or "".join(row[width:]).strip():
            hint = "; are decimal commas unquoted?" if len(row) > width else ""
            raise CellError(at, f"{len(row)} cells under a header of {width}{hint}")
        return row[:width] + [""] * (width - len(row))

    def _samples(self, rows: list[list[str]]) -> Array:
        cells, samples = list(zip(*rows, strict=True)), blank(len(rows))
        for key, column in self._header.columns.items():
            if key != "drone":
                samples[_FIELDS.get(key, key)] = self._numbers.read(
                    key, column, cells[column.index]
                )
        samples["received"] = samples["time"]
        names = cells[self._header.columns["drone"].index]
        for cell in [name for name in dict.fromkeys(names) if name not in self._streams]:
            if not cell.strip():
                raise CellError(names.index(cell), "drone: the name is blank")
            name = printable(name_in(unicodedata.normalize("NFKC", cell).strip()))
            stream = Stream(self._source, name, Kind.TABLE, "lat" in self._header.columns)
            self._streams[cell] = self._recording.number(stream)
        samples["stream"] = np.fromiter(map(self._streams.__getitem__, names), np.int64, len(names))
        return samples

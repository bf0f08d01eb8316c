"""Reads a tracks file: a CSV file with a row for each drone at each time."""

import csv
import io
import json
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from swarm.analysis.dataset import MAX_DISTANCE, Dataset, Stream, StreamType
from swarm.analysis.readers.cells import CellError, CellParser
from swarm.analysis.readers.columns import Column, find_columns, required
from swarm.analysis.sample_store import blank
from swarm.common.errors import InputError
from swarm.common.words import printable
from swarm.report.tracks import name_in
from swarm.world.records import Array

TITLE_LINES = 50  # may come before the header
MAX_LINE = 250_000  # characters
TYPO = 0.1  # of a drone's rows; as few under a like name may be a typing error

_ROWS = 1 << 9  # parsed at a time; few enough that the garbage collector seldom sees them
_FIELDS = {"t": "time", "lon": "x", "lat": "y"}
_LIMITS = {"t": 1e19, "lat": 90.0, "lon": 360.0}
_SNIFFER = csv.Sniffer()
_SNIFFER.preferred = list("\t;|, ")


def read_table(path: Path, dataset: Dataset) -> None:
    """Add a stream for each drone of a CSV file."""
    with path.open("rb") as raw:
        text = io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)), "replace", newline="")
        lines = _lines(text, path)
        above, table = _find_header(lines, str(path), dataset)
        reader = csv.reader(lines, delimiter=table.delimiter, skipinitialspace=True)
        try:
            line = above + 1
            while rows := list(islice(reader, _ROWS)):
                table.add(rows, line)
                line = above + reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{path}: not readable as CSV: {error}") from None
        table.finish()


def _lines(text: TextIO, path: Path) -> Iterator[str]:
    for number, line in enumerate(iter(partial(text.readline, MAX_LINE + 1), ""), 1):
        if len(line) > MAX_LINE:
            raise InputError(f"{path}:{number}: longer than the limit of {MAX_LINE:,} characters")
        yield line


def _find_header(lines: Iterator[str], source: str, dataset: Dataset) -> tuple[int, "_Table"]:
    """Read up to the first line that names the required columns, and return its number."""
    most, cause = 1, "no line names the columns t, drone, x and y"
    for number, line in enumerate(islice(lines, TITLE_LINES + 1), 1):
        line = line.lstrip("\ufeff# ").rstrip()
        try:
            delimiter = _SNIFFER.sniff(line[:1000], "".join(_SNIFFER.preferred)).delimiter
            row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            columns = find_columns(header := [cell.strip().lower() for cell in row])
        except csv.Error:
            continue
        except InputError as error:
            most, cause = len(line), f"line {number}: {error}"
            continue
        if not (missing := [key for key in required(columns) if key not in columns]):
            return number, _Table(source, delimiter, header, columns, dataset)
        if len(columns) > most:
            has = printable(", ".join(row))[:200]
            most, cause = (
                len(columns),
                f"line {number} lacks a column for {', '.join(missing)}: {has}",
            )
    raise InputError(f"{source}: not a bag, a log or a tracks file: {cause}")


class _Table:
    """The rows below the header of one file."""

    def __init__(
        self,
        source: str,
        delimiter: str,
        header: list[str],
        columns: dict[str, Column],
        dataset: Dataset,
    ) -> None:
        self._source, self.delimiter, self._dataset = source, delimiter, dataset
        self._header, self._columns, self._parser = header, columns, CellParser(delimiter)
        self._streams: dict[str, int] = {}
        self._least = 1 + max(columns[key].place for key in required(columns))

    def add(self, rows: list[list[str]], first_line: int) -> None:
        if set(map(len, rows)) == {len(self._header)}:
            with suppress(CellError):  # perhaps only a blank row or a second header
                return self._dataset.add(self._samples(rows))
        kept = [index for index, row in enumerate(rows) if self._is_data(row)]
        try:
            if padded := [self._padded(rows[index], at) for at, index in enumerate(kept)]:
                self._dataset.add(self._samples(padded))
        except CellError as error:
            raise InputError(f"{self._source}:{first_line + kept[error.row]}: {error}") from None

    def finish(self) -> None:
        if cause := self._parser.ambiguity() if self._streams else "has a header but no rows":
            raise InputError(f"{self._source}: {cause}")
        rows = {cell: self._dataset.stats["count"][at] for cell, at in self._streams.items()}
        commonest: dict[str, str] = {}
        for cell in sorted(rows, key=lambda cell: -rows[cell]):
            like = commonest.setdefault(cell.casefold().strip(" ."), cell)
            if rows[cell] < TYPO * rows[like] or rows[cell] == 1 < rows[like]:
                raise InputError(f"{self._source}: is {cell!r} the drone {like!r}? Rename one")

    def _is_data(self, row: list[str]) -> bool:
        cells = [cell.strip().lower() for cell in row]
        remark = any(cells) and cells[0].startswith("#") and sum(map(bool, cells)) < self._least
        return any(cells) and not remark and cells != self._header

    def _padded(self, row: list[str], at: int) -> list[str]:
        width = len(self._header)
        if len(row) < self._least or "".join(row[width:]).strip():
            hint = "; are decimal commas unquoted?" if len(row) > width else ""
            raise CellError(at, f"{len(row)} cells under a header of {width}{hint}")
        return row[:width] + [""] * (width - len(row))

    def _samples(self, rows: list[list[str]]) -> Array:
        cells, samples = list(zip(*rows, strict=True)), blank(len(rows))
        for key, column in self._columns.items():
            if key != "drone":
                samples[_FIELDS.get(key, key)] = self._values(key, column, cells[column.place])
        samples["received"] = samples["time"]
        names = cells[self._columns["drone"].place]
        for cell in [name for name in dict.fromkeys(names) if name not in self._streams]:
            if not cell.strip():
                raise CellError(names.index(cell), "drone: the name is blank")
            name = printable(name_in(unicodedata.normalize("NFKC", cell).strip()))
            stream = Stream(self._source, name, StreamType.TABLE, "lat" in self._columns)
            self._streams[cell] = self._dataset.number(stream)
        samples["stream"] = np.fromiter(map(self._streams.__getitem__, names), np.int64, len(names))
        return samples

    def _values(self, key: str, column: Column, cells: tuple[str, ...]) -> Array:
        """A column in SI units. Only a time may not be blank."""
        values = self._parser.numbers(key, cells)
        wrong = np.abs(values) > _LIMITS.get(key, MAX_DISTANCE)
        if (wrong := wrong | np.isnan(values) if key == "t" else wrong).any():
            row = int(wrong.argmax())
            raise CellError(row, f"{key}: {cells[row][:40]!r} is blank or out of range")
        if key != "t" or ":" in cells[0] or column.unit or values.max() < 1e11:
            return values if ":" in cells[0] else values * (column.unit or 1)
        # Times so large can only count ms, µs or ns from 1970.
        return values / np.select([values > 1e17, values > 1e14, values > 1e11], [1e9, 1e6, 1e3], 1)

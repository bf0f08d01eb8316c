"""Reads a table of positions: of several drones with a column of names, or else of one."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from swarm.analysis.dataset import DATED, MAX_DISTANCE, Dataset, Stream, StreamType, Trait
from swarm.analysis.mapping import Columns
from swarm.analysis.readers.cells import CellError, CellParser
from swarm.analysis.readers.columns import TableLayout, layout_of
from swarm.analysis.readers.files import ULOG_EXPORT
from swarm.analysis.readers.log_track import FIX_3D
from swarm.analysis.readers.text import delimiter_of, text_lines
from swarm.analysis.sample_store import blank
from swarm.common.errors import InputError
from swarm.common.words import printable
from swarm.report.tracks import name_in
from swarm.world.records import Array

TITLE_LINES = 50  # may come before the header
TYPO = 0.1  # of a drone's rows; as few under a like name may be a typing error

_ROWS = 1 << 9  # parsed at a time; few enough that the garbage collector seldom sees them
_FIELDS = {"t": "time", "lon": "x", "lat": "y", "down": "z"}
_FIELDS |= {key: key for key in ("x", "y", "z", "yaw", "vx", "vy", "vz")}
_LIMITS = {"t": 1e19, "lat": 90.0, "lon": 360.0}
_TUM = ["timestamp", "tx", "ty", "tz", "qx", "qy", "qz", "qw"]
_KINDS = "a bag, an autopilot log or a table of positions"


def read_table(path: Path, dataset: Dataset, named: Columns) -> None:
    """Add a stream for each drone of a CSV file."""
    with closing(text_lines(path)) as source:
        above, unread, table = _find_header(source, path, named, dataset)
        reader = csv.reader(chain(unread, source), delimiter=table.delimiter, skipinitialspace=True)
        try:
            line = above + 1
            while rows := list(islice(reader, _ROWS)):
                table.add(rows, line)
                line = above + reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{path}: not readable as CSV: {error}") from None
        table.finish()


def _find_header(
    lines: Iterator[str], path: Path, named: Columns, dataset: Dataset
) -> tuple[int, list[str], "_Table"]:
    """The number of lines above the first row, that row if it has been read, and the table."""
    most, cause = 1, f"not {_KINDS}: no line names the columns t, x and y, or t, lat and lon"
    number = 0
    for number, line in enumerate(islice(lines, TITLE_LINES + 1), 1):
        if "\0" in line and most == 1:
            cause = f"not {_KINDS}: unpack an archive, and save a spreadsheet as CSV"
        text = unicodedata.normalize("NFKC", line).lstrip("\ufeff# ").rstrip()
        try:
            delimiter = delimiter_of(text)
            if delimiter == " ":  # a unit belongs to the name before it
                text = re.sub(r" +(?=[(\[])", "", text)
            row = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
            header = [cell.strip("# ").lower() for cell in row]
            unread = [line] if _is_a_tum_row(header) and most == 1 else []
            layout = layout_of(header := _TUM if unread else header, named)
        except csv.Error:
            continue
        except InputError as error:
            most, cause = len(line), f"line {number}: {error}"
            continue
        if not layout.missing:
            return number - len(unread), unread, _Table(path, delimiter, header, layout, dataset)
        if (found := len(layout.columns)) > most:
            has, example = printable(", ".join(row))[:200], f"{{{layout.missing[0]}: NAME}}"
            most, cause = (
                found,
                f"line {number} lacks a column for {', '.join(layout.missing)}: {has}. "
                f"If it has another name, write `columns: {example}` in a --mapping file",
            )
    raise InputError(f"{path}: {cause if number else 'the file is empty'}")


def _is_a_tum_row(cells: list[str]) -> bool:
    """Whether a row is a time, a position and a unit quaternion, as TUM writes with no header."""
    with suppress(ValueError):
        values = [float(cell.replace(",", ".").replace("−", "-")) for cell in cells if cell]
        return len(values) == len(_TUM) and abs(math.hypot(*values[4:]) - 1) < 0.01
    return False


class _Table:
    """The rows below the header of one file."""

    def __init__(
        self, path: Path, delimiter: str, header: list[str], layout: TableLayout, dataset: Dataset
    ) -> None:
        self._source, self.delimiter, self._dataset = str(path), delimiter, dataset
        self._header, self._parser = header, CellParser(delimiter)
        self._columns, self._traits = layout.columns, layout.traits
        self._geodetic = "x" not in self._columns
        self._name = hit[1] if (hit := ULOG_EXPORT.fullmatch(path.name)) else path.stem
        self._streams: dict[str, int] = {}
        self._epoch: float | None = None  # what is added to the times
        needed = ("t", "drone", "x", "y", "lat", "lon", "lat_lon")
        self._least = 1 + max(self._columns[key].place for key in needed if key in self._columns)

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
        # A drone may be called `#1`, in which case its row is full.
        full = "drone" in self._columns and sum(map(bool, cells)) >= self._least
        remark = any(cells) and cells[0].startswith("#") and not full
        return any(cells) and not remark and [cell.strip("# ") for cell in cells] != self._header

    def _padded(self, row: list[str], at: int) -> list[str]:
        width = len(self._header)
        if len(row) < self._least or "".join(row[width:]).strip():
            hint = "; are decimal commas unquoted?" if len(row) > width else ""
            raise CellError(at, f"{len(row)} cells under a header of {width}{hint}")
        return row[:width] + [""] * (width - len(row))

    def _samples(self, rows: list[list[str]]) -> Array:
        table, samples = list(zip(*rows, strict=True)), blank(len(rows))
        cells: dict[str, Any] = {key: table[column.place] for key, column in self._columns.items()}
        if "lat_lon" in cells:
            cells["lat"], _, cells["lon"] = zip(
                *(cell.partition(",") for cell in cells["lat_lon"]), strict=True
            )
        for key in [key for key in cells if key in _FIELDS]:
            samples[_FIELDS[key]] = self._values(key, cells[key]) * (-1 if key == "down" else 1)
        for key, least in (("valid", 1), ("fix", FIX_3D)):
            with suppress(KeyError, ValueError):  # a column of words is no flag of PX4's
                samples["x"][np.array(cells[key], float) < least] = np.nan
        if self._geodetic:
            samples["x"][(samples["x"] == 0) & (samples["y"] == 0)] = np.nan
        if self._epoch is None:
            self._epoch = self._first_date(samples["time"], cells.get("date"))
        samples["received"] = samples["time"] = samples["time"] + self._epoch
        names = cells.get("drone", (self._name,) * len(rows))
        for cell in [name for name in dict.fromkeys(names) if name not in self._streams]:
            if not cell.strip():
                raise CellError(names.index(cell), "drone: the name is blank")
            name = printable(name_in(unicodedata.normalize("NFKC", cell).strip()))
            kind = StreamType.TABLE if "drone" in cells else StreamType.EXPORT
            stream = Stream(self._source, name, kind, self._geodetic, traits=self._traits)
            self._dataset.causes[stream] = f"none of its rows in {self._source} has a position"
            self._streams[cell] = self._dataset.number(stream)
        samples["stream"] = np.fromiter(map(self._streams.__getitem__, names), np.int64, len(names))
        return samples

    def _first_date(self, times: Array, cells: tuple[str, ...] | None) -> float:
        """The UTC time at which t was 0, if t counts from the start and there are dates too."""
        if cells is None or times.max() > DATED:
            return 0.0
        unit = self._columns["date"].unit or 1
        with suppress(CellError):
            dates = CellParser(self.delimiter).numbers("t", cells) * unit
            # Dates may be rounded down to the second. A spreadsheet may have dropped the seconds.
            if (dated := dates > DATED).any() and not re.search(r" \d+:\d+$", cells[0].strip()):
                self._traits &= ~Trait.OWN_CLOCK
                epochs = np.sort((dates - times)[dated])
                return float(epochs[epochs < epochs[len(epochs) // 2] + 1].max())
        self._traits |= Trait.OWN_CLOCK
        return 0.0

    def _values(self, key: str, cells: tuple[str, ...]) -> Array:
        """A column in SI units. Only a time may not be blank."""
        values, column = self._parser.numbers(key, cells), self._columns.get(key)
        unit = column.unit if column and ":" not in cells[0] else None
        wrong = np.abs(values * (unit or 1)) > _LIMITS.get(key, MAX_DISTANCE)
        if (wrong := wrong | np.isnan(values) if key == "t" else wrong).any():
            row = int(wrong.argmax())
            raise CellError(row, f"{key}: {cells[row][:40]!r} is blank or out of range")
        if key != "t" or unit or values.max() < 1e11:
            return values * (unit or 1)
        # Times so large can only count ms, µs or ns from 1970.
        return values / np.select([values > 1e17, values > 1e14, values > 1e11], [1e9, 1e6, 1e3], 1)

"""Turns a column of cells into numbers, and refuses to guess where a file is ambiguous."""

import math
import re
from collections.abc import Sequence
from datetime import datetime, timezone

import numpy as np
from pydantic import TypeAdapter, ValidationError

from swarm.analysis.readers.header import Column
from swarm.analysis.recording import MAX_DISTANCE
from swarm.world.records import Array

_NO_VALUE = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
_LIMITS = {"t": 1e19, "lat": 90.0, "lon": 360.0}
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+\.\d*"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+,\d*"),
}
_SURE_COMMA = re.compile(r"(?m)(^-?0|\d{4}),|,(\d{1,2}|\d{4,})\s*$")
_MOMENT = TypeAdapter(datetime)


class CellError(Exception):
    """A fault in row `row` of a block of rows."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(cause)
        self.row = row


class Numbers:
    """Reads the cells of one file, which must keep to one decimal mark and one form of time."""

    def __init__(self, delimiter: str) -> None:
        self._marks: dict[str, str] = {}  # a cell that shows each decimal mark
        self._sure = delimiter == ";"  # that a comma is no thousands separator
        self._time_forms: set[str] = set()

    def read(self, key: str, column: Column, cells: Sequence[str]) -> Array:
        """The values in SI units; NaN for a blank, which only `t` may not be."""
        text = "\n".join(cells)
        if key == "t" and ":" in text:
            moments = {cell: self._moment(cell, cells) for cell in dict.fromkeys(cells)}
            return np.array([moments[cell] for cell in cells])
        try:
            plain = text.replace(",", ".").split("\n") if "," in text else cells
            values = np.fromiter(map(float, plain), float, len(cells))
            marks = [mark for mark in ".," if mark in text]
            self._sure = self._sure or ("," in marks and bool(_SURE_COMMA.search(text)))
            for mark in set(marks) - self._marks.keys():
                row = next(row for row, cell in enumerate(cells) if mark in cell)
                self._use(mark, cells[row], row)
        except ValueError:
            values = np.array([self._number(key, cell, row) for row, cell in enumerate(cells)])
        wrong = np.abs(values) > _LIMITS.get(key, MAX_DISTANCE)
        if (wrong := wrong | np.isnan(values) if key == "t" else wrong).any():
            row = int(wrong.argmax())
            raise CellError(row, f"{key}: {cells[row][:40]!r} is blank or out of range")
        if key != "t":
            return values * (column.unit or 1)
        self._use_time_form("seconds", cells, cells[0])
        return values * (column.unit or _epoch_unit(values))

    def doubt(self) -> str | None:
        """What is still ambiguous once every cell has been read."""
        if "," in self._marks and not self._sure:
            return f"the comma of {self._marks[',']!r} may mark decimals or thousands; use points"
        return None

    def _number(self, key: str, cell: str, row: int) -> float:
        text = re.sub(r"(?<=\d)[\s'’](?=\d{3}(\D|$))", "", cell.strip()).replace("−", "-")
        if text.lower() in _NO_VALUE:
            return math.nan
        for mark, other in (".,", ",."):
            if _GROUPED[mark].fullmatch(text):
                text, self._sure = text.replace(other, ""), True
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            wanted = "a number of seconds or an ISO time" if key == "t" else "a number"
            raise CellError(row, f"{key}: {cell[:40]!r} is not {wanted}") from None
        self._sure = self._sure or bool(_SURE_COMMA.search(text))
        for mark in set(text) & set(".,"):
            self._use(mark, cell, row)
        return value

    def _use(self, mark: str, cell: str, row: int) -> None:
        if other := self._marks.get("." if mark == "," else ","):
            cause = f"{cell[:40]!r} and {other!r} disagree on the decimal mark; use one throughout"
            raise CellError(row, cause)
        self._marks.setdefault(mark, cell[:40])

    def _moment(self, cell: str, cells: Sequence[str]) -> float:
        text = cell.strip().replace(",", ".").replace(" UTC", "Z")
        try:
            if re.fullmatch(r"\d+:\d\d:\d\d(\.\d+)?", text):
                self._use_time_form("a time of day", cells, cell)
                hours, minutes, seconds = map(float, text.split(":"))
                return 3600 * hours + 60 * minutes + seconds
            moment = _MOMENT.validate_python(text if ":" in text else None)
        except ValidationError:
            cause = f"t: {cell[:40]!r} is not an ISO time such as 2025-03-31T14:05:09.2Z"
            raise CellError(cells.index(cell), cause) from None
        self._use_time_form("a zoned time" if moment.tzinfo else "a local time", cells, cell)
        return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()

    def _use_time_form(self, form: str, cells: Sequence[str], cell: str) -> None:
        if others := self._time_forms - {form}:
            cause = f"t: {cell[:40]!r} is {form}, but other rows give {others.pop()}"
            raise CellError(cells.index(cell), cause)
        self._time_forms.add(form)


def _epoch_unit(times: Array) -> Array | float:
    """The unit of times so large that they can only count ms, µs or ns from 1970."""
    if times.max() < 1e11:
        return 1.0
    return np.select([times > 1e17, times > 1e14, times > 1e11], [1e-9, 1e-6, 1e-3], 1.0)

"""Turns the cells of a tracks file into numbers and times, and refuses the ambiguous ones."""

import math
import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime, timezone

import numpy as np
from pydantic import TypeAdapter, ValidationError

from swarm.world.records import Array

_NO_VALUE = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
# A separator of thousands: a space, or a point or comma that the other of the two follows.
_GROUPING = re.compile(r"(?<=\d)([\s'’](?=\d{3}(\D|$))|,(?=[\d,]{3,}\.)|\.(?=[\d.]{3,},))")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_MILLIONS = re.compile(r"[-+]?[1-9]\d{0,2}((,\d{3}){2,}|(\.\d{3}){2,})")
_MOMENT = TypeAdapter(datetime)


class CellError(Exception):
    """A fault in row `row` of a block of rows."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(cause)
        self.row = row


def _only_thousands(cells: Sequence[str]) -> bool:
    """Whether a column is of whole numbers, if its points separate thousands."""
    pointed = [cell.strip().replace(".", ",") for cell in cells if "." in cell]
    return len(pointed) < len(cells) and all(map(_THOUSANDS.fullmatch, pointed))


class CellParser:
    """Parses the cells of one file, which must keep to one decimal mark and one form of time."""

    def __init__(self, delimiter: str) -> None:
        self._semicolons = delimiter == ";"  # as where a comma marks decimals
        self._decimal_comma = self._semicolons  # known not to separate thousands
        self._forms: dict[str, tuple[str, str]] = {}  # each convention's form, and a cell with it

    def numbers(self, key: str, cells: Sequence[str]) -> Array:
        """The values of a column; NaN for a blank."""
        try:
            values = np.fromiter(map(float, cells), float, len(cells))
        except ValueError:
            parse = self._time if key == "t" and ":" in cells[0] else self._number
            return np.array([parse(key, cell, row) for row, cell in enumerate(cells)])
        if "." in "".join(cells):
            row = next(row for row, cell in enumerate(cells) if "." in cell)
            if self._semicolons and _only_thousands(cells):
                cause = f"the point of {cells[row]!r} may mark decimals or thousands"
                raise CellError(row, f"{key}: {cause}; save it with no separator of thousands")
            self._keep_to("decimal mark", ".", cells[row], row)
        if key == "t":
            self._keep_to("form of time", "number", cells[0], 0)
        return values

    def ambiguity(self) -> str | None:
        """What is still ambiguous once every cell has been read."""
        mark, cell = self._forms.get("decimal mark", ("", ""))
        if mark == "," and not self._decimal_comma:
            return f"the comma of {cell!r} may mark decimals or thousands; use points"
        return None

    def _number(self, key: str, cell: str, row: int) -> float:
        text = _GROUPING.sub("", unicodedata.normalize("NFKC", cell).strip()).replace("−", "-")
        if _MILLIONS.fullmatch(text):  # so the other of the two marks is the decimal one
            self._keep_to("decimal mark", "." if "," in text else ",", cell, row)
            self._decimal_comma |= "." in text
            text = re.sub("[.,]", "", text)
        if text.lower() in _NO_VALUE:
            return math.nan
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            wanted = "a number of seconds or an ISO time" if key == "t" else "a number"
            raise CellError(row, f"{key}: {cell[:40]!r} is not {wanted}") from None
        if "," in text or "." in text:
            self._keep_to("decimal mark", "," if "," in text else ".", cell, row)
            self._decimal_comma |= "," in text and not _THOUSANDS.fullmatch(cell.strip())
        return value

    def _time(self, key: str, cell: str, row: int) -> float:
        text = cell.strip().replace(",", ".").replace(" UTC", "Z")
        if re.fullmatch(r"\d+:\d\d:\d\d(\.\d+)?", text):
            self._keep_to("form of time", "time of day", cell, row)
            hours, minutes, seconds = map(float, text.split(":"))
            return 3600 * hours + 60 * minutes + seconds
        try:
            moment = _MOMENT.validate_python(text if ":" in text else None)
        except ValidationError:
            cause = f"{key}: {cell[:40]!r} is not an ISO time such as 2025-03-31T14:05:09.2Z"
            raise CellError(row, cause) from None
        self._keep_to("form of time", "zoned" if moment.tzinfo else "local", cell, row)
        return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()

    def _keep_to(self, convention: str, form: str, cell: str, row: int) -> None:
        first, other = self._forms.setdefault(convention, (form, cell[:40]))
        if first != form:
            cause = f"{cell[:40]!r} and {other!r} disagree on the {convention}; use one throughout"
            raise CellError(row, cause)

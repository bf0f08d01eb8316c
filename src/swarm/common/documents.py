"""Reads YAML files into pydantic models, with errors that name the file, line and cause."""

import difflib
import json
import re
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from swarm.common import yaml_reader
from swarm.common.errors import InputError
from swarm.common.words import counted, printable
from swarm.common.yaml_reader import Place

MAX_BYTES = 16_000_000

# What a web page or a word processor puts in place of a space, a minus and quotes.
_TYPOGRAPHY = str.maketrans("\u00a0\u202f\u2212\u2013\u2018\u2019\u201c\u201d", "  --''\"\"")
# By the first character of the line, and then by the parser's words.
_HINTS = {"\t": "indent with spaces, not tabs", "`": "remove the Markdown fence"}
_SYNTAX_HINTS = {
    "found unexpected ':'": "put a space after each colon",
    "did not find expected '-' indicator": "check this line's indentation",
    "did not find expected key": "check this line's indentation",
}
# In place of pydantic's words, where those speak of Python's types.
_PLAIN = {
    "tuple_type": "should be a list, as in [1, 2]",
    "float_parsing": "should be a plain number",
    "int_parsing": "should be a whole number",
    "model_type": "should be 'key: value' pairs",
    "too_short": "needs at least {min_length} items, not {actual_length}",
    "too_long": "takes at most {max_length:,} items",
}
_UNIT = re.compile(r"(m|s|m/s²?|rad/s)(?=[;,]|$| [a-z])")
_POWER = re.compile(r"\d{1,9}(\.\d{1,9})?[eE]\+?\d\d?")


class PlacedError(ValueError):
    """Raised by a validator to point at a key or item inside the model that it checks."""

    def __init__(self, place: Place, cause: str) -> None:
        super().__init__(cause)
        self.place = tuple(place)


class Document(BaseModel):
    """Base of every file's schema: immutable, finite, and strict about its keys."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = cls.model_fields
        for key in data:
            if key not in known:
                raise PlacedError([str(key)], f"unknown key; {_suggestion(str(key)[:80], cls)}")
        return {
            key: _normalized(value, known[key].annotation)
            for key, value in data.items()
            if value is not None
        }


def _suggestion(key: str, schema: type[Document]) -> str:
    """What to write in place of an unknown key."""
    if key.endswith(")"):
        return "write a point in square brackets, as [0, 0]"
    known = schema.model_fields
    inner = {name: _schema_in(field.annotation) for name, field in known.items()}
    if sections := [
        f"'{name}'" for name, below in inner.items() if below and key in below.model_fields
    ]:
        return f"it belongs under {' or '.join(sections)}"
    near = difflib.get_close_matches(key.lower(), known, n=1)
    return f"did you mean '{near[0]}'?" if near else f"use {', '.join(known)}"


def _schema_in(annotation: Any) -> type[Document] | None:
    """The schema of a field, or of its items."""
    if not get_args(annotation):
        return (
            annotation
            if isinstance(annotation, type) and issubclass(annotation, Document)
            else None
        )
    return next(filter(None, map(_schema_in, get_args(annotation))), None)


def _normalized(value: Any, annotation: Any) -> Any:
    """One of a fixed set of words may be typed in any letter case, and a count as `3e6`."""
    if isinstance(value, str) and get_origin(annotation) is Literal:
        return {str(word).lower(): word for word in get_args(annotation)}.get(value.lower(), value)
    if isinstance(value, str) and annotation in (int, int | None) and _POWER.fullmatch(value):
        return Decimal(value)
    return value


D = TypeVar("D", bound=Document)


def load(path: Path, schema: type[D]) -> D:
    """Read and validate the YAML file at `path`."""
    return parse(read_bytes(path), schema, str(path))


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    """The content of a file of at most `limit` bytes."""
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if len(content) > limit:
        raise InputError(f"{path}: larger than the limit of {limit // 1_000_000} MB")
    return content


def parse(content: bytes | str, schema: type[D], source: str) -> D:
    """Validate YAML text; `source` names it in errors."""
    text = _text(content, source)
    return validate(_data(text, source), schema, source, text)


def top_keys(path: Path) -> set[str]:
    """The keys at the top of a YAML file, which tell what kind of file it is.

    Among them are `list.key` for each key of a list's first entry, `table.*.key` for those of a
    table's entries, and `table.*` for a table of plain values.
    """
    data = _data(_text(read_bytes(path), str(path)), str(path))
    return set(data) | {f"{key}.{inner}" for key in data for inner in _inner_keys(data[key])}


def _inner_keys(value: Any) -> list[str]:
    if isinstance(value, list):
        return list(value[0]) if value and isinstance(value[0], dict) else []
    entries = value.values() if isinstance(value, dict) else ()
    if entries and not any(isinstance(entry, dict | list) for entry in entries):
        return ["*"]
    return [f"*.{key}" for entry in entries if isinstance(entry, dict) for key in entry]


def validate(data: Any, schema: type[D], source: str, text: str = "") -> D:
    """Validate plain data, and turn its first fault into an `InputError` on a line of `text`."""
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        raise _input_error(source, text, *first_fault(error, schema)) from None


def blame(path: Path, error: PlacedError) -> InputError:
    """The error for a fault that was found in a file after it was loaded."""
    return _input_error(str(path), _text(read_bytes(path), str(path)), error.place, str(error))


def _input_error(source: str, text: str, place: Place, cause: str) -> InputError:
    line = f":{yaml_reader.line_of(text, place)}" if text else ""
    where = "".join(f"[{p}]" if isinstance(p, int) else f".{p[:80]}" for p in place).lstrip(".")
    return InputError(": ".join(filter(None, [source + line, printable(where), cause])))


def first_fault(error: ValidationError, schema: type[Document] | None = None) -> tuple[Place, str]:
    """Where the first fault lies, and its cause in words."""
    fault = error.errors(include_url=False)[0]
    raised = fault.get("ctx", {}).get("error")
    place = (*fault["loc"], *getattr(raised, "place", ()))
    cause = str(raised or fault["msg"][0].lower() + fault["msg"][1:])
    if fault["type"] in _PLAIN:
        cause = _PLAIN[fault["type"]].format(**fault.get("ctx", {}))
    if fault["type"] == "missing" and isinstance(count := place[-1], int):
        place, cause = place[:-1], f"needs more than {counted(count, 'item')}"
    if fault["type"] == "tuple_type" and isinstance(fault["input"], dict):
        cause = "should be a list: begin each item with '- '"
    if not raised and isinstance(fault["input"], str):
        cause += f", not {fault['input'][:40]!r}" + _unit(schema, place)
    return place, cause


def _unit(schema: type[Document] | None, place: Place) -> str:
    """The unit of the number at `place`, where its description opens with one."""
    unit = None
    for step in place:
        if schema and (field := schema.model_fields.get(str(step))):
            schema, unit = _schema_in(field.annotation), _UNIT.match(field.description or "")
    return f" (the unit is {unit[0]})" if unit else ""


def dump(document: Document, defaults: bool = False) -> str:
    """YAML text that `parse` reads back as the same document; `defaults` spells those out too."""
    data = document.model_dump(exclude_none=True, exclude_unset=not defaults)
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=120)


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


@lru_cache(maxsize=1)  # a file is often read for its kind, and then for its content
def _data(text: str, source: str) -> dict[str, Any]:
    try:
        if isinstance(data := yaml_reader.read(text), dict):
            return data
        raise InputError(f"{source}:1: expected lines of 'key: value'")
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = _HINTS.get("".join(text.splitlines()[line - 1 : line]).lstrip(" ")[:1])
        hint = hint or _SYNTAX_HINTS.get(str(error.problem))
        if isinstance(error, yaml.parser.ParserError) and "flow" in str(error.context):
            hint = f"in the bracket opened on line {error.context_mark.line + 1}"  # type: ignore[union-attr]
        cause = f"{error.problem} ({hint})" if hint else error.problem
        raise InputError(f"{source}:{line}: {cause}") from None
    except yaml.reader.ReaderError as error:
        raise InputError(f"{source}: byte {error.position}: not text; save it as UTF-8") from None


def _text(content: bytes | str, source: str) -> str:
    text = decode(content, source) if isinstance(content, bytes) else content
    return text.translate(_TYPOGRAPHY)


def decode(content: bytes, source: str) -> str:
    """Text in UTF-8 or UTF-16; `source` names it in errors."""
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{source}:{line}: not UTF-8 text; save it as UTF-8") from None

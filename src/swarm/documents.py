"""Reads YAML files into pydantic models, with errors that name the file, line and cause."""

import difflib
import json
import re
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from swarm.errors import InputError

MAX_BYTES = 16_000_000
MAX_DEPTH = 20
MAX_VALUES = 2_000_000  # with every alias expanded

# What a web page or a word processor puts in place of a space, a minus and quotes.
_TYPOGRAPHY = str.maketrans("\u00a0\u202f\u2212\u2013\u2018\u2019\u201c\u201d", "  --''\"\"")
_HINTS = {"\t": "indent with spaces, not tabs", "`": "remove the Markdown fence"}
# In place of pydantic's words, where those speak of Python's types.
_PLAIN = {
    "tuple_type": "should be a list, as in [1, 2]",
    "model_type": "should be 'key: value' pairs",
    "too_short": "needs at least {min_length} items, not {actual_length}",
    "too_long": "takes at most {max_length:,} items",
}
_POWER = re.compile(r"\d{1,9}(\.\d{1,9})?[eE]\+?\d\d?")

Place = Sequence[str | int]


class PlacedError(ValueError):
    """Raised by a validator to blame a place below the model that it checks."""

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
                near = difflib.get_close_matches(str(key).lower(), known, n=1)
                hint = f"did you mean '{near[0]}'?" if near else f"use {', '.join(known)}"
                raise PlacedError([str(key)], f"unknown key; {hint}")
        return {
            key: _chosen(value, known[key].annotation)
            for key, value in data.items()
            if value is not None
        }


def _chosen(value: Any, annotation: Any) -> Any:
    """One of a fixed set of words may be typed in any letter case, and a count as `3e6`."""
    if isinstance(value, str) and get_origin(annotation) is Literal:
        return {str(word).lower(): word for word in get_args(annotation)}.get(value.lower(), value)
    if isinstance(value, str) and annotation in (int, int | None) and _POWER.fullmatch(value):
        return Decimal(value)
    return value


D = TypeVar("D", bound=Document)


class _Loader(yaml.CSafeLoader):
    """Leaves scalars as text for the schema to convert: `no` is a name and `010` is ten."""


def _text(_: _Loader, node: yaml.ScalarNode) -> str:
    text = str(node.value)
    return text.replace(".", "") if text.lower().endswith((".inf", ".nan")) else text


for _tag in ("bool", "int", "float", "timestamp"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _text)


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
    data, root = _compose(content, source)
    return validate(data, schema, source, root)


def top_keys(path: Path) -> set[str]:
    """The keys at the top of a YAML file, which tell what kind of file it is.

    Among them are `list.key` for each key of a list's first entry, `table.*.key` for those of a
    table's entries, and `table.*` for a table of plain values.
    """
    data = _compose(read_bytes(path), str(path))[0]
    return set(data) | {f"{key}.{inner}" for key in data for inner in _inner_keys(data[key])}


def _inner_keys(value: Any) -> list[str]:
    if isinstance(value, list):
        return list(value[0]) if value and isinstance(value[0], dict) else []
    entries = value.values() if isinstance(value, dict) else ()
    if entries and not any(isinstance(entry, dict | list) for entry in entries):
        return ["*"]
    return [f"*.{key}" for entry in entries if isinstance(entry, dict) for key in entry]


def validate(data: Any, schema: type[D], source: str, root: yaml.Node | None = None) -> D:
    """Validate plain data, and turn its first fault into an `InputError`."""
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        raise _located(source, root, *first_fault(error)) from None


def blame(path: Path, error: PlacedError) -> InputError:
    """The error for a fault that was found in a file after it was loaded."""
    return _located(str(path), _compose(read_bytes(path), str(path))[1], error.place, str(error))


def _located(source: str, root: yaml.Node | None, place: Place, cause: str) -> InputError:
    line = f":{_line(root, place)}" if root else ""
    where = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in place).lstrip(".")
    return InputError(": ".join(filter(None, [source + line, where, cause])))


def first_fault(error: ValidationError) -> tuple[Place, str]:
    """Where the first fault lies, and its cause in words."""
    fault = error.errors(include_url=False)[0]
    raised = fault.get("ctx", {}).get("error")
    place = (*fault["loc"], *getattr(raised, "place", ()))
    cause = str(raised or fault["msg"][0].lower() + fault["msg"][1:])
    if fault["type"] in _PLAIN:
        cause = _PLAIN[fault["type"]].format(**fault.get("ctx", {}))
    if not raised and isinstance(fault["input"], str):
        cause += f", not {fault['input'][:40]!r}"
    return place, cause


def dump(document: Document, defaults: bool = False) -> str:
    """YAML text that `parse` reads back as the same document; `defaults` spells those out too."""
    data = document.model_dump(exclude_none=True, exclude_unset=not defaults)
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=120)


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _compose(content: bytes | str, source: str) -> tuple[dict[str, Any], yaml.Node]:
    text = _decode(content, source).translate(_TYPOGRAPHY)
    try:
        _check_depth(text)
        loader = _Loader(text)
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise InputError(f"{source}:1: expected lines of 'key: value'")
        _check_keys(root)
        return loader.construct_document(root), root
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = _HINTS.get("".join(text.splitlines()[line - 1 : line]).lstrip(" ")[:1])
        if isinstance(error, yaml.parser.ParserError) and "flow" in str(error.context):
            hint = f"in the bracket opened on line {error.context_mark.line + 1}"  # type: ignore[union-attr]
        cause = f"{error.problem} ({hint})" if hint else error.problem
        if "single document" in str(error.context):
            cause = "a second document begins here; keep one to a file"
        raise InputError(f"{source}:{line}: {cause}") from None
    except yaml.reader.ReaderError as error:
        raise InputError(f"{source}: byte {error.position}: not text; save it as UTF-8") from None


def _decode(content: bytes | str, source: str) -> str:
    try:
        return (
            content if isinstance(content, str) else content.decode(json.detect_encoding(content))
        )
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{source}:{line}: not UTF-8 text; save it as UTF-8") from None


def _check_depth(text: str) -> None:
    depth = 0
    for event in yaml.parse(text, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise _refusal(f"nested more than {MAX_DEPTH} deep", event)


def _check_keys(root: yaml.Node) -> None:
    pending, count = [root], 0
    while pending:
        node = pending.pop()
        if isinstance(node, yaml.ScalarNode):
            continue
        count += len(node.value)
        if count > MAX_VALUES:
            raise _refusal(f"more than {MAX_VALUES:,} values", node)
        if isinstance(node, yaml.SequenceNode):
            pending += node.value
            continue
        seen = set()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _refusal("a key must be plain text", key)
            if key.value in seen:
                raise _refusal(f"'{key.value}' is given twice", key)
            seen.add(key.value)
            pending.append(value)


def _refusal(problem: str, at: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=at.start_mark)


def _line(node: yaml.Node, place: Place) -> int:
    """The line of the deepest part of `place` that the file has."""
    line = node.start_mark.line
    for step in place:
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == step:
                    node, line = value, key.start_mark.line
                    break
        elif isinstance(node, yaml.SequenceNode) and step in range(len(node.value)):
            node = node.value[step]
            line = node.start_mark.line
    return line + 1

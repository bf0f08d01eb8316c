"""Turns YAML text into lists, dicts and text, in one pass that stops at the first limit.

Scalars are left as text for a schema to convert: `no` is a name and `010` is ten.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

import yaml

MAX_DEPTH = 20
MAX_VALUES = 2_000_000  # with every alias expanded
_VALUE_LENGTH = 100  # characters of a long text that count as one more value

_NULLS = {"", "~", "null", "Null", "NULL"}
_STANDARD = "tag:yaml.org,2002:"  # what `!!` stands for
_TAGS = {
    yaml.ScalarEvent: ("str", "int", "float", "bool", "null", "timestamp", "merge"),
    yaml.SequenceStartEvent: ("seq",),
    yaml.MappingStartEvent: ("map", "set"),
}

Place = Sequence[str | int]


def read(text: str | bytes) -> Any:
    """The one document of `text`, or None. Raises `yaml.YAMLError`."""
    reader = _Reader(text)
    reader.next()  # the start of the stream
    if isinstance(reader.next(), yaml.StreamEndEvent):
        return None
    data = reader.value(reader.next(), 1)
    reader.next()  # the end of the document
    if not isinstance(event := reader.next(), yaml.StreamEndEvent):
        raise _error("a second document begins here; keep one to a file", event)
    return data


def line_of(text: str, place: Place) -> int:
    """The line of the deepest part of `place` that there is, in text that `read` has taken."""
    events: Any = yaml.parse(text, yaml.CBaseLoader)
    node: Any = next(event for event in events if isinstance(event, yaml.NodeEvent))
    line = node.start_mark.line
    for step in place:
        found = (pair for key, pair in _children(node, events) if key == step)
        if not (pair := next(found, None)):
            break
        line, node = pair[0].start_mark.line, pair[1]
    return int(line) + 1


def _children(node: Any, events: Any) -> Iterator[tuple[str | int, tuple[Any, Any]]]:
    """Each key or index below `node`, with the events that begin its entry and its value."""
    for index, first in enumerate(events if isinstance(node, yaml.CollectionStartEvent) else ()):
        if isinstance(first, yaml.CollectionEndEvent):
            return
        keyed = isinstance(node, yaml.MappingStartEvent)
        value = next(events) if keyed else first
        yield getattr(first, "value", "") if keyed else index, (first, value)
        deque(_children(value, events), 0)


class _Reader:
    """PyYAML's own loader overflows the stack on deep nesting, and takes five times as long."""

    def __init__(self, text: str | bytes) -> None:
        self.next: Any = yaml.CBaseLoader(text).get_event
        self._count = self._deepest = 0
        self._anchors: dict[str, Any] = {}  # each with its number of values and of levels

    def value(self, event: Any, depth: int) -> Any:
        if type(event) is yaml.AliasEvent:
            if not (anchored := self._anchors.get(str(event.anchor))):
                raise _error(f"no &{event.anchor!s:.40} is defined before this alias", event)
            value, count, levels = anchored
            self._check_limits(count, depth + levels, event)
            return value
        if event.anchor is None:
            return self._node(event, depth)
        if event.anchor in self._anchors:
            raise _error(f"&{event.anchor[:40]} is defined twice", event)
        count, deepest, self._deepest = self._count, self._deepest, depth - 1
        self._anchors[event.anchor] = None
        value = self._node(event, depth)
        self._anchors[event.anchor] = value, self._count - count, self._deepest - depth
        self._deepest = max(deepest, self._deepest)
        return value

    def _node(self, event: Any, depth: int) -> Any:
        tag = event.tag and _tag(event)
        if type(event) is yaml.ScalarEvent:
            self._check_limits(1 + len(event.value) // _VALUE_LENGTH, 0, event)
            if tag == "null":
                return None
            return _scalar(event.value) if event.implicit[0] or tag == "float" else event.value
        self._check_limits(1, depth, event)
        if type(event) is yaml.MappingStartEvent:
            pairs = self._mapping(depth + 1)
            return list(pairs) if tag == "set" else pairs
        items = []
        while type(event := self.next()) is not yaml.SequenceEndEvent:
            items.append(self.value(event, depth + 1))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        pairs: dict[str, Any] = {}
        start = None
        while type(key := self.next()) is not yaml.MappingEndEvent:
            name = self.value(key, depth) if key.anchor else None
            name = key.value if type(key) is yaml.ScalarEvent else name
            if not isinstance(name, str):
                raise _error("a key must be plain text", key)
            if name in pairs:
                raise _error(f"{name[:40]!r} is given twice", key)
            self._count += len(name) // _VALUE_LENGTH
            pairs[name] = self.value(self.next(), depth)
            start = key if name == "<<" else start
        return _merged(pairs, start) if start else pairs

    def _check_limits(self, count: int, depth: int, event: Any) -> None:
        self._count += count
        if self._count > MAX_VALUES:
            raise _error(f"more than {MAX_VALUES:,} values", event)
        if depth > self._deepest:
            self._deepest = depth
            if depth > MAX_DEPTH:
                raise _error(f"nested more than {MAX_DEPTH} deep", event)


def _tag(event: Any) -> str:
    """The short name of a standard tag that suits the value."""
    name: str = event.tag.removeprefix(_STANDARD)
    if name != "!" and (name == event.tag or name not in _TAGS[type(event)]):
        raise _error(f"remove the tag {event.tag[:60]!r}", event)
    return name


def _scalar(text: str) -> str | None:
    if text in _NULLS:
        return None
    special = text[-1] in "fFnN" and text.lower().lstrip("+-") in (".inf", ".nan")
    return text.replace(".", "") if special else text


def _merged(pairs: dict[str, Any], key: Any) -> dict[str, Any]:
    """A mapping with what its `<<` names; its own keys win, and then the earlier source."""
    given, merged = pairs.pop("<<"), {}
    for source in reversed(given) if isinstance(given, list) else [given]:
        if not isinstance(source, dict):
            raise _error("<< takes 'key: value' pairs, or an alias of some", key)
        merged.update(source)
    return merged | pairs


def _error(problem: str, at: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=at.start_mark)

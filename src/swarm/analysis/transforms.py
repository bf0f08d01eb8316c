"""The tree of frames that a bag's /tf and /tf_static describe."""

import math
import re
from typing import NamedTuple

_FIXED = re.compile(r"(.*[/_])?(world|map|odom|earth|origin|utm)(_\w+)?", re.IGNORECASE)
BODY = re.compile(r"(^|[/_])(base_link(_frd)?|base_footprint|body|fcu)$")
NUMBERED = re.compile(r"(uav|drone|cf|quad|iris|x500|robot|agent|px4)_?\d+")


class LevelTransform(NamedTuple):
    """Where a level frame lies in another, in m and rad."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    yaw: float = 0.0

    def then(self, outer: "LevelTransform") -> "LevelTransform":
        """The same frame, in the one that `outer` lies in."""
        cos, sin = math.cos(outer.yaw), math.sin(outer.yaw)
        x, y = cos * self.x - sin * self.y, sin * self.x + cos * self.y
        return LevelTransform(outer.x + x, outer.y + y, outer.z + self.z, outer.yaw + self.yaw)


class _Edge(NamedTuple):
    parent: str
    link: LevelTransform
    level: bool
    moves: bool


class TransformTree:
    """Each frame's parent, and its place there if that never changes."""

    def __init__(self) -> None:
        self._edges: dict[str, _Edge] = {}
        self.tracked: set[str] = set()
        """The frames that are on /tf, as opposed to the fixtures of /tf_static."""

    def add(self, parent: str, child: str, link: LevelTransform, level: bool) -> None:
        """Take one transform. A frame whose transforms differ is one that moves."""
        edge = _Edge(parent, link, level, moves=False)
        if self._edges.setdefault(child, edge) != edge:
            self._edges[child] = edge._replace(moves=True)

    def is_a_vehicle(self, frame: str) -> bool:
        """Whether a frame moves in a fixed one, or holds still there under a vehicle's name.

        A vehicle's part is none, nor is a drifting `odom`.
        """
        edge = self._edges[frame]
        root = edge.parent not in self._edges and not BODY.search(edge.parent)
        based = root or _FIXED.fullmatch(edge.parent)
        named = frame in self.tracked and (BODY.search(frame) or NUMBERED.fullmatch(owner(frame)))
        return bool((edge.moves or named) and based and not _FIXED.fullmatch(frame))

    def root_of(self, frame: str) -> tuple[str, LevelTransform]:
        """The outermost frame that static, level transforms lead to, and `frame`'s place in it."""
        link, passed = LevelTransform(), set()
        while (edge := self._edges.get(frame)) and edge.level and not edge.moves:
            if frame in passed:
                break
            passed.add(frame)
            frame, link = edge.parent, link.then(edge.link)
        return frame, link


def owner(frame: str) -> str:
    """The vehicle that a frame is named after, as `uav1/base_link` is; empty if there is none."""
    return BODY.sub("", frame).rpartition("/")[2]

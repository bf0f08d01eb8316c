"""The tree of frames that a bag's /tf and /tf_static describe."""

import math
import re
from typing import NamedTuple

_FIXED = re.compile(r"(.*[/_])?(world|map|odom|earth|origin|utm)(_\w+)?", re.IGNORECASE)
BODY = re.compile(r"(^|[/_])(base_link(_frd)?|base_footprint|body|fcu)$")
NUMBERED = re.compile(r"(uav|drone|cf|quad|iris|x500|robot|agent|px4)_?\d+")


class Link(NamedTuple):
    """Where a level frame lies in another, in m and rad."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    yaw: float = 0.0

    def then(self, outer: "Link") -> "Link":
        """The same frame, in the one that `outer` lies in."""
        cos, sin = math.cos(outer.yaw), math.sin(outer.yaw)
        x, y = cos * self.x - sin * self.y, sin * self.x + cos * self.y
        return Link(outer.x + x, outer.y + y, outer.z + self.z, outer.yaw + self.yaw)


class _Joint(NamedTuple):
    parent: str
    link: Link
    level: bool
    moves: bool


class Tree:
    """Each frame's parent, and its place there if that never changes."""

    def __init__(self) -> None:
        self._joints: dict[str, _Joint] = {}
        self.tracked: set[str] = set()
        """The frames that are on /tf, as opposed to the fixtures of /tf_static."""

    def hear(self, parent: str, child: str, link: Link, level: bool, moves: bool) -> None:
        """Take in a transform."""
        joint = _Joint(parent, link, level, moves)
        if self._joints.setdefault(child, joint) != joint:
            self._joints[child] = joint._replace(moves=True)

    def is_a_vehicle(self, frame: str) -> bool:
        """Whether a frame moves in a fixed one, or holds still there under a vehicle's name.

        A vehicle's part is none, nor is a drifting `odom`.
        """
        joint = self._joints[frame]
        root = joint.parent not in self._joints and not BODY.search(joint.parent)
        based = root or _FIXED.fullmatch(joint.parent)
        named = frame in self.tracked and (BODY.search(frame) or NUMBERED.fullmatch(owner(frame)))
        return bool((joint.moves or named) and based and not _FIXED.fullmatch(frame))

    def anchor(self, frame: str) -> tuple[str, Link]:
        """The outermost frame that still, level transforms lead to, and `frame`'s place in it."""
        link, passed = Link(), set()
        while (joint := self._joints.get(frame)) and joint.level and not joint.moves:
            if frame in passed:
                break
            passed.add(frame)
            frame, link = joint.parent, link.then(joint.link)
        return frame, link


def owner(frame: str) -> str:
    """The vehicle that a frame is named after, as `uav1/base_link` is; empty if there is none."""
    return BODY.sub("", frame).rpartition("/")[2]

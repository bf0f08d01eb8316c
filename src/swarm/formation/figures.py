"""The figures by which a formation's flight is judged."""

from typing import Any

import numpy as np

from swarm.formation.leader import Leader
from swarm.formation.planner import Plan
from swarm.world import slots
from swarm.world.polyline import along, distances
from swarm.world.records import Array


def turning(points: Array) -> float:
    """The sum of the angles between a path's steps, in degrees."""
    steps = np.diff(points, axis=0)
    lengths = np.linalg.norm(steps, axis=1)
    ways = steps[lengths > 1e-3] / lengths[lengths > 1e-3, None]
    return float(np.degrees(np.arccos(np.clip((ways[1:] * ways[:-1]).sum(axis=1), -1, 1))).sum())


def path_figures(points: Array) -> dict[str, float]:
    """Length in m, and turning ÷ length in °/m: after resampling at 1 m, and as flown."""
    marks = distances(points)
    length = float(marks[-1])
    even = along(points, marks, np.arange(0.0, length + 1e-9))
    return {
        "path": length,
        "smoothness": turning(even) / max(length, 1e-9),
        "raw_smoothness": turning(points) / max(length, 1e-9),
    }


def plan_figures(plan: Plan) -> dict[str, Any]:
    """Who found the leader's path, and its figures."""
    figures = {f"leader_{key}": value for key, value in path_figures(plan.points).items()}
    return {"planner": plan.planner, **figures}


class Log:
    """Follows a flight a tick at a time, and sums it up."""

    def __init__(self, leader: Leader, radius: float) -> None:
        self._leader, self._radius = leader, radius
        self._flown: list[Array] = []
        self._slots: list[Array] = []
        self._rigid: list[Array] = []
        self._routed = 0

    def add(self, places: Array, routed: Array) -> None:
        """Before the leader's next step, note the followers' (x, y, z), and who is routed."""
        leader = self._leader
        self._flown.append(places)
        self._routed += int(routed.sum())
        self._slots.append(leader.places)
        self._rigid.append(slots.placed(leader.offsets, leader.position, leader.facing))

    def summary(self) -> dict[str, Any]:
        """Plain data. Followers' figures are means over them, and errors also over time."""
        flown = np.array(self._flown or [self._leader.places])
        paths = [path_figures(track) for track in flown.transpose(1, 0, 2)]
        errors, bent = (
            np.linalg.norm(flown - (meant or flown), axis=2) for meant in (self._slots, self._rigid)
        )
        least, downwash = self._gaps(flown)
        return {
            **plan_figures(self._leader.plan),
            **{f"follower_{key}": float(np.mean([p[key] for p in paths])) for key in paths[0]},
            "slot_error": float(errors.mean()),
            "worst_slot_error": float(errors.max()),
            "shape_error": float(bent.mean()),
            "routed": self._routed / errors.size,
            "min_separation": least if np.isfinite(least) else None,
            "downwash_ticks": downwash,
        }

    def _gaps(self, flown: Array) -> tuple[float, int]:
        """The least distance between mates, and the pair-ticks on which one is under another."""
        least, downwash = np.inf, 0
        for index in range(1, flown.shape[1]):
            apart = flown[:, :index] - flown[:, index, None]
            aside, below = np.hypot(apart[..., 0], apart[..., 1]), abs(apart[..., 2])
            least = min(least, float(np.hypot(aside, below).min()))
            under = (aside < 2 * self._radius) & (below < slots.DOWNWASH * self._radius)
            downwash += int(under.sum())
        return least, downwash

"""The `formation` block of a scenario file."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field, PlainSerializer, model_validator

from swarm.common.documents import Document, PlacedError
from swarm.world import slots
from swarm.world.placement import Spots
from swarm.world.records import TICK, Array
from swarm.world.schema import Coordinate, Length, Name, Position, Seconds, VehicleLimits

LEADER = "leader"  # the virtual leader's name, on the link and among the nodes
MAX_FOLLOWERS = 250
MAX_RANGE = 20_000  # separations from the start to the goal
SPACING = 5 / 3  # separations, where none is given

Gain = Annotated[float, Field(gt=0, le=1e6)]
Offset = Annotated[tuple[Coordinate, ...], Field(min_length=2, max_length=3)]
ShapeName = Annotated[
    Literal["triangle", "v", "diamond", "line", "column", "grid"],
    BeforeValidator(lambda name: name.lower() if isinstance(name, str) else name),
]


class Apf(Document):
    """The followers' potential field. config/formation/apf.yaml has the usual values."""

    enhanced: bool | None = None
    """False gives constant gains and a fixed step, as in the standard field."""
    k_att: Gain | None = None
    """The attraction's base gain."""
    rho: float | None = Field(None, ge=0, le=1e3)
    """How much that gain grows far from the slot."""
    eta: Gain | None = None
    """m; the distance at which half of that growth is reached."""
    k_rep: float | None = Field(None, ge=0, le=1e6)
    """The repulsion's base gain; 0 turns it off, and the tangential force with it."""
    xi: float | None = Field(None, ge=0, le=10)
    """How sharply that gain grows near an obstacle or a mate."""
    tau: Gain | None = None
    """m; keeps that gain finite."""
    obstacle_range: Gain | None = None
    """m from a follower's center, within which an obstacle repels it."""
    mate_range: Gain | None = None
    """m beyond the separation, within which a mate repels it."""
    step: Gain | None = None
    """m; the longest step in a tick."""
    mu: Gain | None = None
    """m²; how much a near obstacle shortens the step."""
    look_ahead: float | None = Field(None, ge=TICK, le=60)
    """s of flight over which the tangential force acts; 0.7 in lanes, if nothing is hidden."""


class Layout(Document):
    """A named shape, or explicit offsets."""

    shape: ShapeName | None = None
    """A triangle if left out."""
    spacing: Length | None = None
    """m between the nearest slots of a named shape."""
    offsets: tuple[Offset, ...] | None = Field(None, min_length=1, max_length=MAX_FOLLOWERS)
    """m forward, left and, if given, up from the leader."""

    @model_validator(mode="after")
    def _one_layout(self) -> "Layout":
        if self.offsets and (self.shape or self.spacing):
            raise PlacedError(["offsets"], "give either offsets, or a shape and its spacing")
        return self


class Change(Layout):
    """A new layout, taken up in flight. What it leaves out stays as it was."""

    at: Seconds
    """s; when the change begins."""


class Formation(Layout):
    """Followers that fly round a virtual leader."""

    start: Position
    """[x, y] or [x, y, z] of the leader."""
    goal: Position
    """Of the leader, which is the middle of a named shape."""
    count: int | None = Field(None, ge=1, le=MAX_FOLLOWERS)
    """Followers; `names` or `offsets` may give their number instead."""
    names: tuple[Name, ...] | None = Field(None, min_length=1, max_length=MAX_FOLLOWERS)
    """f1, f2... if left out."""
    separation: Length | None = None
    """m that mates keep between their centers; at least their diameter."""
    vehicle: VehicleLimits | None = None
    """Limits that differ from the scenario's."""
    changes: tuple[Change, ...] = Field((), max_length=100)
    """New layouts to take up in flight."""
    planner: Literal["ddqn", "router", "apf"] = "ddqn"
    """Of the leader's path: the network, the router, or the standard potential field."""
    model: Annotated[Path, PlainSerializer(str)] | None = None
    """A leader network in place of the shipped one; relative to the scenario file."""
    close_up: bool = True
    """False holds the slots rigid, and leaves every obstacle to the potential field."""
    hidden_obstacles: tuple[Annotated[int, Field(ge=0)], ...] = ()
    """Those of `obstacles`, counted from 0, that only the followers' maps hold."""
    apf: Apf = Apf()
    freeze_at: dict[Name, Seconds] = Field(default_factory=dict)
    """s at which each named follower stops dead."""

    @property
    def size(self) -> int:
        """The number of followers."""
        return self.count or len(self.names or self.offsets or ())

    @property
    def followers(self) -> list[str]:
        """Their names."""
        return list(self.names or (f"f{k + 1}" for k in range(self.size)))

    def least_gap(self, radius: float) -> float:
        """The separation of followers of this radius, in m."""
        return max(self.separation or 0.0, 2 * radius)

    def least_spacing(self, radius: float) -> float:
        """The least horizontal distance in m between two slots of any of its layouts."""
        return float(min(slots.level_gaps(each, radius).min() for each in self.layouts(radius)))

    def ends(self, altitude: float) -> tuple[Array, Array]:
        """The leader's start and goal. Without heights, they are on the layer and level."""
        start = (*self.start, altitude)[:3]
        return np.array(start, float), np.array((*self.goal, start[2])[:3], float)

    def layouts(self, radius: float) -> list[Array]:
        """Each follower's offset at the start, and then after each change."""
        shape, spacing = "triangle", SPACING * self.least_gap(radius)
        found: list[Array] = []
        for layout in (self, *self.changes):
            shape, spacing = layout.shape or shape, layout.spacing or spacing
            if layout.offsets:
                offsets = np.array([(*offset, 0.0)[:3] for offset in layout.offsets], float)
            else:
                offsets = slots.shape_offsets(shape, self.size, spacing)
            found.append(offsets[slots.assign(found[-1], offsets)] if found else offsets)
        return found

    def spots(self, radius: float, altitude: float) -> Spots:
        """The followers' first and final slots."""
        (start, goal), layouts = self.ends(altitude), self.layouts(radius)
        facing = slots.heading(start, goal)
        first, last = (
            slots.placed(layouts[0], start, facing),
            slots.placed(layouts[-1], goal, facing),
        )
        return Spots(first, last, np.full(self.size, radius))

    def check_gaps(self, radius: float) -> None:
        """Raise `PlacedError` for a layout whose slots are too close for this radius."""
        least = self.least_gap(radius)
        for index, (layout, offsets) in enumerate(
            zip((self, *self.changes), self.layouts(radius), strict=True)
        ):
            place: list[str | int] = ["changes", index - 1] if index else []
            place = ["formation", *place, "offsets" if layout.offsets else "spacing"]
            gap = float(slots.level_gaps(offsets, radius).min())
            apart = np.linalg.norm(offsets[:, None] - offsets, axis=2)[
                np.triu_indices(self.size, 1)
            ]
            nearest = float(apart.min(initial=np.inf))
            if self.separation and nearest < self.separation - 1e-9:
                cause = f"a spacing of {nearest:g} m is below the separation of {least:g} m"
            elif nearest <= 2 * radius + 1e-9:
                cause = f"at a spacing of {nearest:g} m, drones of radius {radius:g} m touch"
            elif gap < least - 1e-9:
                cause = (
                    f"one slot is in another's downwash: put them {least:g} m apart horizontally, "
                    f"or {slots.DOWNWASH * radius:g} m vertically"
                )
            else:
                continue
            raise PlacedError(place, cause)

    @model_validator(mode="after")
    def _consistent(self) -> "Formation":
        if not self.size:
            raise PlacedError(["count"], "give the number of followers")
        lists = [(["names"], self.names), (["offsets"], self.offsets)]
        before: Layout = self
        for index, change in enumerate(self.changes):
            if index and change.at <= self.changes[index - 1].at:
                raise PlacedError(["changes", index, "at"], "list the changes in order of time")
            if not (change.shape or change.offsets or (change.spacing and not before.offsets)):
                raise PlacedError(["changes", index], "give a shape or offsets")
            if change.offsets and len(change.offsets) != self.size:
                cause = f"{len(change.offsets)} are given for {self.size} followers"
                raise PlacedError(["changes", index, "offsets"], cause)
            before = change
        for place, given in lists:
            if given and len(given) != self.size:
                raise PlacedError(place, f"{len(given)} are given for {self.size} followers")
        if len({LEADER, *self.followers}) <= self.size:
            raise PlacedError(["names"], f"each must differ from the others, and from '{LEADER}'")
        for name in self.freeze_at.keys() - set(self.followers):
            raise PlacedError(["freeze_at", name], f"no follower is named '{name}'")
        return self

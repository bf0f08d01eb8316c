"""The terms of the training reward, as a recipe states them."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from swarm.common.documents import Document
from swarm.common.plugins import checked_name

Weight = Annotated[float, Field(ge=-1e6, le=1e6)]
PluginName = Annotated[str, AfterValidator(checked_name)]


class Reward(Document):
    """Weights of the reward's terms. Those marked "a tick" are averaged over a decision's ticks."""

    progress: Weight = 1.0
    """For each `progress_unit` gained on the next waypoint, a tick."""
    progress_unit: Literal["tick", "metre"] = "tick"
    """`tick` is the distance that the drone covers in a tick at top speed."""
    time: Weight = -1.0
    """A tick."""
    conflict: Weight = -1.0
    """For each neighbor whose region overlaps the drone's, a tick: the indicator."""
    overlap: Weight = -1.0
    """For each neighbor, times the root of the overlap in radii², a tick: the graded penalty."""
    overlap_scale: float = Field(1.2, ge=1, le=3)
    """The graded penalty enlarges the regions by this, so that it begins before a conflict."""
    shape: Literal["region", "mirrored", "circle"] = "region"
    """What those two penalties see: the region, its mirror image, or a circle of its area."""
    separation: Weight = 0.0
    """For each neighbor within `separation_range`, a tick: the flat penalty."""
    closeness: Weight = 0.0
    """For each such neighbor, times that range over its distance (10 at most), a tick: graded."""
    separation_range: float = Field(2.0, gt=1, le=20)
    """Times the sum of the two radii."""
    crowd: int | None = Field(None, ge=2)
    """In a world of more drones than this, penalties between near drones shrink in step."""
    off_layer: float = Field(1.0, ge=0, le=1)
    """A factor on the terms between drones, for one that changes height where it is free to."""
    pass_side: Weight = -3.0
    """For each radian that the line of sight to a drone that is due to be met turns wrongly."""
    near_pass_side: Weight = -1.0
    """The same, for any drone in an encounter."""
    line_up: Weight = -0.3
    """For heading to pass a drone that is due to be met too near or on the wrong side, a tick."""
    intervention: Weight = -0.5
    """For the safety filter having to act, a tick."""
    effort: Weight = -0.05
    """Times the square of the acceleration, as a share of its limit, a tick."""
    jerk: Weight = 0.0
    """Times the square of the change of that share since the last tick, a tick."""
    straying: Weight = 0.0
    """For any speed across the line to the waypoint, a tick. It keeps long legs straight."""
    terms: dict[PluginName, Weight] = Field(default_factory=dict, max_length=100)
    """Terms of your own, each as `FILE.py:NAME` or `MODULE:NAME` with its weight, a tick."""
    goal: Weight = 0.0
    """On arrival, or on landing where drones land. It ends a drone's episode, as those below do."""
    collision: Weight = -50.0
    """On touching a drone."""
    obstacle: Weight = -50.0
    """On touching an obstacle or leaving the bounds."""
    timeout: Weight | None = None
    """At the time limit. Without it, the limit only cuts the episode short."""
    stall: Weight | None = None
    """After ten seconds without progress. Without it, the episode goes on."""
    spin: Weight | None = None
    """After two whole turns in one direction. Without it, the episode goes on."""

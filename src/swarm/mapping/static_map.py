"""What a pilot knows of obstacles before it flies, to which each map that it is sent adds."""

from typing import NamedTuple

from swarm.mapping.distance_field import DistanceField, box_field, grid_field, obstacle_field, union
from swarm.messages.boxes import BoxKind
from swarm.world.obstacles import Grid
from swarm.world.records import Array
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace
from swarm.world.schema import Obstacle
from swarm.world.settings import settings_of

OUTSIZE = 3.0  # times the usual radius, up to which a drone shares the usual field


class Fields(NamedTuple):
    """A map that is ready to fly by."""

    field: DistanceField
    seen: DistanceField | None = None
    """The same with its unseen cells as obstacles, if it has any."""
    headroom: Array | None = None
    """Boxes, as rows of (x, y, x1, y1, low, high), within which a drone may climb and sink."""


class StaticMap(NamedTuple):
    """An airspace's obstacles, for drones whose radius and margin come to about `reach` m."""

    field: DistanceField
    reach: float
    obstacles: tuple[Obstacle, ...]
    height_error: float

    @classmethod
    def of(cls, airspace: Airspace, roster: Roster) -> "StaticMap":
        """It hardly depends on the roster, so a drone flies the same alone and in a batch."""
        settings = settings_of(airspace)
        radius = max(airspace.vehicle.radius, float(roster.drones["radius"].max()) / OUTSIZE)
        reach = radius + settings.position_error + settings.tracking_error
        return cls(
            obstacle_field(airspace.obstacles, reach),
            reach,
            airspace.obstacles,
            settings.height_error,
        )

    def with_grid(self, grid: Grid | None) -> Fields:
        """The fields with a grid's cells, which are of full height."""
        field = union([self.field, grid_field(grid, self.reach)])
        if grid is None or grid.unseen is None:
            return Fields(field)
        unseen = Grid(grid.unseen, grid.resolution, grid.x, grid.y)
        return Fields(field, union([field, grid_field(unseen, self.reach)]))

    def with_boxes(self, boxes: Array) -> Fields:
        """The fields with a sensor's boxes, as rows of `messages.boxes.FIELDS`."""
        hits, unseen, headroom = (boxes[boxes[:, -1] == kind, :-1] for kind in BoxKind)
        # The drone's own sensor placed them, so they share its usual error of height.
        hits[:, 4:] += [self.height_error, -self.height_error]
        field = union([self.field, box_field(hits, self.reach)])
        return Fields(field, union([field, box_field(unseen, self.reach)]), headroom)

"""What a pilot knows of obstacles before it flies, to which each map that it is sent adds."""

from typing import NamedTuple

from swarm.mapping.distance_field import DistanceField, grid_field, obstacle_field, union
from swarm.world.obstacles import Grid
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace
from swarm.world.schema import Obstacle
from swarm.world.settings import settings_of

OUTSIZE = 3.0  # times the usual radius, up to which a drone shares the usual field


class StaticMap(NamedTuple):
    """An airspace's obstacles, for drones whose radius and margin come to about `reach` m."""

    field: DistanceField
    reach: float
    obstacles: tuple[Obstacle, ...]

    @classmethod
    def of(cls, airspace: Airspace, roster: Roster) -> "StaticMap":
        """It hardly depends on the roster, so a drone flies the same alone and in a batch."""
        settings = settings_of(airspace)
        radius = max(airspace.vehicle.radius, float(roster.drones["radius"].max()) / OUTSIZE)
        reach = radius + settings.position_error + settings.tracking_error
        return cls(obstacle_field(airspace.obstacles, reach), reach, airspace.obstacles)

    def with_grid(self, grid: Grid | None) -> tuple[DistanceField, DistanceField | None]:
        """The field with a grid's obstacles; and with its unseen cells too, if it has any."""
        field = union([self.field, grid_field(grid, self.reach)])
        if grid is None or grid.unseen is None:
            return field, None
        unseen = Grid(grid.unseen, grid.resolution, grid.x, grid.y)
        return field, union([field, grid_field(unseen, self.reach)])

"""One drone's map from its range sensor, with the fence and the no-fly zones."""

import math
from collections import deque

import numpy as np

from swarm.common.compiled import kernel
from swarm.mapping.memory import SIDE, Memory
from swarm.mapping.prisms import boxes_of
from swarm.mapping.sweeps import Placement, level_ends, sector_ends, sweep
from swarm.mapping.volume import Volume
from swarm.mapping.zones import cell_size, zone_cells
from swarm.messages.boxes import BoxKind
from swarm.messages.cdr import SECOND, MessageError
from swarm.messages.motion import Motion, Pose
from swarm.messages.ranges import Cloud, Scan
from swarm.world.equipment import Sensor
from swarm.world.kinematics import norm
from swarm.world.obstacles import Grid
from swarm.world.records import TICK, Array
from swarm.world.scenario import Airspace

GROUND = 0.3  # m above the pads, up to which a point is the ground
POSE_GAP = 0.15  # s; a message with no odometry this near to it cannot be placed
MATE_LIFE = 1.0  # s of silence after which a fleet mate is an obstacle like any other
HOVERING = 0.5  # m/s
COLUMN = 2.0  # reaches; the radius of the column in which a drone took off


class Mapper:
    """`radius` is the drone's and `reach` adds its margin; `mate_reach` is the fleet's largest.

    A drone that stands still below the height `grounded` is where it will take off.
    """

    def __init__(
        self,
        airspace: Airspace,
        sensor: Sensor,
        radius: float,
        reach: float,
        mate_reach: float,
        grounded: float = GROUND,
    ) -> None:
        self._airspace, self._sensor = airspace, sensor
        self._radius, self._reach, self._mate_reach = radius, reach, mate_reach
        self._memory = Memory(cell_size(reach))
        self._track: deque[tuple[Motion, Array]] = deque(maxlen=200)
        self._mates: dict[str, Motion] = {}
        self._zones: tuple[list[int], Array] | None = None
        self._height = self._presumed_at = math.inf
        self._volume = Volume(self._memory.cell) if sensor.kind == "cloud" else None
        self._grounded = grounded
        self._pad: tuple[float, float] | None = None

    def move(self, own: Motion, attitude: Array) -> None:
        """Take the drone's odometry, with the matrix of its attitude."""
        self._track.append((own, attitude))
        if own.pose.z <= self._grounded and math.hypot(own.pose.vx, own.pose.vy) < HOVERING:
            self._pad = own.pose.x, own.pose.y

    def hear(self, mate: Motion) -> None:
        """Take another drone's broadcast."""
        self._mates[mate.name] = mate

    def sense(self, message: Scan | Cloud, now: float) -> None:
        """Take a sensor's message; `now` is on a steady clock. Raises `MessageError`."""
        own, attitude = self._odometry_at(message.stamp)
        position = _position_at(own, message.stamp)
        found = sweep(message, self._sensor, Placement(position, attitude))
        if not (len(found.ends) if found.ends is not None else np.any(found.bearings)):
            raise MessageError("it shows nothing at the drone's height")
        self._height = float(position[2])
        points = _outside(found.points, position, float(self._radius), GROUND)  # not its legs
        hits = self._without_mates(points, position, message.stamp)
        ends = found.ends
        if ends is None:
            ends = level_ends(found, self._level(points), self._sensor.range)
        self._memory.center_on(position)
        self._presume(own, position)
        self._memory.record(found.origin, ends, self._level(hits), self._height, self._reach, now)
        if self._volume:
            self._volume.follow(self._memory.corner, self._height)
            self._volume.record(found.origin, sector_ends(found, self._sensor.range), hits, now)

    def grid(self, now: float) -> Grid:
        """The map round the drone, at its height, with every zone."""
        memory = self._memory
        if not self._zones or self._zones[0] != memory.corner.tolist():
            shape = np.array([SIDE, SIDE])
            cells = zone_cells(self._airspace, self._reach, memory.cell, memory.corner, shape)
            self._zones = memory.corner.tolist(), cells
        occupied, clear = memory.view(self._height, self._reach, now - self._sensor.memory)
        occupied |= self._zones[1]
        return self._grid(occupied, ~(occupied | clear))

    def boxes(self, now: float) -> Array:
        """What the sensor has shown, with its heights, as rows of `messages.boxes.FIELDS`."""
        height, since = self._height, now - self._sensor.memory
        occupied, clear = self._memory.view(height, self._reach, since)
        floor, ceiling = np.where(occupied, np.inf, -np.inf), np.full((SIDE, SIDE), np.inf)
        low = high = np.full((SIDE, SIDE), np.nan)
        if self._volume:
            floor, ceiling, low, high = self._volume.spans(height, since)
            clear |= (low <= height - self._reach) & (high >= height + self._reach)
        low, high = np.fmin(low, height - 1e-3), np.fmax(high, height + 1e-3)
        if self._pad:
            column = self._memory.disc(np.array([*self._pad, 0.0]), COLUMN * self._reach)
            low[column], high[column] = -np.inf, np.inf
        sky, gap = np.full((SIDE, SIDE), np.inf), (floor < height) & (height < ceiling)
        parts = (
            (BoxKind.OBSTACLE, floor > -np.inf, (-sky, floor)),
            (BoxKind.OBSTACLE, ceiling < np.inf, (ceiling, sky)),
            (BoxKind.UNSEEN, gap & ~clear, None),
            (BoxKind.HEADROOM, sky > 0, (low, high)),
        )
        found = [
            np.insert(boxes_of(self._grid(cells), spans and np.dstack(spans)), 6, kind, axis=1)
            for kind, cells, spans in parts
        ]
        return np.vstack(found)

    def _grid(self, occupied: Array, unseen: Array | None = None) -> Grid:
        x, y = (self._memory.corner * self._memory.cell).tolist()
        return Grid(occupied, self._memory.cell, x, y, unseen)

    def _level(self, points: Array) -> Array:
        return points.compress(abs(points[:, 2] - self._height) <= self._reach, axis=0)

    def _odometry_at(self, stamp: int) -> tuple[Motion, Array]:
        nearest = min(self._track, key=lambda each: abs(each[0].stamp - stamp), default=None)
        if nearest is None or abs(nearest[0].stamp - stamp) > POSE_GAP * SECOND:
            raise MessageError("there is no odometry from the time of its stamp")
        return nearest

    def _presume(self, own: Motion, position: Array) -> None:
        """A sensor may not show the drone's sides, so the place where it rose counts as free."""
        rose = abs(position[2] - self._presumed_at) > self._reach / 4
        still = math.hypot(own.pose.vx, own.pose.vy) < HOVERING
        if still and (rose or not self._memory.is_clear(position, self._reach)):
            across = math.radians((self._sensor.field_of_view or (360,))[0])
            blind = 1 / math.sin(min(across, math.pi) / 2)
            self._memory.presume_clear(position, self._reach * min(blind + 1, 4))
            self._presumed_at = position[2]

    def _without_mates(self, points: Array, position: Array, stamp: int) -> Array:
        life = MATE_LIFE * SECOND
        self._mates = {name: m for name, m in self._mates.items() if abs(stamp - m.stamp) < life}
        for mate in self._mates.values():
            center = _position_at(mate, stamp)
            size = self._mate_reach + TICK * math.hypot(mate.pose.vx, mate.pose.vy)
            if math.dist(center, position) < self._sensor.range + size:
                points = _outside(points, center, size, GROUND)
        return points


def warm_up() -> None:
    """Compile the map's kernels, so that none is compiled in flight."""
    sensor = Sensor(kind="cloud", topic="points", range=4, field_of_view=(90, 60))
    mapper = Mapper(Airspace(), sensor, 1.0, 1.0, 1.0)
    mapper.move(Motion(0, "own", Pose(0.0, 0.0, 1.0, *[0.0] * 4)), np.eye(3))
    mapper.sense(Cloud(0, "camera", np.ones((2, 3), np.float32)), 0.0)
    mapper.boxes(0.0)


def _position_at(motion: Motion, stamp: int) -> Array:
    x, y, z, _, vx, vy, vz = motion.pose
    return np.array([x, y, z]) + np.array([vx, vy, vz]) * ((stamp - motion.stamp) / SECOND)


@kernel
def _outside(points: Array, center: Array, radius: float, floor: float) -> Array:
    """The points that are more than `radius` m from `center`, and higher than `floor`."""
    kept, count = np.empty_like(points), 0
    for k in range(len(points)):
        x, y, z = points[k, 0], points[k, 1], points[k, 2]
        if z > floor and norm(x - center[0], y - center[1], z - center[2]) > radius:
            kept[count, 0], kept[count, 1], kept[count, 2] = x, y, z
            count += 1
    return kept[:count]

"""The user's own commands: velocities on NAME/cmd_vel_in, and waypoints on NAME/path."""

from typing import NamedTuple

from swarm.messages.cdr import MessageError, Reader, require_shared_frame
from swarm.messages.motion import MAX_SPEED, require_within
from swarm.world.kinematics import Vector
from swarm.world.schema import MAX_COORDINATE

MAX_POSES = 5000  # of one path
BODY_FRAMES = ("base_link", "base_footprint")

Twist = tuple[float, float, float, float]
"""vx, vy and vz in m/s, and the yaw rate in rad/s."""


class WantedVelocity(NamedTuple):
    """A message of NAME/cmd_vel_in. Its stamp is 0 if it has none."""

    stamp: int
    twist: Twist
    in_body: bool
    """Whether x points along the drone's heading and y to its left, rather than east and north."""


def decode_wanted(raw: bytes, stamped: bool = True, body: str = "") -> WantedVelocity:
    """Read a TwistStamped, or a Twist, which is in the body frame. `body` also names that frame."""
    message = Reader(raw)
    stamp, frame = message.header() if stamped else (0, BODY_FRAMES[0])
    in_body = bool(frame) and (frame == body or frame.rpartition("/")[2] in BODY_FRAMES)
    if not in_body:
        require_shared_frame(frame)
    vx, vy, vz, _, _, yaw_rate = message.numbers("d", 6)
    require_within(MAX_SPEED, "velocity", vx, vy, vz, yaw_rate)
    return WantedVelocity(stamp, (vx, vy, vz, yaw_rate), in_body)


def decode_path(raw: bytes) -> list[Vector]:
    """The positions of a nav_msgs/Path. Refuses another frame, a NaN and absurd values."""
    message, points = Reader(raw), []
    require_shared_frame(message.header()[1])
    if (count := message.length()) > MAX_POSES:
        raise MessageError(f"it has {count:,} poses; the limit is {MAX_POSES:,}")
    for _ in range(count):
        require_shared_frame(message.header()[1])
        x, y, z, *_ = message.numbers("d", 7)
        require_within(MAX_COORDINATE, "position", x, y, z)
        points.append((x, y, z))
    return points

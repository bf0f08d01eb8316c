"""The formation leader's reference, as a sensor_msgs/MultiDOFJointState.

Each joint is a follower's slot, named after it, or the leader itself. Twists are in the world
frame, and there are none once every slot is at its final place.
"""

from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from swarm.messages.cdr import MessageError, require_shared_frame
from swarm.messages.motion import MAX_SPEED, level_transform
from swarm.messages.typestore import deserialize, header, message_class, serialize, stamp_of, vector
from swarm.world.schema import MAX_COORDINATE

_TYPE = "sensor_msgs/MultiDOFJointState"


class Reference(NamedTuple):
    """`slots` gives (x, y, z, vx, vy, vz) by name."""

    stamp: int
    slots: dict[str, tuple[float, ...]]
    final: bool


def encode_reference(reference: Reference) -> bytes:
    """A message for /reference."""
    stamp, slots, final = reference
    twist, no_turn = message_class("geometry_msgs/Twist"), vector(0.0, 0.0, 0.0)
    transforms = [level_transform(*slot[:3]) for slot in slots.values()]
    twists = [] if final else [twist(vector(*slot[3:]), no_turn) for slot in slots.values()]
    return serialize(_TYPE, header(stamp), list(slots), transforms, twists, [])


@lru_cache(maxsize=32)  # the followers of one process all hear the same message
def decode_reference(raw: bytes) -> Reference:
    """Read a message from /reference. Refuses another frame, a NaN and absurd values."""
    message, xyz = deserialize(_TYPE, raw), attrgetter("x", "y", "z")
    require_shared_frame(message.header.frame_id)
    stamp, names = stamp_of(message), message.joint_names
    places = [xyz(transform.translation) for transform in message.transforms]
    twists = [xyz(twist.linear) for twist in message.twist]
    if len(places) != len(names) or len(twists) not in (0, len(names)):
        raise MessageError("its arrays differ in length")
    for rows, limit in ((places, MAX_COORDINATE), (twists, MAX_SPEED)):
        if not all(abs(value) <= limit for row in rows for value in row):
            raise MessageError("it holds a value that is absurd, or not finite")
    velocities = twists or [(0.0, 0.0, 0.0)] * len(names)
    rows = [place + velocity for place, velocity in zip(places, velocities, strict=True)]
    return Reference(stamp, dict(zip(names, rows, strict=True)), not twists)

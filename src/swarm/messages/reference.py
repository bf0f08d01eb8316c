"""The formation leader's reference, as a sensor_msgs/MultiDOFJointState.

Each joint is a follower's slot, named after it, or the leader itself. Twists are in the world
frame, and there are none once every slot is at its final place.
"""

from functools import lru_cache
from typing import NamedTuple

from swarm.messages.cdr import MessageError, Reader, Writer, require_shared_frame
from swarm.messages.motion import MAX_SPEED, level
from swarm.world.schema import MAX_COORDINATE


class Reference(NamedTuple):
    """`slots` gives (x, y, z, vx, vy, vz) by name."""

    stamp: int
    slots: dict[str, tuple[float, ...]]
    final: bool


def encode_reference(reference: Reference) -> bytes:
    """A message for /reference."""
    slots = reference.slots
    message = Writer().header(reference.stamp).numbers("I", len(slots))
    for name in slots:
        message.text(name)
    message.numbers("I", len(slots))
    for slot in slots.values():
        message.numbers("d", *slot[:3], *level(0.0))
    moving = [] if reference.final else list(slots.values())
    message.numbers("I", len(moving))
    for slot in moving:
        message.numbers("d", *slot[3:], 0, 0, 0)
    return message.numbers("I", 0).done()


@lru_cache(maxsize=32)  # the followers of one process all hear the same message
def decode_reference(raw: bytes) -> Reference:
    """Read a message from /reference. Refuses another frame, a NaN and absurd values."""
    message = Reader(raw)
    stamp, frame = message.header()
    require_shared_frame(frame)
    names = [message.text() for _ in range(message.length())]
    places = [message.numbers("d", 7)[:3] for _ in range(message.length())]
    twists = [message.numbers("d", 6)[:3] for _ in range(message.length())]
    if len(places) != len(names) or len(twists) not in (0, len(names)):
        raise MessageError("its arrays differ in length")
    for rows, limit in ((places, MAX_COORDINATE), (twists, MAX_SPEED)):
        if not all(abs(value) <= limit for row in rows for value in row):
            raise MessageError("it holds a value that is absurd, or not finite")
    velocities = twists or [(0.0, 0.0, 0.0)] * len(names)
    rows = [place + velocity for place, velocity in zip(places, velocities, strict=True)]
    return Reference(stamp, dict(zip(names, rows, strict=True)), not twists)

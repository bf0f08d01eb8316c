"""Turns map messages into distance fields on another thread, so that no map delays a command."""

import zlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait

from swarm.common.errors import InputError
from swarm.mapping.static_map import StaticMap
from swarm.messages.boxes import decode_boxes
from swarm.messages.cdr import MessageError
from swarm.messages.maps import decode_map, is_picture
from swarm.onboard.signals import Map
from swarm.world.obstacles import digest_of

Loader = Callable[[bytes, StaticMap], Map]

_THREAD = ThreadPoolExecutor(1)


def load_map(raw: bytes, known: StaticMap) -> Map:
    """Read a map message, and add it to what is `known`. That is slow for a large map."""
    grid = None if is_picture(raw, digest_of(known.obstacles)) else decode_map(raw)
    return Map(zlib.crc32(raw), *known.with_grid(grid))


def load_boxes(raw: bytes, known: StaticMap) -> Map:
    """The same for a message from NAME/map_3d."""
    return Map(zlib.crc32(raw), *known.with_boxes(decode_boxes(raw)))


class MapWorker:
    """Takes map messages, and has the newest map that is ready."""

    def __init__(self, known: StaticMap) -> None:
        self._known = known
        self.map: Map | None = None
        self.refusal = ""
        """Why the last message that was worked on could not be used."""
        self._message = b""
        self._pending: list[Future[Map]] = []

    @property
    def busy(self) -> bool:
        """Whether a message is yet to be collected."""
        return bool(self._pending)

    def submit(self, raw: bytes, load: Loader) -> None:
        """Take a message, and the function that reads it."""
        if raw == self._message:
            return
        if self._pending and self._pending[-1].cancel():  # it had not been begun, and is outdated
            self._pending.pop()
        self._message = raw
        self._pending.append(_THREAD.submit(load, raw, self._known))

    def collect(self, block: bool = False) -> None:
        """Take up the maps that are ready; with `block`, all of them."""
        if block:
            wait(self._pending)
        while self._pending and self._pending[0].done():
            try:
                self.map, self.refusal = self._pending.pop(0).result(), ""
            except (MessageError, InputError) as error:
                self.refusal = str(error)

"""Measures a pilot's maps on another thread, so that a large one delays no command."""

from concurrent.futures import Future, ThreadPoolExecutor

from swarm.common.errors import InputError
from swarm.messages.cdr import MessageError
from swarm.onboard.cockpit import Cockpit, Survey, survey

_THREAD = ThreadPoolExecutor(1)


class MapWorker:
    """Takes map messages, and gives a cockpit each map once it is ready to fly by."""

    def __init__(self, cockpit: Cockpit) -> None:
        self._cockpit = cockpit
        self._message = b""
        self._surveys: list[Future[Survey]] = []

    def take(self, raw: bytes, _: int) -> None:
        """Take a message from NAME/map."""
        if raw == self._message:
            return
        if self._surveys and self._surveys[-1].cancel():  # it had not been begun, and is outdated
            self._surveys.pop()
        self._message = raw
        self._surveys.append(_THREAD.submit(survey, raw))

    def hand_over(self) -> None:
        """Give the cockpit the maps that are ready."""
        while self._surveys and self._surveys[0].done():
            try:
                self._cockpit.set_map(self._surveys.pop(0).result())
            except (MessageError, InputError) as error:
                self._cockpit.refused["map"] = str(error)
        self._cockpit.surveying = bool(self._surveys)

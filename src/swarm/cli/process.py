"""How the `swarm` process meets Ctrl-C, a reader that has gone, and its own end.

It imports nothing heavy, so that it is in place before the slow imports begin.
"""

import atexit
import gc
import io
import os
import signal
import sys
import time
from typing import Any, NoReturn

GRACE = 2.0  # s after a signal in which another does not cut the clearing up short
_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run() -> None:
    """Run the command line. Stopped by a signal, it exits with 128 plus that signal's number."""
    stop = _Stop()
    try:
        stop.listen()
        gc.set_threshold(50_000)  # imports make many objects and no garbage
        sys.stdout, sys.stderr = _forgiving(sys.stdout), _forgiving(sys.stderr)
        from swarm.cli.main import main

        main()
    except BaseException as error:  # libraries turn an interrupt into all sorts of errors
        if not stop.signal or (isinstance(error, SystemExit) and not error.code):
            raise
        print("interrupted", file=sys.stderr)
        stop.wreck = error
        sys.exit(128 + stop.signal)
    finally:
        stop.close()
        gc.freeze()  # spares the last collection, a quarter of a second


class _Stop:
    """Turns each signal that asks for an end into a `KeyboardInterrupt`."""

    def __init__(self) -> None:
        self.signal, self._since = 0, -GRACE
        self.wreck: BaseException | None = None
        """Kept to the end, since freeing a compilation that was cut short can crash LLVM."""

    def listen(self) -> None:
        atexit.register(self._leave)  # the first registered is the last to run
        sys.unraisablehook = self._dropped
        for number in _STOPS:
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, self._received)

    def close(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        for number in _STOPS:
            signal.signal(number, signal.SIG_DFL)

    def _leave(self) -> None:
        if self.wreck:
            os._exit(128 + self.signal)

    def _received(self, number: int, _: object) -> None:
        if time.monotonic() - self._since > GRACE:
            self.signal, self._since = number, time.monotonic()
            _interrupt()

    def _dropped(self, dropped: Any) -> None:
        """Python drops an exception in a destructor or a callback, of which numba has many."""
        if dropped.exc_type is KeyboardInterrupt:
            signal.signal(signal.SIGALRM, _interrupt)
            signal.setitimer(signal.ITIMER_REAL, 0.001)
        elif not self.signal:
            sys.__unraisablehook__(dropped)


def _interrupt(*_: object) -> NoReturn:
    raise KeyboardInterrupt


class _Output(io.FileIO):
    """Once its reader has gone, as `head` does, the command still ends with its own status."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            if isinstance(error, BrokenPipeError) or self.fileno() != 1:
                return len(data)
            raise OSError(error.errno, error.strerror, "standard output") from None


def _forgiving(stream: Any) -> Any:
    if stream is None:
        return None
    raw = io.BufferedWriter(_Output(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(raw, stream.encoding, "backslashreplace", line_buffering=True)

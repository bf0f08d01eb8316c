"""The entry point of `swarm`, which handles signals, a closed output pipe and the exit.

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

GRACE = 2.0  # s after a signal during which further ones are ignored, so that cleanup can finish
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run() -> None:
    """Run the command line. Stopped by a signal, it exits with 128 plus that signal's number."""
    handler = _SignalHandler()
    try:
        handler.listen()
        gc.set_threshold(50_000)  # imports make many objects and no garbage
        sys.stdout, sys.stderr = (_pipe_tolerant(sys.stdout), _pipe_tolerant(sys.stderr))
        from swarm.cli.main import main

        main()
    except BaseException as error:  # libraries turn an interrupt into all sorts of errors
        if not handler.signal or (isinstance(error, SystemExit) and not error.code):
            raise
        print("interrupted", file=sys.stderr)
        handler.exception = error
        sys.exit(128 + handler.signal)
    finally:
        handler.close()
        gc.freeze()  # spares the last collection, a quarter of a second


class _SignalHandler:
    """Turns SIGINT, SIGTERM and SIGHUP into a `KeyboardInterrupt`."""

    def __init__(self) -> None:
        self.signal, self._since = 0, -GRACE
        self.exception: BaseException | None = None
        """Kept to the end, since freeing a compilation that was cut short can crash LLVM."""

    def listen(self) -> None:
        atexit.register(self._exit_now)  # the first registered is the last to run
        sys.unraisablehook = self._unraisable
        for number in _STOP_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, self._received)

    def close(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)

    def _exit_now(self) -> None:
        if self.exception:
            os._exit(128 + self.signal)

    def _received(self, number: int, _: object) -> None:
        if time.monotonic() - self._since > GRACE:
            self.signal, self._since = number, time.monotonic()
            _interrupt()

    def _unraisable(self, unraisable: Any) -> None:
        """Raise again an interrupt that Python swallowed in one of numba's many destructors."""
        if unraisable.exc_type is KeyboardInterrupt:
            signal.signal(signal.SIGALRM, _interrupt)
            signal.setitimer(signal.ITIMER_REAL, 0.001)
        elif not self.signal:
            sys.__unraisablehook__(unraisable)


def _interrupt(*_: object) -> NoReturn:
    raise KeyboardInterrupt


class _PipeTolerantFile(io.FileIO):
    """Discards output once the pipe is closed, as by `head`, so that the command can finish."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            if isinstance(error, BrokenPipeError) or self.fileno() != 1:
                return len(data)
            raise OSError(error.errno, error.strerror, "standard output") from None


def _pipe_tolerant(stream: Any) -> Any:
    if stream is None:
        return None
    raw = io.BufferedWriter(_PipeTolerantFile(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(raw, stream.encoding, "backslashreplace", line_buffering=True)

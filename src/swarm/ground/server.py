"""Serves a station's page on loopback, from threads of this process."""

import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from cheroot import wsgi
from flask import Flask

from swarm.common.errors import InputError
from swarm.ground.app import create_app
from swarm.ground.station import Station

ADDRESS = "127.0.0.1"
USUAL_PORT = 8770
READ_PERIOD = 0.1  # s between two readings of the topics, whether or not a page is open


class Served(NamedTuple):
    """A page that is being served."""

    port: int
    token: str
    opened: threading.Event
    """Is set by each request."""

    @property
    def address(self) -> str:
        """For watching."""
        return f"http://{ADDRESS}:{self.port}/"

    @property
    def link(self) -> str:
        """For giving orders. A browser keeps the part after the # to itself."""
        return f"{self.address}#token={self.token}"


@contextmanager
def serving(station: Station, port: int | None = None) -> Iterator[Served]:
    """Serve until the block ends. Without a `port`, it takes the usual one, or else any."""
    token, opened, stopping = secrets.token_urlsafe(16), threading.Event(), threading.Event()
    app = create_app(station, token)
    app.before_request(opened.set)
    server = _listen(app, [USUAL_PORT, 0] if port is None else [port])

    def read() -> None:
        while not stopping.wait(READ_PERIOD):
            station.state()

    with ExitStack() as stack:
        stack.callback(station.close)
        for work, stop in ((server.serve, server.stop), (read, stopping.set)):
            (thread := threading.Thread(target=work, daemon=True)).start()
            stack.callback(thread.join)
            stack.callback(stop)
        yield Served(int(server.bind_addr[1]), token, opened)


def _listen(app: Flask, ports: list[int]) -> wsgi.Server:
    for port in ports:
        server = wsgi.Server(
            (ADDRESS, port or _free_port()), app, request_queue_size=64, shutdown_timeout=1
        )
        server.max_request_header_size = 65_536
        try:
            server.prepare()
        except OSError:
            continue
        return server
    raise InputError(f"--port: {ports[0]} is in use, or is not open to this user; choose another")


def _free_port() -> int:
    """Given 0 itself, cheroot would keep the port from the next station for a minute."""
    with socket.create_server((ADDRESS, 0)) as probe:
        return int(probe.getsockname()[1])

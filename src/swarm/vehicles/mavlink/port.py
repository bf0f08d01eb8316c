"""The byte stream to an autopilot, which may come and go."""

import socket
from typing import Any, Protocol

import serial

MAX_DATAGRAMS = 200  # read in one go, so that a flood cannot stall the caller


class Port(Protocol):
    """Never blocks and never raises. `trouble` says why nothing gets through, if that is known."""

    trouble: str

    def read(self) -> bytes:
        """All that has arrived."""

    def write(self, data: bytes) -> None:
        """Send, or drop."""


class SerialPort:
    """A serial device, opened again whenever it is plugged back in."""

    def __init__(self, device: str, baud: int) -> None:
        self.trouble = ""
        self._serial = serial.Serial(None, baud, timeout=0, write_timeout=0.02, exclusive=True)
        self._serial.port = device

    def read(self) -> bytes:
        """See `Port`."""
        try:
            if not self._serial.is_open:
                self._serial.open()
            self.trouble = ""
            return bytes(self._serial.read(65_536))
        except (OSError, ValueError) as error:  # the second is a baud rate that it does not have
            self.trouble = str(error)
            self._serial.close()
            return b""

    def write(self, data: bytes) -> None:
        """See `Port`."""
        try:
            self._serial.write(data)
        except OSError as error:
            self.trouble = self.trouble or str(error)


class UdpPort:
    """Listens on an address, or calls one.

    A listener may hear several. Ours is the one whose autopilot has the system id that we write
    with; until that has spoken, it is whoever spoke last.
    """

    def __init__(self, host: str, port: int, listen: bool) -> None:
        self.trouble = ""
        self._address, self._listen = (host, port), listen
        self._socket: socket.socket | None = None
        self._peer: Any = None
        self._autopilots: dict[bytes, Any] = {}

    def read(self) -> bytes:
        """See `Port`."""
        data = bytearray()
        try:
            link = self._socket or self._open()
            for _ in range(MAX_DATAGRAMS):
                datagram, self._peer = link.recvfrom(65_536)
                data += datagram
                if (source := _source(datagram))[1:] == b"\x01":
                    self._autopilots[source[:1]] = self._peer
        except BlockingIOError:
            self.trouble = ""
        except OSError as error:
            self.trouble = str(error)
        return bytes(data)

    def write(self, data: bytes) -> None:
        """See `Port`."""
        try:
            if self._socket and self._peer:
                self._socket.sendto(data, self._autopilots.get(_source(data)[:1], self._peer))
        except OSError as error:
            self.trouble = str(error)

    def _open(self) -> socket.socket:
        link = socket.socket(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        try:
            if self._listen:
                link.bind(self._address)
            else:
                link.connect(self._address)
                self._peer = link.getpeername()
        except OSError:
            link.close()
            raise
        self._socket = link
        return link


class MemoryPort:
    """One end of a connection in memory. `far` is the other end. Set `trouble` to cut it."""

    def __init__(self, far: "MemoryPort | None" = None) -> None:
        self.trouble, self._inbox = "", b""
        self.far: MemoryPort = far or MemoryPort(self)

    def read(self) -> bytes:
        """See `Port`."""
        data, self._inbox = self._inbox, b""
        return data

    def write(self, data: bytes) -> None:
        """See `Port`."""
        if not (self.trouble or self.far.trouble):
            self.far._inbox += data


def _source(frame: bytes) -> bytes:
    """The system and the component that sent a MAVLink frame, of version 2 or 1."""
    return frame[5:7] if frame[:1] == b"\xfd" else frame[3:5]


def open_port(connection: str, baud: int) -> Port:
    """The port that a fleet file's `connection` names."""
    if connection.startswith("/"):
        return SerialPort(connection, baud)
    kind, host, port = connection.split(":")
    return UdpPort(host, int(port), listen=kind == "udpin")

"""The radio's socket, and the steady clock that stamps its frames."""

import errno
import socket
import time
from ipaddress import IPv4Address

from swarm.common.errors import InputError
from swarm.radio.frames import EPOCH
from swarm.world.equipment import RadioSettings

_CALENDAR = max(time.time() - EPOCH, 0.0) - time.monotonic()
_VOICE = 0xC0  # a type of service that Wi-Fi sends ahead of video and bulk data


def steady() -> float:
    """MAVLink's signing time in s, as it stood at the start and never jumping since."""
    return _CALENDAR + time.monotonic()


class Udp:
    """Sends each datagram to all of the radio's addresses. `fault` is why the last did not go."""

    def __init__(self, radio: RadioSettings) -> None:
        self.fault = ""
        self.bytes_sent = 0
        self._targets = [(address, radio.port) for address in radio.addresses]
        self._socket = link = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        # Sockets can share a broadcast, but a second one would take unicasts from the relay.
        link.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, len(radio.addresses) == 1)
        link.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        link.setsockopt(socket.IPPROTO_IP, socket.IP_TOS, _VOICE)
        rehearsal = all(IPv4Address(address).is_loopback for address in radio.addresses)
        try:
            link.bind((radio.addresses[0] if rehearsal else "", radio.port))
        except OSError as error:
            link.close()
            hint = "; is a relay running here?" if error.errno == errno.EADDRINUSE else ""
            raise InputError(f"radio.port {radio.port}: {error.strerror}{hint}") from error
        link.setblocking(False)

    def fileno(self) -> int:
        """For `select`."""
        return self._socket.fileno()

    def send(self, datagrams: list[bytes]) -> None:
        """Send without waiting: what the network cannot take now is lost, as on the air."""
        self.fault = ""
        for datagram in datagrams:
            for target in self._targets:
                try:
                    self.bytes_sent += self._socket.sendto(datagram, target)
                except OSError as error:
                    self.fault = f"{target[0]}: {error.strerror}"

    def receive(self) -> bytes | None:
        """The next datagram, if one has come."""
        try:
            return self._socket.recv(65535)
        except BlockingIOError:
            return None

    def close(self) -> None:
        """Free the port."""
        self._socket.close()

"""Finds which stations this computer reaches, without ROS."""

import select
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing

from swarm.radio.channels import OBSERVER
from swarm.radio.key import read_key
from swarm.radio.peers import Peer
from swarm.radio.station import Instant, Station
from swarm.radio.udp import Udp, steady
from swarm.world.equipment import RadioSettings
from swarm.world.records import TICK


def survey(
    radio: RadioSettings, drones: Sequence[str], seconds: float = 1.5, name: str = OBSERVER
) -> tuple[list[Peer], Counter[str]]:
    """The stations that answered, and the datagrams that were refused, by cause."""
    station = Station(name, drones, read_key(radio.key_file), seconds, _now())
    with closing(Udp(radio)) as link:
        for _ in range(round(seconds / TICK)):
            link.send(station.transmit(_now()))
            until = steady() + TICK
            while (left := until - steady()) > 0:
                if select.select([link], [], [], left)[0] and (datagram := link.receive()):
                    station.receive(datagram, _now())
    return station.peers(), station.refused


def _now() -> Instant:
    return Instant(steady(), time.time())

"""Keeps the ROS graph on this computer, and simulated flights apart from one another."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from swarm.common import shipped
from swarm.common.errors import InputError

DOMAINS = 102  # the ids whose ports lie below those that Linux hands out at random


def loopback_environment() -> dict[str, str]:
    """The variables that confine DDS to 127.0.0.1; none if `SWARM_DDS=system` asks for that."""
    if os.environ.get("SWARM_DDS") == "system":
        return {}
    middleware = os.environ.get("RMW_IMPLEMENTATION", "")
    if middleware and not middleware.startswith(("rmw_fastrtps", "rmw_cyclonedds")):
        raise InputError(
            f"RMW_IMPLEMENTATION: only Fast DDS and Cyclone DDS can be kept on this computer, not "
            f"{middleware[:40]!r}; confine it yourself, and set SWARM_DDS=system"
        )
    # Both are set, since with none named ROS takes whichever is installed. Its own localhost
    # setting will not do: on Jazzy that uses every interface, and finds only 32 processes.
    profiles = shipped.share() / "config" / "dds"
    return {
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(profiles / "loopback.xml"),
        "SKIP_DEFAULT_XML_FILE": "1",  # or a profile in the working folder would overrule that
        "CYCLONEDDS_URI": f"file://{profiles / 'cyclone.xml'}",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        "ROS_LOCALHOST_ONLY": "",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
    }


@contextmanager
def own_domain() -> Iterator[int]:
    """Yield ROS_DOMAIN_ID or, if it is not set, the first from 1 in which no other flight runs."""
    chosen = os.environ.get("ROS_DOMAIN_ID", "")
    if chosen and not (chosen.isdecimal() and int(chosen) <= 232):
        raise InputError(f"ROS_DOMAIN_ID: {chosen[:20]!r} is not a number from 0 to 232")
    with socket.socket(socket.AF_UNIX) as claim:  # the kernel frees the name however we end
        for domain in [int(chosen)] if chosen else range(1, DOMAINS):  # a real fleet is in 0
            try:
                claim.bind(f"\0swarm-domain-{domain}")
            except OSError:
                continue
            yield domain
            return
    raise InputError(f"ROS_DOMAIN_ID: another flight is using domain {domain}; choose another")

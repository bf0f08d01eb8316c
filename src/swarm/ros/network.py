"""Keeps the ROS graph on this computer, and simulated flights apart from one another."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ipaddress import ip_address
from pathlib import Path

from swarm.common import shipped
from swarm.common.errors import InputError

DOMAINS = 102  # the ids whose ports lie below those that Linux hands out at random
REHEARSAL_DOMAIN = 177  # apart from a real ground station, whose drones would obey the same orders

_REMEDY = (
    "set RMW_IMPLEMENTATION=rmw_fastrtps_cpp, or confine it yourself, as with a firewall, "
    "and set SWARM_DDS=system"
)


def loopback_environment() -> dict[str, str]:
    """The variables that confine DDS to 127.0.0.1; none if `SWARM_DDS=system` asks for that."""
    if _unconfined():
        return {}
    middleware = os.environ.get("RMW_IMPLEMENTATION", "")
    if middleware and not middleware.startswith("rmw_fastrtps"):
        raise InputError(
            f"RMW_IMPLEMENTATION: {middleware[:40]!r} cannot be kept off the network; {_REMEDY}"
        )
    # ROS's own localhost setting will not do: on Jazzy it uses every interface, and finds only 32
    # processes. Fast DDS 3 would also load the profile for 2, and print errors about it.
    profiles = shipped.share() / "config" / "dds"
    libraries = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    version_3 = any(Path(folder, "libfastdds.so").exists() for folder in libraries)
    return {
        "FASTDDS_DEFAULT_PROFILES_FILE": str(profiles / "loopback-fastdds3.xml"),
        "FASTRTPS_DEFAULT_PROFILES_FILE": "" if version_3 else str(profiles / "loopback.xml"),
        "SKIP_DEFAULT_XML_FILE": "1",  # or a profile in the working folder would overrule those
        "CYCLONEDDS_URI": f"file://{profiles / 'cyclone.xml'}",  # in case it is ROS's default
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        "ROS_LOCALHOST_ONLY": "",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
    }


def exposed_sockets() -> set[str]:
    """The address and port of each socket of this process that is bound beyond loopback."""
    found = set()
    for descriptor in filter(Path.is_socket, Path("/proc/self/fd").iterdir()):
        # Another thread may have closed it since.
        with suppress(OSError), socket.socket(fileno=os.dup(int(descriptor.name))) as copy:
            if copy.family in (socket.AF_INET, socket.AF_INET6):
                address, port = copy.getsockname()[:2]
                if port and not ip_address(address).is_loopback:
                    found.add(f"{address}:{port}")
    return found


def require_confined(before: set[str]) -> None:
    """Stop if DDS has added to the `exposed_sockets` that there were `before` it started."""
    if not _unconfined() and (exposed := sorted(exposed_sockets() - before)):
        raise InputError(
            f"DDS listens on {exposed[0]}, where anyone on the network could command this node. "
            f"If an error above names a profile in config/dds, install this package again; "
            f"otherwise {_REMEDY}"
        )


def _unconfined() -> bool:
    return os.environ.get("SWARM_DDS") == "system"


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

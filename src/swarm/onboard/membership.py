"""Which drones are of the fleet: those of the fleet file, and those that have joined since.

A drone that is added at midday has a newer fleet file than the drones in the air. They take it in
when they hear it, and it does not take off until each has said so.
"""

import zlib
from collections.abc import Collection, Iterable

from swarm.messages.fleet import Description
from swarm.world.fleet import MAX_AIRCRAFT, Fleet


class Membership:
    """Of the drone `name`. It reads and writes `listed` and `knows` on /fleet."""

    def __init__(self, fleet: Fleet, name: str) -> None:
        self.listed = [each for each in fleet.names if each != name]
        """The other drones of its own fleet file."""
        self._name, self._mixed = name, False
        self._checksum = f"{zlib.crc32(' '.join(sorted(fleet.names)).encode()):x}"

    def admit(self, joined: set[str], heard: Collection[Description], flying: bool) -> None:
        """Add to `joined` the fleet's aircraft that are `heard`, and those that they know.

        A drone in the air takes another's word only for one that may be in the air too.
        """
        names = {said.name for said in heard if said.in_fleet}
        for said in heard:
            if known := set(said.extras.get("knows", "").split()):
                missed = set(said.extras.get("unheard", "").split()) - said.grounded().keys()
                names |= known & missed if flying else known
        new = sorted(names - joined - {self._name, *self.listed})
        joined.update(new[: MAX_AIRCRAFT - len(joined)])
        self._mixed = bool(joined) or any(map(self._differs, heard))

    def unaware(self, heard: Iterable[Description]) -> list[str]:
        """Those with another list of drones that have yet to take this one in."""
        return [
            said.name
            for said in heard
            if self._differs(said) and self._name not in said.extras.get("knows", "").split()
        ]

    def extras(self, known: Iterable[str]) -> dict[str, str]:
        """For /fleet. Only a fleet whose files differ needs to say which drones are `known`."""
        knows = {"knows": " ".join(sorted(known))} if self._mixed else {}
        return {"listed": self._checksum, **knows}

    def _differs(self, said: Description) -> bool:
        return said.extras.get("listed", self._checksum) != self._checksum

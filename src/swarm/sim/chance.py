"""Random numbers that are functions of their keys, so no draw depends on any other."""

from collections.abc import Sequence

import numpy as np

from swarm.common.compiled import jitable
from swarm.world.records import Array
from swarm.world.roster import Roster


def drone_keys(roster: Roster, seeds: Sequence[int]) -> Array:
    """A key for each drone, from its name and its world's seed."""
    return (np.array(seeds, np.int64)[roster.drones["world"]] << 32) ^ roster.drones["rank"]


@jitable
def uniform(key: int, stream: int, index: int) -> float:
    """A number in [0, 1): the SplitMix64 finalizer over the three keys."""
    bits = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    for part in (stream, index):
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9) + np.uint64(part)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53

"""Kills one radio for good, and checks that every drone whose goal can still be reached arrives.

python test/benchmarks/dead_radio.py [FLIGHTS [CASE ...]]
"""

import math
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from reachability import outcomes

from swarm.sim.evaluation import expand
from swarm.sim.suite import LAYOUT_SEEDS, Family

SEEDS = range(2000, 10**6)  # no rule was tuned on these
CASES = ["lane", "maze", "packed", "door", "corridor", "landing", "unseen"]


def main(flights="300", *cases):
    for name in expand([f"{case}+dead-radio" for case in cases or CASES]):
        family, found = Family(name), []
        episodes = math.ceil(int(flights) / len(family.scenario(0).names))
        for first in range(0, episodes, LAYOUT_SEEDS):
            found += outcomes(family, SEEDS[first : min(first + LAYOUT_SEEDS, episodes)])
        count = Counter((each.reachable, each.arrived) for each in found)
        waiting = [each for each in found if not (each.reachable or each.arrived)]
        missed = [f"{o.seed}:{o.name}" for o in found if o.reachable and not o.arrived]
        print(
            f"{name}: {count[True, True]} of {count[True, True] + len(missed)} that can arrive do; "
            f"of {len(waiting)} others, {sum(each.waits for each in waiting)} rest and say why",
            *missed,
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])

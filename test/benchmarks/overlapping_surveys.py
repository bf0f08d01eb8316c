"""Four drones fly overlapping surveys at one height, together and each alone.

    python test/benchmarks/overlapping_surveys.py [SEEDS [FIRST]]

`troubled` adds 30% loss, a pause of 15 s and a pilot that is dead for 5 s. In the `control`, the
policy steers from waypoint to waypoint, as it does for `goto`; it must fail.
"""

import math
import random
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).parents[1]))
import surveys
from rehearsals import unharmed

from swarm.onboard.line_keeper import LineKeeper, Steering

COVERAGE, DELAY = 0.98, 0.10


def troubles(seed):
    rng = random.Random(seed)
    (paused, killed), first, second = rng.sample("abcd", 2), *(rng.uniform(40, 110) for _ in "ab")
    return [
        {"at": first, "order": f"hold {paused}"},
        {"at": first + 15, "order": f"resume {paused}"},
        {"at": second, "drones": killed, "pilot": False},
        {"at": second + 5, "drones": killed, "pilot": True},
        {"at": second + 12, "order": f"resume {killed}"},
    ]


def without_lines():
    def steer(keeper, situation, vertices, held):
        return Steering(next(vertices()).point, None)

    def reached(keeper, situation, end):
        return math.dist(situation.position, end) < 0.5

    return patch.multiple(LineKeeper, steer=steer, reached=reached)


def judge(label, drawn, flown, alone=None):
    """Print a line for one flight, and return whether it passed."""
    flight, scores = flown[0], [surveys.score(survey, *flown) for survey in drawn]
    complete = surveys.is_complete(flight) and all(score.in_order for score in scores)
    coverage, extra = min(s.coverage for s in scores), sum(abs(s.commands) for s in scores)
    delays = [score.seconds / solo - 1 for score, solo in zip(scores, alone or (), strict=False)]
    passed = complete and unharmed(flight) and coverage >= COVERAGE and not extra
    passed = passed and max(delays, default=0) <= DELAY
    print(
        f"{label}: {'passed' if passed else 'FAILED'}; complete {complete},",
        f"worst leg {coverage:.1%},",
        f"{extra} camera commands amiss, within {max(s.misplaced for s in scores):.1f} m,",
        f"never closer than {flight.monitor.summary()['min_separation']:.1f} m",
        *(f"{delay:+.1%}" for delay in delays),
        flush=True,
    )
    return passed


def main(seeds="10", first="100"):
    passed, seeds = [], range(int(first), int(first) + int(seeds))
    with tempfile.TemporaryDirectory() as name:
        for seed in seeds:
            drawn, folder = surveys.draw(seed), Path(name)
            fleet = surveys.fleet_for(drawn, folder)
            alone = [
                surveys.score(each, *surveys.fly(surveys.fleet_for([each], folder), seed)).seconds
                for each in drawn
            ]
            passed.append(judge(f"{seed} together", drawn, surveys.fly(fleet, seed), alone))
            flown = surveys.fly(fleet, seed, 0.3, troubles(seed))
            passed.append(judge(f"{seed} troubled", drawn, flown))
        with without_lines():
            control = judge(f"{seed} control", drawn, surveys.fly(fleet, seed))
    print(f"{sum(passed)} of {len(passed)} flights passed")
    return "the control passed" if control else None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

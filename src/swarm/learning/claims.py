"""Judges a study's claims by the intervals that its seeds give."""

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from swarm.learning import intervals
from swarm.learning.intervals import Interval
from swarm.learning.study import Claim

SETTLED = 0.75  # the share of a seed's passes on one side, for it to have that side

Results = Mapping[str, Sequence[dict[str, Any]]]
"""Each arm's trials."""


class Finding(NamedTuple):
    """A claim, what was measured of it if anything was, and `holds`, `fails` or `undecided`."""

    claim: Claim
    measured: Interval | None
    verdict: str

    def as_json(self) -> dict[str, Any]:
        """The claim's keys, with `value`, `interval` and `verdict`."""
        value, *ends = self.measured or (None, math.inf, math.inf)
        interval = ends if all(map(math.isfinite, ends)) else None
        found = {"value": value, "interval": interval, "verdict": self.verdict}
        return self.claim.model_dump() | found


def side(compliance: float | None) -> str:
    """The side that a policy keeps to, in keep-right traffic."""
    if compliance is None:
        return "none"
    return "right" if compliance >= SETTLED else "left" if compliance <= 1 - SETTLED else "mixed"


def judge(claim: Claim, results: Results) -> Finding:
    """A claim holds if its whole interval is within its bounds, and fails if none of it is."""
    arms = [claim.arm, *([claim.minus] if claim.minus else [])]
    samples = [[_figure(claim, trial) for trial in results[arm]] for arm in arms]
    known = [[value for value in sample if value is not None] for sample in samples]
    if not all(known):
        return Finding(claim, None, "undecided")
    counted = claim.figure == "keeps_right"
    if claim.minus:
        measured = (intervals.share_difference if counted else intervals.shift)(*known)
    else:
        measured = (intervals.share if counted else intervals.median)(*known)
    above = -math.inf if claim.above is None else claim.above
    below = math.inf if claim.below is None else claim.below
    if above < measured.low and measured.high < below:
        return Finding(claim, measured, "holds")
    outside = measured.high <= above or below <= measured.low
    return Finding(claim, measured, "fails" if outside else "undecided")


def _figure(claim: Claim, trial: dict[str, Any]) -> float | None:
    """A seed's figure: in the claim's scenario, or else its mean over all that were scored."""
    if claim.figure == "decisions":
        return float(trial["steps"])
    key = "compliance" if claim.figure == "keeps_right" else claim.figure
    values = [
        score[key]
        for name, score in trial["scores"].items()
        if claim.covers(name) and score[key] is not None
    ]
    mean = statistics.fmean(values) if values else None
    if claim.figure == "keeps_right":
        return side(mean) == "right"
    return 0.0 if key == "success" and not trial["scores"] else mean  # it left no model to fly

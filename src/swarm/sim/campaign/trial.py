"""One script of a campaign: drawn, flown, judged and, if it fails, shrunk."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from swarm.common import documents
from swarm.pilot.model import Model
from swarm.pilot.policy import Policy
from swarm.sim.campaign.draw import draw_fleet, draw_script
from swarm.sim.campaign.judge import Failure, Judge
from swarm.sim.rehearsal.player import ScriptPlayer
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.sim.rehearsal.script import Script
from swarm.world.fleet import Fleet


class CampaignJob(NamedTuple):
    """Without a fleet, one is drawn."""

    seed: int
    fleet: Fleet | None = None
    shrinks: bool = True


def run_trial(trial: CampaignJob) -> dict[str, Any]:
    """Plain data. A failure has its `fleet` and its `script` as the text of their files."""
    fleet = trial.fleet or draw_fleet(trial.seed)
    script = draw_script(fleet, trial.seed)
    findings, seconds = fly(fleet, script, trial.seed)
    result: dict[str, Any] = {"seed": trial.seed, "drones": len(fleet.drones), "seconds": seconds}
    if kinds := _failed(findings):
        if trial.shrinks:
            script = shrink(script, lambda s: bool(kinds & _failed(fly(fleet, s, trial.seed)[0])))
            findings, _ = fly(fleet, script, trial.seed)
        result |= {"fleet": documents.dump(fleet), "script": documents.dump(script)}
    return result | {"findings": [finding._asdict() for finding in findings]}


def fly(fleet: Fleet, script: Script, seed: int) -> tuple[list[Failure], float]:
    """What went wrong in the flight of `swarm rehearse --script --seed`, and its length in s."""
    flight = Rehearsal.typical(fleet, _policy(fleet.model), seed, slope=script.slope)
    judge = Judge(flight, player := ScriptPlayer(flight, script))
    player.play()
    return judge.findings(), round(flight.time, 1)


def shrink(script: Script, fails: Callable[[Script], bool]) -> Script:
    """Leave out runs of events, ever shorter, for as long as the script still fails."""
    run = len(script.events) // 2
    while run:
        before = script
        for start in reversed(range(0, len(script.events), run)):
            events = script.events[:start] + script.events[start + run :]
            shorter = script.model_copy(update={"events": events})
            script = shorter if fails(shorter) else script
        run = run // 2 if run > 1 or script is before else 1
    return script


def _failed(findings: list[Failure]) -> set[str]:
    return {finding.kind for finding in findings if not finding.excuse}


@lru_cache(maxsize=1)
def _policy(model: Path | None) -> Policy:
    return Policy(Model(model))

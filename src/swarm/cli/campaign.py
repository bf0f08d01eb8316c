"""`swarm campaign`."""

from pathlib import Path
from typing import Annotated

import typer

from swarm.cli.options import Cluster, Json, Seed, Workers, out, print_json, progress_bar


def campaign(
    file: Annotated[
        str | None, typer.Argument(help="A fleet file. Without one, each script has its own fleet.")
    ] = None,
    scripts: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many to fly.")] = 100,
    seed: Seed = 0,
    folder: Annotated[
        Path, typer.Option("--out", help="The folder for failing scripts and finished flights.")
    ] = Path("campaign"),
    shrink: Annotated[bool, typer.Option(help="Cut each failing script down to its cause.")] = True,
    workers: Workers = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Fly random orders and faults through the whole onboard stack, and keep what fails."""
    import shlex

    from swarm.common.jobs import run_jobs
    from swarm.common.outputs import replacing
    from swarm.pilot.model import Model
    from swarm.sim.campaign.trial import CampaignJob, run_trial
    from swarm.sim.rehearsal.rehearsal import load_rehearsable

    fleet = load_rehearsable(file) if file else None
    inputs = fleet and fleet.model_dump_json(), Model(fleet.model if fleet else None).sha256, shrink
    with progress_bar("flying") as update:
        results = run_jobs(
            run_trial,
            [CampaignJob(seed + index, fleet, shrink) for index in range(scripts)],
            workers=workers,
            cluster=cluster,
            folder=folder / "flights",
            key=lambda trial: (trial.seed, *inputs),
            progress=update,
        )
    failures, excused = [], []
    for result in results:
        found = {key: result[key] for key in ("seed", "findings")}
        if "script" in result:
            paths = {part: folder / f"{result['seed']}-{part}.yaml" for part in ("fleet", "script")}
            for part in ["script"] if file else paths:
                with replacing(paths[part]) as scratch:
                    scratch.write_text(result[part])
            words = [file or paths["fleet"], "--script", paths["script"], "--seed", result["seed"]]
            failures.append(found | {"command": f"swarm rehearse {shlex.join(map(str, words))}"})
        elif result["findings"]:
            excused.append(found)
    hours = sum(result["drones"] * result["seconds"] for result in results) / 3600
    if as_json:
        counts = {"scripts": scripts, "drone_hours": round(hours, 2)}
        print_json(counts | {"failures": failures, "outside_bounds": excused})
    else:
        for each in [*excused, *failures]:
            for finding in each["findings"]:
                excuse = f" (outside the bounds: {finding['excuse']})" if finding["excuse"] else ""
                out.print(f"seed {each['seed']}: {finding['kind']}: {finding['message']}{excuse}")
            if "command" in each:
                out.print(f"  {each['command']}")
        out.print(f"{len(failures)} of {scripts} scripts failed, in {hours:.1f} drone-hours")
    raise typer.Exit(1 if failures else 0)

"""`swarm study`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from swarm.cli.options import Cluster, Json, Seed, Workers, err, out, print_json, progress_bar
from swarm.cli.train import needing_torch
from swarm.common.errors import InputError

if TYPE_CHECKING:
    from swarm.report.page import Table


def study(
    names: Annotated[
        list[str], typer.Argument(help="Study files, names of shipped studies, or all.")
    ],
    folder: Annotated[
        Path, typer.Option("--out", help="The folder for the pages and the finished runs.")
    ] = Path("studies"),
    seeds: Annotated[
        int | None,
        typer.Option(min=1, max=1000, help="Seeds of each arm, in place of the study's."),
    ] = None,
    seed: Seed = 0,
    scale: Annotated[
        float, typer.Option(min=0.001, max=10_000, help="Train this many times as long.")
    ] = 1.0,
    workers: Workers = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Train variations of a recipe over several seeds, and compare them."""
    from swarm.common import shipped
    from swarm.learning import study_report
    from swarm.learning.study import load_study

    named = [n for name in names for n in (shipped.names("studies") if name == "all" else [name])]
    studies = [load_study(name) for name in dict.fromkeys(named)]
    name, count = Counter(each.name for each in studies).most_common(1)[0]
    if count > 1:
        raise InputError(f"two studies are named {name}, and would share one page; rename one")
    with needing_torch():
        from swarm.learning.trials import run_studies
    with progress_bar("training") as update:
        where = {"workers": workers, "cluster": cluster, "folder": folder / "runs"}
        results = run_studies(studies, seed, seeds, scale, progress=update, **where)
    summary = {}
    for each, trials in zip(studies, results, strict=True):
        rows, page = study_report.rows(each, trials), folder / f"{each.name}.html"
        study_report.page(each, trials).write(page)
        findings = study_report.findings(each, trials)
        claims = [finding.as_json() for finding in findings]
        summary[each.name] = {
            "page": str(page),
            "claims": claims,
            "results": rows,
            "trials": trials,
        }
        for stop in study_report.stops(trials):
            err.print(f"warning: {each.name}: {stop}")
        if not as_json:
            out.print(each.file.title, style="bold")
            if rows:
                _print(study_report.table(rows))
                out.print(f"{study_report.LEGEND}\n")
            if findings:
                _print(study_report.claims_table(findings))
                out.print(study_report.CLAIMS_LEGEND)
            out.print(f"wrote {page}\n")
    if as_json:
        print_json({"studies": summary})


def _print(table: "Table") -> None:
    import rich.table

    shown = rich.table.Table(*table.header, box=None, pad_edge=False)
    for row in table.rows:
        shown.add_row(*("-" if cell is None else str(cell) for cell in row))
    out.width = max(out.width, 100 if out.is_terminal else 240)
    out.print(shown, soft_wrap=False)

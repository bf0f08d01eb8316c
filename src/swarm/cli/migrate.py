"""`swarm migrate`."""

import csv
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from swarm.cli.options import Cluster, Json, Report, Workers, out, print_json, progress_bar
from swarm.common import shipped
from swarm.common.errors import InputError
from swarm.common.outputs import refuse_overwriting, replacing

if TYPE_CHECKING:
    from swarm.migration import Game, GameFile

FORMAT = 1  # of the JSON object


class _Outcome(NamedTuple):
    json: dict[str, Any]
    rows: list[dict[str, Any]]
    words: list[dict[str, str]]


def migrate(
    config: Annotated[str, typer.Argument(help="A game file, or the name of a shipped one.")],
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**62, help="In place of the file's (first) seed.")
    ] = None,
    table: Annotated[
        Path | None, typer.Option("--csv", help="Write a row a sample, or a row a swept point.")
    ] = None,
    report: Report = None,
    as_json: Json = False,
    resume: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep a sweep's runs here, and skip those already here."),
    ] = None,
    workers: Workers = None,
    cluster: Cluster = None,
) -> None:
    """Run or sweep the cooperation game."""
    from swarm.migration import load_game

    file = load_game(config).with_seed(seed)
    if not file.is_sweep and (resume or cluster):
        raise InputError(f"{config}: --resume and --cluster need a 'sweep', or 'seeds' above 1")
    refuse_overwriting([table, report], [shipped.locate("games", config), resume])
    with progress_bar("playing") as progress:
        if file.is_sweep:
            execution = {"workers": workers, "cluster": cluster, "folder": resume}
            outcome = _sweep(file, report, progress=progress, **execution)
        else:
            game = next(file.points())
            if not (table or report or as_json):  # only the first and last rows are shown
                game = game.model_copy(update={"sample_every": max(game.steps, 1)})
            outcome = _single(game, report, progress)
    if table:
        _write_csv(table, outcome.rows)
    if as_json:
        print_json({"format": FORMAT, **outcome.json})
    else:
        _print_table(outcome.words)


def _single(game: "Game", report: Path | None, progress: Callable[[int, int], None]) -> _Outcome:
    from swarm.migration.run import MEASURES, play
    from swarm.migration.sweep import rounded

    def tick(step: int, _: object) -> None:
        progress(step, game.steps)

    if report:
        from swarm.migration.report import FrameRecorder, game_page

        recorder = FrameRecorder(game)
        run = play(game, tick, recorder.watch)
        game_page(run, recorder).write(report)
    else:
        run = play(game, tick)
    rows = [sample._asdict() for sample in run.samples]
    words = [
        {"measure": name.replace("_", " ")}
        | {f"step {row['step']}": rounded(row[name]) for row in (rows[0], rows[-1])}
        for name in MEASURES
    ]
    return _Outcome({**rows[-1], "game": game.model_dump(), "samples": rows}, rows, words)


def _sweep(file: "GameFile", report: Path | None, **execution: Any) -> _Outcome:
    from swarm.migration.sweep import run_sweep

    points = run_sweep(file, **execution)
    if report:
        from swarm.migration.report import sweep_page

        sweep_page(file, points).write(report)
    rows = [point.summary() for point in points]
    result = {
        "cooperators": statistics.fmean(row["cooperators"] for row in rows),
        "game": file.model_dump(exclude={"sweep", *file.sweep}),
        "swept": list(file.sweep),
        "points": [
            {**row, "runs": [final._asdict() for final in point.finals]}
            for row, point in zip(rows, points, strict=True)
        ],
    }
    return _Outcome(result, rows, [point.display_row() for point in points])


def _write_csv(path: Path, rows: list[dict[str, Any]]) -> None:
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def _print_table(rows: list[dict[str, str]]) -> None:
    """Columns are as wide as their text, so that a narrow terminal cuts no figure."""
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    out.print("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))

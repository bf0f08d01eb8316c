"""`swarm train`."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from swarm.cli.evaluate import print_table
from swarm.cli.options import Json, err, out, print_json, progress_bar
from swarm.errors import InputError

LOG_EVERY = 15.0  # s


@contextmanager
def needing_torch() -> Iterator[None]:
    """Round the imports that only the `train` extra can satisfy."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"training needs {error.name}: install swarm's 'train' extra") from None


def train(
    recipe: Annotated[str, typer.Argument(help="A recipe file, or the name of a shipped one.")],
    folder: Annotated[Path, typer.Option("--out", help="The folder for the run.")],
    resume: Annotated[bool, typer.Option("--resume", help="Go on from its checkpoint.")] = False,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**62, help="In place of the recipe's seed.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="MODEL", help="Fine-tune this ONNX file, or 'shipped'."),
    ] = None,
    device: Annotated[str, typer.Option(help="cpu, cuda, cuda:1...; auto prefers a GPU.")] = "auto",
    as_json: Json = False,
) -> None:
    """Train a policy or a formation leader, export it as policy.onnx, and score it."""
    from swarm import shipped
    from swarm.learning.ddqn.recipe import is_leader_recipe

    if is_leader_recipe(path := shipped.locate("recipes", recipe)):
        if start or device not in ("auto", "cpu"):
            raise InputError(f"{recipe}: a leader trains from nothing, on the CPU")
        _train_leader(path, folder, resume, seed, as_json)
        return

    from swarm.learning.check import check_recipe
    from swarm.learning.recipe import load_recipe

    loaded = load_recipe(recipe)
    loaded = loaded if seed is None else loaded.model_copy(update={"seed": seed})
    loaded = loaded.starting_from(start) if start else loaded
    for flag in check_recipe(loaded, recipe):
        err.print(f"warning: {flag}")
    with needing_torch():
        from swarm.learning.run import Run
    from swarm.sim.evaluation import evaluate
    from swarm.sim.pilots import PilotChoice

    run = Run(loaded, folder, resume, device)
    _follow(run.train)
    pilots = [PilotChoice(model=run.model)]
    rows = evaluate(loaded.score, pilots, range(loaded.score_episodes), workers=1)
    run.write("scores.json", json.dumps({"results": rows}, indent=2) + "\n")
    if as_json:
        print_json({"model": str(run.model), "results": rows})
    else:
        print_table(rows)
        out.print(f"wrote {run.model}")


def _train_leader(path: Path, folder: Path, resume: bool, seed: int | None, as_json: bool) -> None:
    from swarm.cli.formation import print_comparison
    from swarm.documents import load
    from swarm.learning.ddqn.recipe import LeaderRecipe

    loaded = load(path, LeaderRecipe)
    loaded = loaded if seed is None else loaded.model_copy(update={"seed": seed})
    with needing_torch():
        from swarm.learning.ddqn.run import LeaderRun
    from swarm.sim.comparison import compare

    run = LeaderRun(loaded, folder, resume)
    _follow(run.train)
    rows = compare(None, ["shipped"], run.model, range(loaded.score_episodes), workers=1)
    if as_json:
        print_json({"model": str(run.model), "results": rows})
    else:
        print_comparison(rows)
        out.print(f"wrote {run.model}")


def _follow(training: Callable[[Callable[[int, int, dict[str, float]], None]], None]) -> None:
    """Run a training, and show how it goes."""
    from swarm.learning.export import TrainingError

    began, lines = time.monotonic(), 0

    def show(done: int, total: int, figures: dict[str, float]) -> None:
        nonlocal lines
        update(done, total)
        if (elapsed := time.monotonic() - began) >= lines * LOG_EVERY:
            lines = int(elapsed / LOG_EVERY) + 1
            values = ", ".join(f"{key} {value:.3g}" for key, value in figures.items())
            err.print(f"{elapsed:5.0f} s, step {done:,} of {total:,}: {values}")

    try:
        with progress_bar("training") as update:
            training(show)
    except TrainingError as error:
        err.print(f"error: {error}")
        raise typer.Exit(1) from None

"""`swarm train`."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from swarm.cli.evaluate import print_table
from swarm.cli.formation import print_comparison, print_walks
from swarm.cli.options import Json, err, out, print_json, progress_bar
from swarm.common.errors import InputError

if TYPE_CHECKING:
    from swarm.learning.folder import Progress, RunFolder

LOG_EVERY = 15.0  # s

Scores = dict[str, list[dict[str, Any]]]


@contextmanager
def needing_torch() -> Iterator[None]:
    """Turn a failed import in the block into advice to install the `train` extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"training needs {error.name}: run pip install '.[train]' in swarm's folder"
        ) from None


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
    from swarm.common import shipped
    from swarm.learning.ddqn.recipe import is_leader_recipe

    path, reseeded = shipped.locate("recipes", recipe), {} if seed is None else {"seed": seed}
    if not is_leader_recipe(path):
        run, scores = _train_policy(path, reseeded, folder, resume, start, device)
        show = _print_beside_shipped
    elif start or device not in ("auto", "cpu"):
        raise InputError(f"{recipe}: a leader trains from nothing, on the CPU")
    else:
        run, scores = _train_leader(path, reseeded, folder, resume)
        show = _print_leader
    run.write("scores.json", json.dumps(scores, indent=2) + "\n")
    if as_json:
        print_json({"model": str(run.model), **scores})
    else:
        show(scores)
        out.print(f"wrote {run.model}")


def _train_policy(
    path: Path, changes: dict[str, int], folder: Path, resume: bool, start: str | None, device: str
) -> tuple["RunFolder", Scores]:
    from swarm.learning.check import check_recipe
    from swarm.learning.recipe import load_recipe
    from swarm.sim.evaluation import evaluate
    from swarm.sim.pilots import PilotChoice

    recipe = load_recipe(path, start).model_copy(update=changes)
    for flag in check_recipe(recipe, path):
        err.print(f"warning: {flag}")
    with needing_torch():
        from swarm.learning.run import PolicyRun
    run = PolicyRun(recipe, folder, resume, device)
    _run_with_progress(run.train)
    seeds = range(recipe.score_episodes)
    return run.folder, {
        key: evaluate(
            recipe.score, [PilotChoice("policy", model, recipe.vehicle_model)], seeds, workers=1
        )
        for key, model in (("results", run.model), ("shipped", None))
    }


def _print_beside_shipped(scores: Scores) -> None:
    pairs = zip(scores["results"], scores["shipped"], strict=True)
    names = ("trained", "shipped")
    print_table([row | {"pilot": names[k]} for pair in pairs for k, row in enumerate(pair)])


def _train_leader(
    path: Path, changes: dict[str, int], folder: Path, resume: bool
) -> tuple["RunFolder", Scores]:
    from swarm.common.documents import load
    from swarm.learning.ddqn.recipe import LeaderRecipe
    from swarm.sim.comparison import compare
    from swarm.sim.leader_scores import score_leader

    recipe = load(path, LeaderRecipe).model_copy(update=changes)
    with needing_torch():
        from swarm.learning.ddqn.run import LeaderRun
    run = LeaderRun(recipe, folder, resume)
    _run_with_progress(run.train)
    seeds = range(recipe.score_episodes)
    return run.folder, {
        "walks": score_leader("traps", run.model, seeds, workers=1),
        "results": compare(None, ["shipped"], run.model, seeds, workers=1),
    }


def _print_leader(scores: Scores) -> None:
    print_walks(scores["walks"])
    print_comparison(scores["results"])


def _run_with_progress(training: Callable[["Progress"], None]) -> None:
    """Run a training, with a progress bar and a line of metrics every `LOG_EVERY`."""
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

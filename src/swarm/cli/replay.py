"""`swarm replay`."""

import csv
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from swarm.cli.fly import run_nodes
from swarm.cli.options import Json, Model, out, print_json
from swarm.cli.verdict import conclude
from swarm.common.errors import InputError

SHOWN = 15  # lines of one sort


def replay(
    bag: Annotated[Path, typer.Argument(help="A bag that an aircraft or the recorder node wrote.")],
    model: Model = None,
    drone: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Replay only this drone.")
    ] = None,
    commands: Annotated[
        Path | None, typer.Option(help="Write both commands of every tick to this CSV file.")
    ] = None,
    live: Annotated[
        bool, typer.Option("--live", help="Play its tracks onto ROS topics, to a monitor node.")
    ] = False,
    speed: Annotated[float, typer.Option(min=0.01, max=100, help="Of --live, over real time.")] = 1,
    as_json: Json = False,
) -> None:
    """Rerun a model on a bag's inputs, and show where its commands differ from those flown."""
    from swarm.analysis.readers import files_of
    from swarm.analysis.replay import Replay
    from swarm.common.outputs import refuse_overwriting
    from swarm.pilot import model as models

    if live:
        from swarm.ros.simulation.flight import playback

        if model or drone or commands:
            raise InputError("--live runs no model: leave out --model, --drone and --commands")
        conclude(run_nodes(playback(bag, float(speed)), as_json), as_json)
    refuse_overwriting([commands], [*files_of([bag]), model])
    rerun = Replay(bag, models.Model(model), drone or ())
    with ExitStack() as stack:
        result = rerun.run(*([stack.enter_context(_table(commands))] if commands else []))
    if as_json:
        print_json(result)
    else:
        _print(result)
    raise typer.Exit(
        int(not result["compared"] or (result["same_model"] and result["differing"] > 0))
    )


@contextmanager
def _table(path: Path) -> Iterator[Callable[[Any], None]]:
    from swarm.common.outputs import replacing
    from swarm.report.tracks import cell_of

    fields = ("vx", "vy", "vz", "yaw_rate", "reason")
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(
            ["t", "drone", *(f"{side}_{f}" for side in ("flown", "replayed") for f in fields)]
        )

        def write(tick: Any) -> None:
            flown = (*(tick.flown[1:] if tick.flown else [""] * 4), cell_of(tick.flown_reason))
            replayed = (*tick.replayed[1:], tick.replayed_reason)
            writer.writerow([tick.time, cell_of(tick.drone), *flown, *replayed])

        yield write


def _print(result: dict[str, Any]) -> None:
    for note in result["notes"]:
        out.print(note)
    flown = ", ".join(checksum[:12] for checksum in result["flown_model_sha256"])
    out.print(f"flown with model {flown}, replayed with {result['model_sha256'][:12]}")
    _print_spans("safeguards that acted in flight", result["interventions"])
    if result["replayed_interventions"] != result["interventions"]:
        _print_spans("safeguards that act in the replay", result["replayed_interventions"])
    largest = sorted(result["differences"], key=lambda span: -span["max_difference"])
    _print_spans("commands that differ, the largest first", largest)
    if skipped := result["ticks"] - result["compared"]:
        out.print(f"{skipped:,} ticks were not compared: each lacks a message, or ran no model")
    word = "DIFFERENT" if result["differing"] else "SAME" if result["compared"] else "INCOMPLETE"
    out.print(
        f"{word}: {result['differing']:,} of {result['compared']:,} commands differ, "
        f"by at most {result['max_difference']:.3g} m/s",
        style="bold green" if word == "SAME" else "bold yellow",
    )


def _print_spans(title: str, spans: list[dict[str, Any]]) -> None:
    if spans:
        out.print(f"{title}:")
    for span in spans[:SHOWN]:
        what = span.get("reason", "").replace("_", " ") or f"{span['max_difference']:.2f} m/s"
        out.print(f"{span['start']:7.1f} to {span['end']:5.1f} s  {span['drone']}: {what}")
    if len(spans) > SHOWN:
        out.print(f"and {len(spans) - SHOWN:,} more; --json lists them all")

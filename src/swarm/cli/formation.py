"""`swarm formation`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from swarm.cli.options import Cluster, Json, Seed, Workers, out, print_json, progress_bar
from swarm.common.errors import InputError

METHOD_HELP = (
    "apf, ddqn+apf, ddqn+enhanced, no-repulsion or shipped; may be repeated. All by default."
)
FIELDS_HELP = "Of the random fields: cylinders, those with half hidden from the leader, or traps."
LEADER_HELP = "Fly nothing: score the leader's network alone, beside greedy descent and the router."

# Each column's heading, its key, and its format.
COLUMNS = (
    ("latest s", "latest_arrival", ".1f"),
    ("leader m", "leader_path", ".2f"),
    ("leader °/m", "leader_smoothness", ".2f"),
    ("followers m", "follower_path", ".2f"),
    ("followers °/m", "follower_smoothness", ".2f"),
    ("as flown °/m", "follower_raw_smoothness", ".2f"),
    ("slot error m", "slot_error", ".2f"),
    ("shape error m", "shape_error", ".2f"),
    ("time routed", "routed", ".1%"),
    ("least gap m", "min_separation", ".2f"),
    ("collisions", "collisions", ","),
    ("ticks under a mate", "downwash_ticks", ","),
)


def formation(
    scenario: Annotated[
        str | None, typer.Argument(help="A scenario, in place of random fields.")
    ] = None,
    episodes: Annotated[int, typer.Option(min=1, max=10**6, help="Seeds of each method.")] = 20,
    method: Annotated[list[str] | None, typer.Option(help=METHOD_HELP)] = None,
    fields: Annotated[
        Literal["cylinders", "hidden", "traps"] | None, typer.Option(help=FIELDS_HELP)
    ] = None,
    leader: Annotated[bool, typer.Option("--leader", help=LEADER_HELP)] = False,
    seed: Seed = 0,
    model: Annotated[
        Path | None, typer.Option(help="An ONNX leader in place of the shipped one.")
    ] = None,
    workers: Workers = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Compare ways of flying a formation: APF alone, and a DDQN leader with each kind of APF."""
    from swarm.formation.network import load_network
    from swarm.sim.comparison import METHODS, compare
    from swarm.sim.leader_scores import score_leader

    if scenario and (fields or leader):
        raise InputError("--fields and --leader are for random fields: leave out the scenario")
    if leader and method:
        raise InputError("--leader flies nothing: leave out --method")
    load_network(model)
    methods, seeds = list(dict.fromkeys(method or METHODS)), range(seed, seed + episodes)
    with progress_bar("planning" if leader else "flying") as update:
        where: dict[str, Any] = {"workers": workers, "cluster": cluster, "progress": update}
        if leader:
            rows = score_leader(fields or "traps", model, seeds, **where)
        else:
            rows = compare(scenario, methods, model, seeds, fields or "cylinders", **where)
    if as_json:
        print_json({"results": rows})
    else:
        (print_walks if leader else print_comparison)(rows)
    # The other methods are baselines, so their failures do not set the exit status.
    raise typer.Exit(int(any(r["failed_seeds"] for r in rows if r.get("method") == "shipped")))


def print_walks(rows: list[dict[str, Any]]) -> None:
    """Print the scores of the leader's network alone, and of its peers."""
    from rich.table import Table

    table = Table("", "reached", "95% interval", "length ÷ router's", box=None, pad_edge=False)
    for row in rows:
        interval = "{:.1%} to {:.1%}".format(*row["interval"])
        length = "-" if row["length"] is None else f"{row['length']:.2f}"
        table.add_row(row["planner"], f"{row['reached']} of {row['episodes']}", interval, length)
    out.print(table, soft_wrap=False)


def print_comparison(rows: list[dict[str, Any]]) -> None:
    """Print the rows of a comparison, a method to a column."""
    from rich.table import Column, Table

    methods = (Column(row["method"], justify="right") for row in rows)
    table = Table("", *methods, box=None, pad_edge=False)
    table.add_row("all arrived", *(f"{row['arrived']} of {row['episodes']}" for row in rows))
    table.add_row(
        "path found by",
        *(", ".join(f"{who} {count}" for who, count in row["planners"].items()) for row in rows),
    )
    for heading, key, form in COLUMNS:
        table.add_row(heading, *(_cell(row, key, form) for row in rows))
    out.print(table, soft_wrap=False)


def _cell(row: dict[str, Any], key: str, form: str) -> str:
    """A figure and, for a mean, how far its 95% interval reaches."""
    if row[key] is None:
        return "-"
    interval = row.get(f"{key}_interval")
    return format(row[key], form) + (f" ±{interval[1] - row[key]:{form}}" if interval else "")

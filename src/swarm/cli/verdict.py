"""Prints the result of one flight."""

from collections import Counter
from typing import Any, NoReturn

import typer

from swarm.cli.options import out, print_json

SHOWN = 10  # lines or names of one sort


def conclude(summary: dict[str, Any], as_json: bool) -> NoReturn:
    """Print a monitor's summary, verdict last, and exit 1 if the flight failed."""
    from swarm.rules.monitor import failed

    if as_json:
        print_json(summary)
    else:
        _print_details(summary)
        verdict = "FAILED" if failed(summary) else "SAFE"
        out.print(
            f"{verdict}: {_headline(summary)}",
            style="bold red" if failed(summary) else "bold green",
        )
    raise typer.Exit(int(failed(summary)))


def _print_details(summary: dict[str, Any]) -> None:
    violations = sorted(summary["violations"], key=lambda found: found["kind"] != "collision")
    for violation in sorted(violations[:SHOWN], key=lambda found: found["time"]):
        out.print(f"{violation['time']:7.1f} s  {violation['message']}")
    if len(violations) > SHOWN:
        out.print(f"and {len(violations) - SHOWN} more violations")
    for key, label in (("not_arrived", "did not arrive"), ("unreachable", "no route to the goal")):
        if names := summary.get(key):
            more = f" and {len(names) - SHOWN} more" if len(names) > SHOWN else ""
            out.print(f"{label}: {', '.join(names[:SHOWN])}{more}")
    sides = Counter(encounter["compliant"] for encounter in summary["encounters"])
    out.print(
        f"encounters: {sides[True]} lawful, {sides[False]} on the wrong side, "
        f"{sides[None]} with no side; ACR conflicts: {summary['acr_conflicts']}"
    )
    if acted := summary.get("interventions"):
        reasons = ", ".join(
            f"{reason.replace('_', ' ')} {ticks}" for reason, ticks in acted.items()
        )
        out.print(f"drone-ticks on which the pilot's safeguards acted: {reasons}")


def _headline(summary: dict[str, Any]) -> str:
    parts = [f"{summary['collisions']} collision{'' if summary['collisions'] == 1 else 's'}"]
    if summary["arrived"] is None:
        parts.append(f"{summary['drones']} drones")
    else:
        parts.append(f"{summary['arrived']} of {summary['drones']} arrived")
    if summary["min_separation"] is not None:
        parts.append(f"closest {summary['min_separation']:.2f} m")
    return ", ".join(parts)

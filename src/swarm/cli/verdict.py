"""Prints the result of one flight."""

from typing import Any, NoReturn

import typer

from swarm.cli.options import out, print_json

STYLES = {"SAFE": "bold green", "INCOMPLETE": "bold yellow", "FAILED": "bold red"}
SEVERITY = {"collision": 0, "near_miss": 0, "downwash": 1}  # listed before any other violation


def conclude(summary: dict[str, Any], as_json: bool) -> NoReturn:
    """Print a monitor's summary, verdict last, and exit 1 unless the flight was safe."""
    from swarm.rules.verdict import SHOWN, details, verdict

    word, grounds = verdict(summary)
    if as_json:
        print_json(summary)
    else:
        violations = sorted(summary["violations"], key=lambda found: SEVERITY.get(found["kind"], 2))
        for violation in sorted(violations[:SHOWN], key=lambda found: found["time"]):
            out.print(f"{violation['time']:7.1f} s  {violation['message']}")
        if len(violations) > SHOWN:
            out.print(f"and {len(violations) - SHOWN} more violations")
        out.print("\n".join(details(summary)))
        out.print(f"{word}: {grounds}", style=STYLES[word])
    raise typer.Exit(int(word != "SAFE"))

"""`swarm check`."""

from typing import Annotated

import typer

from swarm.cli.options import out


def check(file: Annotated[str, typer.Argument(help="A path, or a shipped name.")]) -> None:
    """Validate a scenario file."""
    from swarm.world.scenario import load_scenario

    out.print(f"{file}: a valid scenario of {len(load_scenario(file).names)} drones")

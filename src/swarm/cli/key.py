"""`swarm key`."""

from pathlib import Path
from typing import Annotated

import typer


def key(file: Annotated[Path, typer.Argument(help="A new file, such as fleet.key.")]) -> None:
    """Make the secret that a fleet's radio messages are signed with."""
    from swarm.radio.key import write_key

    write_key(file)
    typer.echo(f"Wrote {file}. Copy it to every drone and the ground station, and to nobody else.")

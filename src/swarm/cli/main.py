"""The `swarm` command."""

import sys
import tempfile
from typing import Annotated

import typer

from swarm import __version__
from swarm.cli import (
    aircraft,
    analyze,
    campaign,
    check,
    evaluate,
    fly,
    formation,
    ground,
    key,
    migrate,
    rehearse,
    replay,
    sim,
    study,
    train,
    warm,
)
from swarm.cli.options import err
from swarm.common.errors import InputError
from swarm.common.outputs import FULL

app = typer.Typer(
    help=f"swarm {__version__}: drones that share airspace by right-of-way rules.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"swarm {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


app.command()(fly.fly)
app.command()(sim.sim)
app.command("eval")(evaluate.evaluate)
app.command()(train.train)
app.command()(study.study)
app.command()(analyze.analyze)
app.command()(replay.replay)
app.command()(formation.formation)
app.command()(check.check)
app.command()(check.schema)
app.command()(migrate.migrate)
app.command()(key.key)
app.command()(rehearse.rehearse)
app.command()(campaign.campaign)
app.command()(ground.ground)
app.command()(aircraft.doctor)
app.command(cls=aircraft.OrderCommand)(aircraft.order)
app.command()(warm.warm)


def main() -> None:
    """Run a command. Exit status: 0 fine, 1 it found a failure, 2 bad input."""
    for command in app.registered_commands:  # or the list of commands cuts each summary short
        command.short_help = str(command.callback.__doc__).splitlines()[0]
    try:
        app(prog_name="swarm")
    except (InputError, OSError, MemoryError) as error:
        err.print(f"error: {_cause(error)}")
        sys.exit(2)


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory; this computer needs a smaller job, or fewer --workers"
    if not (isinstance(error, OSError) and error.strerror):
        return str(error)
    if error.filename:
        return f"{error.filename!s:.300}: {error.strerror}"
    if error.errno in FULL:  # an output would have been named
        return f"{tempfile.gettempdir()}: {error.strerror}; make room, or set TMPDIR"
    return error.strerror

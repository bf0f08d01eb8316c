"""`swarm warm`."""

import typer


def warm() -> None:
    """Compile all that a drone runs, so that its first start is as quick as any other."""
    from swarm.mapping import mapper
    from swarm.onboard import warmup

    warmup.warm_up(formations=True)
    mapper.warm_up()
    typer.echo("The flight code is compiled.")

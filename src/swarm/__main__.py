"""`python -m swarm` is the command line."""

from swarm.cli.process import run

if __name__ == "__main__":
    run()

"""Lints docker/, with whichever of the linters are installed."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

DOCKER = Path(__file__).parents[1] / "docker"


@pytest.mark.parametrize(
    "command",
    [
        "hadolint Dockerfile",
        "shellcheck entrypoint.sh install.sh",
        "docker-compose config --quiet",
        "systemd-analyze verify ./swarm.service",
    ],
    ids=lambda command: command.split()[0],
)
def test_the_linter_finds_nothing(command):
    words = command.split()
    if not shutil.which(words[0]):
        pytest.skip(f"{words[0]} is not installed")
    env = os.environ | {"DRONE": "a"}
    done = subprocess.run(words, cwd=DOCKER, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert words[-1].removeprefix("./") not in done.stderr

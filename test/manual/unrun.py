"""The commands that a test cannot run, each with its reason and what is checked in its place."""

import re
from importlib.util import find_spec
from unittest import mock

import pytest
from manual.pages import ROOT


def _text(*patterns):
    return "".join(path.read_text("utf-8") for pattern in patterns for path in ROOT.glob(pattern))


def _quoted(names, text, place):
    for name in names:
        assert f'"{name}"' in text, f"{place} has no {name}"


def _nothing(words, swarm):
    """Its paths in the repository exist, as those of every command must."""


def _target(words, swarm):
    makefile = _text("Makefile")
    for word in words[1:]:
        name, given, _ = word.partition("=")
        assert (f"$({name})" if given else f"\n{name}:") in makefile, f"the Makefile has no {name}"


def _extras(words, swarm):
    extras = [name for some in re.findall(r"\.\[(.*?)]", str(words)) for name in some.split(",")]
    _quoted(extras, _text("setup.py"), "setup.py")


def _script(words, swarm):
    _quoted([word for word in words if word.startswith("--")], _text(words[1]), words[1])


def _module(words, swarm):
    assert find_spec(words[2]), f"there is no module {words[2]}"
    _parameters(words)


def _executable(words, swarm):
    assert (ROOT / "scripts" / words[3]).is_file(), f"there is no scripts/{words[3]}"
    _parameters(words)


def _settings(words):
    return [word.partition(":=")[0] for word in words if ":=" in word and word[0] != "_"]


def _parameters(words):
    _quoted(_settings(words), _text("src/swarm/ros/*.py"), "swarm.ros")


def _launch_file(words, swarm):
    file = f"launch/{words[3]}"
    assert (ROOT / file).is_file(), f"there is no {file}"
    shared = [] if "ARGUMENTS" in _text(file) else ["src/swarm/ros/launching.py"]
    _quoted(_settings(words), _text(file, *shared), file)


def _options(words, swarm):
    swarm.parse(words)


class _ComposedError(Exception):
    pass


def _order(words, swarm):
    """It runs up to the moment at which it would join a ROS graph."""
    pytest.importorskip("rclpy")
    with (
        mock.patch("swarm.ros.console.open_console", side_effect=_ComposedError),
        pytest.raises(_ComposedError),
    ):
        swarm.run(words)


# A pattern for the start of a command, why it is not run, and the check.
UNRUN = (
    (r"make ", "installs packages, and runs these tests or takes minutes", _target),
    (r"pip install ", "installs packages", _extras),
    (r"(apt|apt-get|micromamba|git|python -m venv) ", "changes the computer", _nothing),
    (r"(source|\.) ", "needs an install, and changes only the shell", _nothing),
    (r"(pytest|colcon|\.ci/run)\b", "builds the package or runs these tests", _nothing),
    (r"python test/benchmarks/", "times for minutes on an idle computer", _script),
    (r"python test/golden_tracks", "flies for minutes, and must be run twice", _nothing),
    (r"python -m swarm\.ros\.", "runs until Ctrl-C; test/ros runs the nodes", _module),
    (r"ros2 run swarm ", "runs until Ctrl-C; test/ros runs the nodes", _executable),
    (r"ros2 launch swarm ", "needs launch_ros; with it, test/ros launches", _launch_file),
    (r"ros2 (topic|param|service|bag|node|launch$)", "needs ROS 2's own tools", _nothing),
    (r"(docker|ssh|scp) ", "needs a Docker engine or a drone; see test_docker.py", _nothing),
    (r"(install|sudoedit|systemctl|journalctl|systemd-analyze) ", "needs a drone", _nothing),
    (r"dask (scheduler|worker)", "runs until Ctrl-C; test_jobs.py starts a cluster", _nothing),
    (r"swarm doctor", "opens the autopilot's port and the radio", _options),
    (r"swarm order", "would command any real drone that hears it", _order),
    (r"swarm (ground|rehearse .*--live)", "runs until Ctrl-C; test/ros runs it", _options),
    (r"swarm fly .*--page", "waits for a browser; test/ros opens one", _options),
)


def check_of(words):
    """What is checked in place of running `words`, or None if they are not listed."""
    return next((check for start, _, check in UNRUN if re.match(start, " ".join(words))), None)

"""Does what a page says, in the current folder."""

import io
import itertools
import os
import re
import shlex
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import pytest
import typer.main
import yaml
from manual import props, shortcuts, unrun
from manual.pages import ROOT

from swarm.cli.main import app, main

HARMLESS = ("cat", "chmod", "cp", "echo", "head", "ls", "mkdir", "mv")  # within the folder
MAY_FIND_FAILURES = ("eval", "formation")  # they score baselines too, which collide
NEEDS = {"train": "torch", "study": "torch", "fly": "rclpy", "--live": "rclpy"}
OPTIONAL = ("torch", "onnx", "gymnasium", "pettingzoo", "stable_baselines3")
WRITES = ("key", "--tracks", ">")  # the word after one of these is an output

_NAME = re.compile(r"[\w.-]+")
_PLACEHOLDER = re.compile(r"[A-Z][A-Z_]*(\.[a-z]+)?")
_IN_REPOSITORY = re.compile(r"(config|docker|launch|models|scripts|test)/[\w./-]*")
_HALF_SAID = ("MissingParameter", "BadOptionUsage")  # `swarm sim`, or `swarm sim --model`


class Reader:
    """`said` holds the commands of running text that other pages have run, and that use no file."""

    def __init__(self, said):
        self._said, self._names = said, {}

    def save(self, example):
        """Write an example out, if it begins with a comment that is its file's name."""
        if named := re.match(r"# ([\w-]+\.(yaml|py))\b", example):
            Path(named[1]).write_text(example, "utf-8")
            self._provide(_NAME.findall(example))

    def follow(self, step):
        if step.kind in ("command", "inline"):
            for words in _commands(step.text):
                self._command(words, step.kind == "inline")
        elif step.kind == "yaml":
            self._yaml(step.text)
        elif step.kind == "python":
            self._python(step.text)
        elif step.kind == "csv":
            Path("example.csv").write_text(step.text, "utf-8")
            self.run(["swarm", "analyze", "example.csv"])

    def parse(self, words):
        command = typer.main.get_command(app).commands.get(words[1])
        assert command, f"swarm has no command {words[1]}"
        command.make_context(words[1], words[2:])

    def run(self, words):
        """Run a `swarm` command, cut down, and return what it prints."""
        for word in NEEDS.keys() & set(words):
            pytest.importorskip(NEEDS[word])
        status, out, err = _here(shortcuts.arguments(words[1], words[1:]))
        fine = (0, 1) if words[1] in MAY_FIND_FAILURES else (0,)
        assert status in fine, f"exit status {status}\n{out}{err}"
        return out

    def _command(self, words, inline):
        for path in filter(_IN_REPOSITORY.fullmatch, words):
            assert (ROOT / path).exists(), f"there is no {path}"
        if words[0] == "swarm":
            self._swarm(_filled(words), inline)
        elif check := unrun.check_of(words):
            check(words, self)
        elif words[0] == "export":
            os.environ.update(word.split("=") for word in words if word.startswith("FLEET="))
        else:
            inside = not any(re.search(r"^[/~]|\.\.|\$", word) for word in words)
            assert words[0] in HARMLESS and inside, "it is neither run nor listed in unrun.py"
            line = " ".join(word if word in (">", ">>") else shlex.quote(word) for word in words)
            subprocess.run(line, shell=True, check=True, stdin=subprocess.DEVNULL)

    def _swarm(self, words, inline):
        words, target = (words[:-2], words[-1]) if words[-2:-1] == [">"] else (words, os.devnull)
        if inline and words[1] == "train" and len(words) > 2:
            words = [*words[:2], "--out", f"run-{len(list(Path().iterdir()))}", *words[2:]]
        try:
            if not words[1].startswith("-") and "--help" not in words:
                self.parse(words)
        except Exception as error:
            if inline and type(error).__name__ in _HALF_SAID:
                return
            raise
        self._provide(w for was, w in itertools.pairwise(words) if was not in WRITES)
        if check := unrun.check_of(words):
            check(words, self)
        elif not (inline and tuple(words) in self._said):
            Path(target).write_text(self.run(words), "utf-8")
            if not any(map(os.path.exists, words)):
                self._said.add(tuple(words))

    def _provide(self, words):
        for path in props.wanted(words):
            if isinstance(command := props.FILES[path.name](path), list):
                self.run(command)

    def _python(self, text):
        """A page's examples share their names. One that needs an absent extra is only compiled."""
        try:
            exec(shortcuts.python(text), self._names)
        except ModuleNotFoundError as error:
            assert error.name in OPTIONAL, error

    def _yaml(self, text):
        """An example may be a whole file, or a part of one."""
        if not (example := yaml.safe_load(text)):
            return
        faults = []
        for whole in props.WHOLES:
            rest = {key: value for key, value in whole.items() if key not in example}
            completed = text + (yaml.dump(rest) if rest else "")
            self._provide(_NAME.findall(completed))
            Path("example.yaml").write_text(completed, "utf-8")
            status, _, err = _here(["check", "example.yaml"])
            if status == 0:
                return
            faults.append(err)
        raise AssertionError("invalid, alone and as a part of a file:\n" + "".join(faults))


def _commands(line):
    """The words of each command of a line, without what only says how its program is found."""
    line = line.replace('python3 "$(command -v ros2)"', "ros2").replace(" ...", "")
    line = re.sub(r"\{([\w+-]*),[\w+,-]*}", r"\1", line)  # the first of the shell's alternatives
    lexer = shlex.shlex(line, posix=True, punctuation_chars="&|;>")
    lexer.whitespace_split = True
    commands = [[]]
    for word in lexer:
        if word in ("&&", "|", ";", "&"):
            commands.append([])
        elif commands[-1]:
            commands[-1].append(word)
        elif word != "sudo" and not re.match(r"[A-Z_]+=", word):
            commands[-1].append(re.sub(r".*/bin/|(?<=python)3$", "", word))
    return filter(None, commands)


def _filled(words):
    """`words` with a sample in place of each word in capitals."""
    filled = words[:2]
    for before, word in itertools.pairwise(words[1:]):
        if _PLACEHOLDER.fullmatch(word) and not props.wanted([word]):
            key = before if before.startswith("--") else words[1]
            word = props.SAMPLES.get(f"{words[1]} {key}") or props.SAMPLES.get(key, "1")
        filled.append(word)
    return filled


def _here(arguments):
    out, err, status = io.StringIO(), io.StringIO(), 0
    with (
        mock.patch.object(sys, "argv", ["swarm", *arguments]),
        mock.patch("signal.signal"),  # pytest keeps its own handlers
        mock.patch.dict(os.environ, ROS_DOMAIN_ID="", SWARM_DDS=""),  # a free domain, on loopback
        shortcuts.small_files(arguments[0]),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as ended:
            status = ended.code or 0
    return status, out.getvalue(), err.getvalue()

"""What the manual's pages take their reader to have already."""

import json
import shutil
from pathlib import Path

from analysis.flights import eastward, westward
from analysis.logs import write_dataflash, write_tlog, write_ulog
from manual.pages import ROOT

STORED = ROOT / "test" / "stored"

# What a word in capitals stands for, after an option or as a command's argument; otherwise 1.
SAMPLES = {
    "--drone": "a",
    "--model": "policy.onnx",
    "--out": "run",
    "--pilot": "rules",
    "--record": "recorded",
    "--report": "report.html",
    "--scenario": "headon",
    "--tracks": "written.csv",
    "analyze": "flight_bag",
    "check": "headon",
    "doctor": "field",
    "eval": "headon",
    "fly": "formation",  # which formation.md flies, so that it is flown once
    "formation --model": "leader.onnx",
    "migrate": "baseline",
    "rehearse": "lab",
    "replay": "flight_bag",
    "schema": "scenario",
    "sim": "headon",
    "study": "region",
    "train": "quick",
}

# An example that is only a part of a file is laid over each of these, until one is valid.
WHOLES = (
    {},
    {"drones": [{"name": "a", "start": [-60, 0], "goal": [60, 0]}]},
    {
        "origin": {"latitude": 47.397742, "longitude": 8.545594},
        "bounds": {"x": [-60, 60], "y": [-30, 90]},
        "drones": [{"name": "a", "autopilot": "px4", "connection": "/dev/serial0"}],
        "radio": {"addresses": "127.255.255.255", "key_file": "fleet.key"},
    },
    {"stages": [{"scenarios": {"headon": 1}, "steps": 1000}]},
)


def _copy(source):
    return lambda path: (shutil.copytree if source.is_dir() else shutil.copy)(source, path)


def _swarm(*arguments):
    return lambda path: ["swarm", *arguments, path.name]


def _logs(path):
    path.mkdir()
    write_ulog(path / "a.ulg", eastward, 1)
    write_dataflash(path / "b.BIN", westward, 2)


def _fleet(path):
    radio = "radio: {addresses: 127.0.0.1, key_file: fleet.key}\n"
    path.write_text((ROOT / "config" / "fleets" / "field.yaml").read_text("utf-8") + radio, "utf-8")


def _zones(path):
    ring = [[8.5460, 47.3980], [8.5461, 47.3980], [8.5461, 47.3981], [8.5460, 47.3980]]
    path.write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))


# Each is made when a command or an example first names it, unless that command writes it. A maker
# writes the file, or returns the command that does.
FILES = {
    "a.ulg": lambda path: write_ulog(path, eastward, 1),
    "b.BIN": lambda path: write_dataflash(path, westward, 2),
    "gcs.tlog": lambda path: write_tlog(path, lambda t: (0, 90, 10), 3),
    "logs": _logs,
    "flight_bag": _copy(STORED / "bag"),
    "tracks.csv": _swarm("sim", "headon", "--tracks"),
    "fleet.key": _swarm("key"),
    "fleet.yaml": _fleet,
    "lab.yaml": _copy(ROOT / "config" / "fleets" / "lab.yaml"),
    "zones.geojson": _zones,
    "north.plan": _copy(STORED / "missions" / "strip.plan"),
    "my.yaml": _copy(ROOT / "config" / "recipes" / "finetune.yaml"),
    "leader.onnx": _copy(ROOT / "models" / "leader.onnx"),
    "policy.onnx": _copy(ROOT / "models" / "policy.onnx"),
    "mine.onnx": _copy(STORED / "policy" / "policy.onnx"),
    "new.onnx": _copy(STORED / "policy" / "policy.onnx"),
}


def wanted(words):
    """The files of FILES that `words` name and that are not there yet."""
    names = dict.fromkeys(word.rstrip("/") for word in words)
    return [Path(name) for name in names if name in FILES and not Path(name).exists()]

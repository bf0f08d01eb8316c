"""Finds the scenarios, recipes and models that come with the package."""

import difflib
from functools import cache
from pathlib import Path

from swarm.common.errors import InputError

_COMMANDS = {"scenarios": "sim", "fleets": "rehearse", "recipes": "train", "studies": "study"}


@cache
def share() -> Path:
    """The folder that holds `config` and `models`: the checkout, or an install's `share/swarm`."""
    for parent in Path(__file__).resolve().parents:
        for folder in (parent / "share" / "swarm", parent):
            if (folder / "package.xml").is_file() and (folder / "config").is_dir():
                return folder
    raise InputError("this install of swarm lacks its share/swarm folder; install it again")


def names(kind: str) -> list[str]:
    """The names of the shipped files in `config/KIND`."""
    return sorted(path.stem for path in (share() / "config" / kind).glob("*.yaml"))


def locate(kind: str, name: str | Path) -> Path:
    """The file at `name`, or else the shipped file of that name in `config/KIND`."""
    path = Path(name)
    if str(name) in names(kind) and not path.is_file():
        return share() / "config" / kind / f"{name}.yaml"
    if not path.exists():
        raise InputError(f"{name}: no such file; {meant(name, names(kind), kind)}")
    return path


def model(name: str) -> Path:
    """Where the shipped model of that name would be."""
    return share() / "models" / f"{name}.onnx"


def locate_model(name: Path, folder: Path = Path()) -> Path:
    """The file at `name` from `folder`, or else the shipped model of that name."""
    path, named = folder / name, model(name.name)
    return named if str(name) == name.name and named.exists() and not path.exists() else path


def meant(name: str | Path, known: list[str], kind: str) -> str:
    """The file or `known` name that a wrong name was likely meant for, or else all of `known`."""
    files = [str(file) for file in Path(name).parent.glob("*.y*ml")]
    near = [file for file in files if Path(file).stem == Path(name).stem]
    for other, command in _COMMANDS.items():
        if not near and str(name) in names(other):
            return f"it is one of the shipped {other}, for `swarm {command} {name}`"
    near = near or difflib.get_close_matches(str(name), files + known, n=1, cutoff=0.7)
    return f"did you mean '{near[0]}'?" if near else f"the shipped {kind} are {', '.join(known)}"

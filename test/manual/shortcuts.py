"""The general rules by which a long command is cut down to a second or so."""

import re
from contextlib import contextmanager
from unittest import mock

from swarm.common import documents
from swarm.sim import evaluation

# Put after a command's own options, so that they win.
OPTIONS = {
    "campaign": "--scripts 1 --workers 1",
    "eval": "--flights 1 --workers 1",
    "formation": "--episodes 1 --workers 1",
    "migrate": "--workers 1",
    "study": "--seeds 1 --scale 0.001 --workers 1",
    "fly": "--lockstep --processes 1",
    "replay": "--speed 100",
}
# Left out with their values, so that the work is done here and no other computer is called.
DROPPED = ("--cluster",)


def arguments(command, given):
    kept = [
        word
        for before, word in zip(["", *given], given, strict=False)
        if word.partition("=")[0] not in DROPPED and before not in DROPPED
    ]
    return [*kept, *OPTIONS.get(command, "").split()]


def python(example):
    """A count of 10_000 or more becomes 1_000."""
    return re.sub(r"\b\d{2,3}(_000)+\b|\b\d(_000){2,}\b", "1_000", example)


def _first(items, count):
    return dict(list(items.items())[:count])


def _recipe(data):
    stages = [
        stage
        | {"scenarios": _first(stage["scenarios"], 1), "steps": 200, "exams": 1, "promote_at": None}
        for stage in data["stages"][:2]
    ]
    small = {
        "slots": 1,
        "capacity": 12,
        "exam_flights": 6,
        "score": ["headon"],
        "score_episodes": 1,
    }
    return data | small | {"stages": stages}


def _study(data):
    return data | {"arms": _first(data["arms"], 1), "changes": {}, "claims": []}


_CUTS = {
    "Recipe": _recipe,
    "LeaderRecipe": lambda data: data | {"ddqn": {"steps": 200}, "score_episodes": 1},
    "StudyFile": _study,
    "GameFile": lambda data: data | {"steps": 5, "seeds": min(int(data.get("seeds", 1)), 2)},
    "Fleet": lambda data: data | {"drones": [data["drones"][0], *data["drones"][1:][-1:]]},
}


@contextmanager
def small_files(command):
    """Each file is validated whole and then cut down, and a group of scenarios is its first two."""
    whole = documents.validate

    def validate(data, schema, source, root=None):
        document, cut = whole(data, schema, source, root), _CUTS.get(schema.__name__)
        if cut and root and command not in ("check", "order"):
            return whole(cut(data), schema, source, root)
        return document

    groups = {name: members[:2] for name, members in evaluation.GROUPS.items()}
    with (
        mock.patch.object(documents, "validate", validate),
        mock.patch.dict(evaluation.GROUPS, groups),
    ):
        yield

"""The game file: one game, or a sweep of it over parameters and seeds."""

import itertools
import math
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator

from swarm.common import documents, shipped
from swarm.common.documents import Document, PlacedError
from swarm.migration.game import MAX_WORK, Game
from swarm.migration.models import READ_BY, unread_by

MAX_RUNS = 100_000

Number = Annotated[Decimal, Field(max_digits=24, ge=-(10**18), le=10**18)]


class Range(Document):
    """Evenly spaced values, `stop` included. Decimal, so that 1.1 + 2 × 0.1 is 1.3."""

    start: Number
    """The first value."""
    stop: Number
    """The last value."""
    step: Annotated[Number, Field(gt=0)]
    """From one to the next."""

    def values(self) -> list[str]:
        """The values as text, as in a list in the file."""
        count = math.floor((self.stop - self.start) / self.step) + 1
        if not 1 <= count <= MAX_RUNS:
            raise ValueError(f"gives {max(count, 0):,} values; it must give 1 to {MAX_RUNS:,}")
        return [f"{self.start + n * self.step:f}" for n in range(count)]


def _listed(given: Any) -> Any:
    if isinstance(given, dict):
        return Range.model_validate(given).values()
    if isinstance(given, str):
        raise ValueError("give a list such as [1.2, 1.3], or {start: 1, stop: 2, step: 0.1}")
    return given


Axis = Annotated[
    list[Any],
    Field(min_length=1),
    BeforeValidator(_listed, json_schema_input_type=list[Any] | Range),
]


class GameFile(Game):
    """Every combination of the values in `sweep` is a point, and each is played `seeds` times."""

    sweep: dict[str, Axis] = Field(default_factory=dict)
    """For each key that varies, a list of values or a range."""
    seeds: int = Field(1, ge=1, le=MAX_RUNS)
    """How many, counting up from `seed`. Every point uses the same ones."""

    @property
    def is_sweep(self) -> bool:
        """Whether there is more to play than one plain game."""
        return bool(self.sweep) or self.seeds > 1

    @property
    def runs(self) -> int:
        """The number of games in all."""
        return math.prod(map(len, self.sweep.values())) * self.seeds

    def with_seed(self, seed: int | None) -> "GameFile":
        """This file with another first seed, if one is given."""
        return self if seed is None else self.model_copy(update={"seed": seed})

    def points(self) -> Iterator[Game]:
        """The game at each point, with the first seed; the last parameter varies fastest."""
        fixed = self.model_dump(exclude={"sweep", "seeds"})
        for choice in itertools.product(*map(enumerate, self.sweep.values())):
            chosen = dict(zip(self.sweep, choice, strict=True))
            try:
                yield Game(**fixed | {name: value for name, (_, value) in chosen.items()})
            except ValidationError as error:
                place, cause = documents.first_fault(error)
                if place[0] in chosen:
                    place = ("sweep", place[0], chosen[str(place[0])][0])
                raise PlacedError(place, cause) from None

    @field_validator("sweep", mode="before")
    @classmethod
    def _known_names(cls, given: Any) -> Any:
        known = [name for name in Game.model_fields if name not in ("seed", "sample_every")]
        for name in given if isinstance(given, dict) else ():
            if name not in known:
                hint = "set 'seeds' to a count, outside 'sweep'"
                hint = hint if name.startswith("seed") else f"use {', '.join(known)}"
                raise PlacedError([name], f"cannot be swept; {hint}")
        return given

    @model_validator(mode="after")
    def _within_limits(self) -> "GameFile":
        """Replaces `Game`'s check, since the limits apply to the points that are played."""
        if self.runs > MAX_RUNS:
            raise PlacedError(["sweep"], f"{self.runs:,} runs are past the limit of {MAX_RUNS:,}")
        points = list(self.points())
        work = self.seeds * sum(game.work for game in points)
        if work > MAX_WORK:
            cause = f"{work:.1e} agent-steps in all are past the limit of {MAX_WORK:.0e}"
            raise PlacedError(["sweep" if self.sweep else "seeds"], cause)
        for name, values in self.sweep.items():
            if None in values or len({getattr(game, name) for game in points}) < len(values):
                raise PlacedError(["sweep", name], "holds a value twice, or an empty one")
        self._check_read({game.model for game in points})
        return self

    def _check_read(self, models: set[str]) -> None:
        """Refuse a key that no chosen model reads, if it is swept or no model is named."""
        named = "model" in self.model_fields_set or "model" in self.sweep
        for name, readers in READ_BY.items():
            meant = name in self.sweep or (name in self.model_fields_set and not named)
            if meant and name in unread_by(models):
                place = ["sweep", name] if name in self.sweep else [name]
                raise PlacedError(place, f"only counts with model: {' or '.join(sorted(readers))}")


def load_game(name: str | Path) -> GameFile:
    """Read the game file at a path, or a shipped one by name."""
    return documents.load(shipped.locate("games", name), GameFile)

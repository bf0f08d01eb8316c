"""The parameters of one game."""

import math
from typing import Annotated, Literal

from pydantic import Field, field_validator, model_validator

from swarm.common.documents import Document, PlacedError
from swarm.migration.models import MODELS

MAX_AGENTS = 2_000_000
MAX_DEGREE = 1000  # expected at the start
MAX_SAMPLES = 100_000
MAX_WORK = 10**12  # agent-steps, of a game or of a whole sweep
USUAL_DEGREE = 8  # denser games count for more work, in proportion

Share = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, le=2**62)]


class Game(Document):
    """Lengths are in any one unit, and time is in steps."""

    model: str = Field("constant", examples=list(MODELS))
    """A name in `MODELS`: the rule that sets each agent's speed."""
    agents: int = Field(1000, ge=1, le=MAX_AGENTS)
    """How many play."""
    box: float = Field(10.0, ge=1e-6, le=1e9)
    """The side of the periodic square."""
    radius: float = Field(0.5, ge=1e-6, le=1e9)
    """R₀: agents closer than this are neighbors."""
    temptation: float = Field(1.3, ge=1, le=100)
    """b: what a defector earns from a cooperator, where two cooperators earn 1 each."""
    payoff: Literal["mean", "sum"] = "mean"
    """Over the neighbors."""
    max_speed: float = Field(0.2, ge=0, le=1e9)
    """Distance a step; every agent starts at this speed."""
    inertia: Share = 0.5
    """The weight of an agent's own heading against its neighbors': λ_θ, or 1 − c."""
    start_cooperators: Share = 0.5
    """The share that cooperates at the start."""
    steps: int = Field(2000, ge=0, le=10_000_000)
    """The length of a game."""
    sample_every: int | None = Field(None, ge=1)
    """Steps between two rows of output; by default there are about 100 rows."""
    seed: Seed = 0
    """Fixes the start; in a sweep, the first seed."""

    feedback: Share = 1.0
    """α: the weight of the speed that order calls for against the present one."""
    gain: float = Field(5.0, ge=0, le=100)
    """λ: how steeply that speed falls with local order."""
    aspiration: float = Field(0.5, ge=0, le=1e6)
    """A: the payoff that satisfies."""
    sensitivity: float = Field(1.0, ge=0, le=1e6)
    """β: how steeply satisfaction rises."""
    learning: Literal["asymmetric", "symmetric", "extreme"] = "asymmetric"
    """How satisfaction with the payoff changes speed."""

    @property
    def expected_degree(self) -> float:
        """The mean number of neighbors at the start; an upper bound once `radius` > `box` / 2."""
        return (self.agents - 1) * min(math.pi * (self.radius / self.box) ** 2, 1)

    @property
    def work(self) -> float:
        """Agent-steps, counted at the usual density."""
        return self.agents * (self.steps + 1) * max(self.expected_degree / USUAL_DEGREE, 1)

    @field_validator("*", mode="before")
    @classmethod
    def _one_value(cls, given: object) -> object:
        if isinstance(given, list):
            raise ValueError("takes one value; lists go under 'sweep', and 'seeds' is a count")
        return given

    @field_validator("model")
    @classmethod
    def _known_model(cls, name: str) -> str:
        if name not in MODELS and name.lower() not in MODELS:
            raise ValueError(f"unknown model {name[:40]!r}; use {', '.join(MODELS)}")
        return name if name in MODELS else name.lower()

    @model_validator(mode="after")
    def _within_limits(self) -> "Game":
        if self.expected_degree > MAX_DEGREE:
            raise PlacedError(
                ["agents"],
                f"{self.agents:,} agents would have {self.expected_degree:,.0f} neighbors each, "
                f"past the limit of {MAX_DEGREE:,}; widen the box or shorten the radius",
            )
        if self.work > MAX_WORK:
            cause = f"{self.work:.1e} agent-steps are past the limit of {MAX_WORK:.0e}"
            raise PlacedError(["steps"], cause)
        if self.sample_every and self.steps / self.sample_every > MAX_SAMPLES:
            raise PlacedError(["sample_every"], f"gives more than {MAX_SAMPLES:,} rows; raise it")
        return self

"""The models. Each is a rule from the round just played to every agent's next speed."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from swarm.migration.dilemma import Round
    from swarm.migration.game import Game


class Response(NamedTuple):
    """What a rule decides: arrays in the round's order, or one number for all."""

    speed: np.ndarray | float
    """Clipped to [0, max_speed] afterward."""
    satisfaction: np.ndarray | None = None
    """For the record, where the model has one."""
    inertia: np.ndarray | float | None = None
    """In place of the game's, for a model that also decides how to turn."""


Rule = Callable[["Game", "Round"], Response]


def constant(game: "Game", played: "Round") -> Response:
    """The baseline: everyone always moves at top speed."""
    return Response(game.max_speed)


def order_feedback(game: "Game", played: "Round") -> Response:
    """Model I: slow down where the neighbors are better aligned than the whole swarm."""
    wanted = game.max_speed * np.exp(-game.gain * (played.local_order - played.global_order))
    return Response((1 - game.feedback) * played.agents.speed + game.feedback * wanted)


def payoff_learning(game: "Game", played: "Round") -> Response:
    """Model II: satisfied agents slow down, except that asymmetric defectors do the opposite."""
    satisfaction = np.tanh(game.sensitivity * (played.payoff - game.aspiration))
    if game.learning == "extreme":
        return Response(game.max_speed * (satisfaction < 0), satisfaction)
    braking = satisfaction
    if game.learning == "asymmetric":
        braking = np.where(played.agents.cooperates, satisfaction, -satisfaction)
    return Response(bush_mosteller(played.agents.speed, braking, game.max_speed), satisfaction)


def order_learning(game: "Game", played: "Round") -> Response:
    """Model III: agents are satisfied, and slow down, where local order exceeds global order."""
    satisfaction = np.tanh(game.sensitivity * (played.local_order - played.global_order))
    return Response(bush_mosteller(played.agents.speed, satisfaction, game.max_speed), satisfaction)


def bush_mosteller(speed: np.ndarray, braking: np.ndarray, max_speed: float) -> np.ndarray:
    """Go the share |braking| of the way to rest, or to `max_speed` where `braking` is negative."""
    return speed - braking * np.where(braking >= 0, speed, max_speed - speed)


MODELS: dict[str, Rule] = {
    rule.__name__: rule for rule in (constant, order_feedback, payoff_learning, order_learning)
}
BUILT_IN = frozenset(MODELS)

# The parameters that only some of the built-in models read.
READ_BY = {
    "feedback": {"order_feedback"},
    "gain": {"order_feedback"},
    "aspiration": {"payoff_learning"},
    "learning": {"payoff_learning"},
    "sensitivity": {"payoff_learning", "order_learning"},
}


def unread_by(models: set[str]) -> set[str]:
    """The parameters that none of `models` reads; one that a user added may read any."""
    return {name for name, readers in READ_BY.items() if models <= BUILT_IN - readers}

"""Scores episodes, and sums them up with confidence intervals."""

import math
from typing import Any

import numpy as np

from swarm.pilot.context import Reason
from swarm.rules.solo import Solo
from swarm.sim.simulation import Simulation
from swarm.world.records import Array, record

Z = 1.96  # for 95% intervals

# `flights` leaves out the drones that a fault takes out of the flight: intruders, those that freeze
# and those whose radio dies for good. `delay` and `solo` are sums over the successful flights.
EPISODE = record(
    "delay solo min_separation ticks filtered",
    "seed drones flights successes collisions breaches conflicts due lawful",
)


def fly(simulation: Simulation, seeds: list[int]) -> Array:
    """Fly a batch to its end, and return an EPISODE record for each world."""
    roster, monitor = simulation.roster, simulation.monitor
    watched, worlds = monitor.watched, roster.drones["world"]
    outages = simulation.radio.blackouts
    watched["excused"] = np.isfinite(simulation.vehicles.freeze_times)
    watched["excused"][outages["drone"][np.isinf(outages["end"])]] = True
    solo = Solo(simulation.scenario, roster)
    simulation.run(lambda _, states: solo.step(states))

    counted = (watched["excused"] == 0) & (roster.drones["scripted"] == 0)
    success = counted & np.isfinite(watched["arrival"]) & (watched["collided"] == 0)
    pair_worlds, judged = worlds[solo.pairs[:, 0]], counted[solo.pairs].all(axis=1)
    filtered = simulation.reasons[:, Reason.TRAFFIC : Reason.FENCE + 1].sum(axis=1)
    episodes = np.zeros(len(seeds), EPISODE)
    for field, rows, values in (
        ("drones", worlds, None),
        ("flights", worlds, counted),
        ("successes", worlds, success),
        ("delay", worlds, np.where(success, watched["arrival"] - solo.times, 0)),
        ("solo", worlds, success * solo.times),
        ("ticks", worlds, simulation.reasons.sum(axis=1)),
        ("filtered", worlds, filtered),
        ("due", pair_worlds, judged),
        ("lawful", pair_worlds, judged & (solo.turns > 0)),
    ):
        episodes[field] = np.bincount(rows, values, len(seeds))
    for field in ("collisions", "breaches", "conflicts", "min_separation"):
        episodes[field] = monitor.worlds[field]
    episodes["seed"] = seeds
    return episodes


def summarize(episodes: Array) -> dict[str, Any]:
    """The figures of many episodes. Each `*_interval` is a 95% interval; None means no data."""
    failed = (episodes["collisions"] > 0) | (episodes["successes"] < episodes["flights"])
    separation = float(episodes["min_separation"].min())
    summary: dict[str, Any] = {
        "episodes": len(episodes),
        "flights": int(episodes["flights"].sum()),
        "collisions": int(episodes["collisions"].sum()),
        "downwash_breaches": int(episodes["breaches"].sum()),
        "min_separation": separation if math.isfinite(separation) else None,
        "failed_seeds": episodes["seed"][failed].tolist(),
        "downwash_seeds": episodes["seed"][episodes["breaches"] > 0].tolist(),
    }
    for key, (part, whole, is_share) in _ratios(episodes).items():
        summary[key], summary[f"{key}_interval"] = ratio(part, whole, is_share)
    return summary


def differences(episodes: Array, others: Array) -> dict[str, Any]:
    """Each figure less that of `others`, which flew the same seeds, with a paired 95% interval."""
    from scipy.special import stdtrit

    found: dict[str, Any] = {}
    count, theirs = len(episodes), _ratios(others)
    for key, (part, whole, is_share) in _ratios(episodes).items():
        found[key] = found[f"{key}_interval"] = None
        if not (whole.sum() and theirs[key][1].sum()):
            continue
        (value, errors), (base, base_errors) = _residuals(part, whole), _residuals(*theirs[key][:2])
        found[key] = value - base
        if count > 1:
            half = stdtrit(count - 1, 0.975) * _standard_error(errors - base_errors)
            # A rare outcome may not have come up at all: this is Wilson's bound on its share.
            unseen = Z**2 / (count + Z**2) if is_share and key != "filtered" else 0.0
            half, most = math.hypot(half, unseen), 1.0 if is_share else math.inf
            found[f"{key}_interval"] = [max(found[key] - half, -most), min(found[key] + half, most)]
    return found


def _ratios(episodes: Array) -> dict[str, tuple[Array, Array, bool]]:
    """Each figure's numerator and denominator in each episode, and whether it is a share."""
    each = np.ones(len(episodes))
    return {
        "success": (episodes["successes"], episodes["flights"], True),
        "collision_free": (episodes["collisions"] == 0, each, True),
        "compliance": (episodes["lawful"], episodes["due"], True),
        "compliant_episodes": (episodes["lawful"] == episodes["due"], each, True),
        "acr_conflicts": (episodes["conflicts"], each, False),
        "delay": (episodes["delay"], episodes["successes"], False),
        "relative_delay": (episodes["delay"], episodes["solo"], False),
        "filtered": (episodes["filtered"], episodes["ticks"], True),
    }


def _residuals(part: Array, whole: Array) -> tuple[float, Array]:
    """A ratio of sums, and how far each episode moves it."""
    total = float(whole.sum())
    value = float(part.sum()) / total
    return value, (part - value * whole) / total


def _standard_error(residuals: Array) -> float:
    return math.sqrt(float((residuals**2).sum()) * len(residuals) / (len(residuals) - 1))


def ratio(part: Array, whole: Array, is_share: bool) -> tuple[float | None, list[float] | None]:
    """A ratio of sums. Its interval treats episodes, not drones, as the independent samples."""
    if whole.sum() == 0:
        return None, None
    count, (value, residuals) = len(whole), _residuals(part, whole)
    if count < 2:
        return value, None
    variance = _standard_error(residuals) ** 2
    if not is_share:
        half, least = Z * math.sqrt(variance), 0.0 if part.min() >= 0 else -math.inf
        return value, [max(value - half, least), value + half]
    # Wilson's interval, at the sample size that the spread between episodes implies.
    size = value * (1 - value) / variance if variance > 1e-18 and 0 < value < 1 else count
    middle = (value + Z**2 / (2 * size)) / (1 + Z**2 / size)
    half = Z * math.sqrt(value * (1 - value) / size + Z**2 / (4 * size**2)) / (1 + Z**2 / size)
    return value, [max(middle - half, 0.0), min(middle + half, 1.0)]

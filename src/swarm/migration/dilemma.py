"""The compiled parts of a step, which every model shares: play, imitate, turn and move."""

import math
from typing import NamedTuple

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.migration.network import CellGrid, band_of, in_sight, sort_into_cells

HEADING_UNIT = 2.0**-41  # headings are summed as whole numbers of this: exactly, in any order
PAYOFF_UNIT = 2.0**-32  # payoffs within one of these tie, as 1.12 × 25 / 28 and 1 must
NO_DIRECTION = 1e-9  # a local order below this points nowhere
AT_REST = 1e-100  # lower speeds become 0, as arithmetic on subnormal numbers is slow


class Agents(NamedTuple):
    """One array a field. Each step reorders the agents by position, and `identity` follows them."""

    identity: np.ndarray
    position: np.ndarray
    """x + iy, in [0, box)²."""
    heading: np.ndarray
    """exp(iθ)."""
    speed: np.ndarray
    """Distance a step."""
    cooperates: np.ndarray


class Round(NamedTuple):
    """The result of each agent playing its neighbors. Arrays are in `agents`' order."""

    agents: Agents
    grid: CellGrid
    degree: np.ndarray
    """The number of neighbors."""
    cooperators: np.ndarray
    """The number of neighbors that cooperate."""
    payoff: np.ndarray
    local_heading: np.ndarray
    """The mean of the neighbors' headings; 0 for an agent that is alone."""
    local_order: np.ndarray
    """The length of `local_heading`: 1 when the neighbors all head one way."""
    global_order: float
    """The length of the mean of all headings."""


@kernel
def play_round(agents: Agents, box: float, radius: float, temptation: float, mean: bool) -> Round:
    """Meeting a cooperator pays a cooperator 1 and a defector `temptation`; a defector pays 0."""
    grid = sort_into_cells(agents.position, box, radius)
    agents = _reordered(agents, grid.order)
    degree, cooperators, local_heading = _sum_over_neighbors(agents, grid)
    payoff, local_order = np.empty((2, len(degree)))
    for i in range(len(degree)):
        count = max(degree[i], 1)
        payoff[i] = cooperators[i] * (1.0 if agents.cooperates[i] else temptation)
        payoff[i] /= count if mean else 1
        x, y = local_heading[i].real / count, local_heading[i].imag / count
        local_heading[i], local_order[i] = complex(x, y), math.sqrt(x * x + y * y)
    global_order = abs(agents.heading.sum()) / len(degree)
    return Round(
        agents, grid, degree, cooperators, payoff, local_heading, local_order, global_order
    )


@jitable
def _reordered(agents: Agents, order: np.ndarray) -> Agents:
    """Sort the agents by cell, so that neighbors are close in memory and a large game is quick."""
    return Agents(
        agents.identity[order],
        agents.position[order],
        agents.heading[order],
        agents.speed[order],
        agents.cooperates[order],
    )


@jitable
def _sum_over_neighbors(
    agents: Agents, grid: CellGrid
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each agent: its neighbors, the cooperators among them, and the sum of their headings."""
    position, box, radius = agents.position, grid.box, grid.radius
    east = np.rint(agents.heading.real / HEADING_UNIT).astype(np.int64)
    north = np.rint(agents.heading.imag / HEADING_UNIT).astype(np.int64)
    cooperates = agents.cooperates.astype(np.int64)
    degree, cooperators = np.empty_like(east), np.empty_like(east)
    headings = np.empty_like(position)
    for row in range(grid.side):
        first, begin, end, members, x, y = band_of(row, grid, position)
        their_east, their_north, their_strategy = east[members], north[members], cooperates[members]
        for n in range(len(begin)):
            i, own = first + n, position[first + n]
            count, kind, to_east, to_north = -1, -cooperates[i], -east[i], -north[i]  # less itself
            for j in range(begin[n], end[n]):
                visible = in_sight(own, x[j], y[j], box, radius)
                count += visible
                kind += visible * their_strategy[j]
                to_east += visible * their_east[j]
                to_north += visible * their_north[j]
            degree[i], cooperators[i] = count, kind
            headings[i] = complex(to_east * HEADING_UNIT, to_north * HEADING_UNIT)
    return degree, cooperators, headings


@kernel
def advance(played: Round, speed: np.ndarray, inertia: np.ndarray) -> Agents:
    """The agents one step on: each imitates, turns, and then moves at its new `speed`."""
    agents, box = played.agents, played.grid.box
    position, heading = np.empty_like(agents.position), np.empty_like(agents.heading)
    for i in range(len(speed)):
        if not (math.isfinite(speed[i]) and math.isfinite(inertia[i])):
            raise ValueError("the model's rule gave a speed or an inertia that is not a number")
        speed[i] *= speed[i] > AT_REST
        heading[i] = agents.heading[i]
        if played.local_order[i] > NO_DIRECTION:
            heading[i] = _turned(heading[i], played.local_heading[i], 1 - inertia[i])
        moved = agents.position[i] + speed[i] * heading[i]
        position[i] = complex(_wrapped(moved.real, box), _wrapped(moved.imag, box))
    return Agents(agents.identity, position, heading, speed, _imitate(played))


@jitable
def _imitate(played: Round) -> np.ndarray:
    """Each copies the best-paid agent in sight, itself included. On a tie it keeps its own."""
    position, cooperates, grid = played.agents.position, played.agents.cooperates, played.grid
    box, radius = grid.box, grid.radius
    score = (played.payoff / PAYOFF_UNIT).astype(np.int64) + 2  # clear of a tie with 0, nobody
    score = np.where(cooperates, score, -score)
    choice = cooperates.copy()
    mixed = played.cooperators != played.degree * cooperates  # sees the other strategy
    for row in range(grid.side):
        if not mixed[grid.first[row * grid.side] : grid.first[(row + 1) * grid.side]].any():
            continue
        first, begin, end, members, x, y = band_of(row, grid, position)
        theirs = score[members]
        for n in range(len(begin)):
            if not mixed[first + n]:
                continue
            own, cooperator, defector = position[first + n], 0, 0
            for j in range(begin[n], end[n]):
                visible = theirs[j] * in_sight(own, x[j], y[j], box, radius)
                cooperator, defector = max(cooperator, visible), min(defector, visible)
            if abs(cooperator + defector) > 1:
                choice[first + n] = cooperator + defector > 0
    return choice


@jitable
def _turned(heading: complex, toward: complex, share: float) -> complex:
    """`heading` turned by `share` of the shorter arc to `toward`."""
    arc = toward * heading.conjugate()
    angle = share * math.atan2(arc.imag, arc.real)
    return heading * complex(math.cos(angle), math.sin(angle))


@jitable
def _wrapped(x: float, box: float) -> float:
    if 0 <= x < box:
        return x
    return x % box % box  # a tiny negative x gives `box` the first time

"""A step against a plain all-pairs reference, which uses angles and exact fractions."""

import math
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from swarm.migration import MODELS, Agents, Game, Response, play
from swarm.migration.dilemma import play_round
from swarm.migration.run import initial_agents, measure, respond, rounds


def neighbors_of(position, game):
    def gap(a, b):
        return min(abs(a - b), game.box - abs(a - b))

    return [
        [
            j
            for j, q in enumerate(position)
            if j != i and math.hypot(gap(p.real, q.real), gap(p.imag, q.imag)) < game.radius
        ]
        for i, p in enumerate(position)
    ]


def next_speed(game, v, s, payoff, excess_order):
    top = game.max_speed
    if game.model == "constant":
        return top
    if game.model == "order_feedback":
        wanted = top * math.exp(-game.gain * excess_order)
        return min((1 - game.feedback) * v + game.feedback * wanted, top)
    by_payoff = game.model == "payoff_learning"
    h = math.tanh(game.sensitivity * (payoff - game.aspiration if by_payoff else excess_order))
    if by_payoff and game.learning == "extreme":
        return 0 if h >= 0 else top
    if by_payoff and game.learning == "asymmetric" and not s:
        return v + h * (top - v) if h >= 0 else v + h * v
    return v - h * v if h >= 0 else v - h * (top - v)


def reference_step(agents, game):
    """For each agent: degree, payoff, clustering, then its next strategy, speed, heading, place."""
    s, theta = agents.cooperates.astype(int).tolist(), np.angle(agents.heading)
    near = neighbors_of(agents.position.tolist(), game)
    b = Fraction(str(game.temptation))
    payoff = [sum(s[i] * s[j] + b * (1 - s[i]) * s[j] for j in js) for i, js in enumerate(near)]
    if game.payoff == "mean":
        payoff = [Fraction(u, len(js) or 1) for u, js in zip(payoff, near, strict=True)]
    global_order = abs(np.exp(1j * theta).mean())
    for i, js in enumerate(near):
        best = max(payoff[j] for j in [i, *js])
        winners = {s[j] for j in [i, *js] if payoff[j] == best}
        z = np.exp(1j * theta[js]).mean() if js else 0
        arc = math.remainder(np.angle(z) - theta[i], math.tau) if js else 0
        heading = np.exp(1j * (theta[i] + (1 - game.inertia) * arc))
        speed = next_speed(game, agents.speed[i], s[i], float(payoff[i]), abs(z) - global_order)
        moved = agents.position[i] + speed * heading
        linked = [k in near[j] for j, k in combinations(js, 2)]
        yield (
            len(js),
            float(payoff[i]),
            np.mean(linked) if linked else 0,
            s[i] if s[i] in winners else 1 - s[i],
            speed,
            heading,
            complex(moved.real % game.box, moved.imag % game.box),
        )


def assert_agrees(game, played, response):
    rows = reference_step(played.agents, game)
    degree, payoff, clustering, strategy, speed, heading, position = zip(*rows, strict=True)
    after = respond(game, played, response)
    assert played.degree.tolist() == list(degree)
    assert after.cooperates.tolist() == list(strategy)
    np.testing.assert_allclose(played.payoff, payoff, rtol=1e-14)
    np.testing.assert_allclose(after.speed, speed, rtol=0, atol=1e-10)
    np.testing.assert_allclose(after.heading, heading, rtol=0, atol=1e-10)
    np.testing.assert_allclose(after.position, position, rtol=0, atol=1e-10)
    assert measure(0, played, response).clustering == pytest.approx(np.mean(clustering), abs=1e-12)


RULES = [{"model": name} for name in ("constant", "order_feedback", "order_learning")] + [
    {"model": "payoff_learning", "learning": rule}
    for rule in ("asymmetric", "symmetric", "extreme")
]


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: "-".join(rule.values()))
@pytest.mark.parametrize("cells", [0.9, 1.7, 2.5, 3, 3.2, 4.5, 7, 40])  # box / radius
def test_steps_agree_with_all_pairs(rule, cells):
    random = np.random.default_rng([RULES.index(rule), int(cells * 10)])
    game = Game(
        **rule,
        agents=int(min(6 + 4 * cells**2, 120)),
        box=3.7,
        radius=3.7 / cells,
        temptation=random.choice([1, 1.1, 1.2, 1.5]),
        payoff=random.choice(["mean", "sum"]).item(),
        max_speed=random.choice([0.05, 0.6, 9]),
        inertia=random.random(),
        feedback=random.random(),
        aspiration=random.random(),
        sensitivity=3 * random.random(),
        start_cooperators=0.8,
        steps=3,
        seed=int(random.integers(1000)),
    )
    for played, response in rounds(game, MODELS[game.model]):
        assert_agrees(game, played, response)


def test_a_dense_flock_agrees_with_all_pairs():
    game = Game(agents=150, box=3, max_speed=0.1, temptation=1.1, start_cooperators=0.9, steps=150)
    *_, (played, response) = rounds(game, MODELS["constant"])
    assert played.degree.mean() > 2 * game.expected_degree
    assert_agrees(game, played, response)


def step_from(position, cooperates=True, degrees=0.0, **parameters):
    """The round, and the agents after it by identity, from a start laid out by hand."""
    game, ones = Game(**parameters), np.ones(len(position))
    heading = np.exp(1j * np.radians(degrees * ones))
    start = Agents(
        np.arange(len(ones)), np.array(position, complex), heading, ones, ones * cooperates > 0
    )
    played = play_round(start, game.box, game.radius, game.temptation, True)
    after = respond(game, played, Response(game.max_speed))
    order = np.argsort(after.identity)
    return played.degree[order].tolist(), Agents(*(field[order] for field in after))


def test_neighbors_meet_across_the_corner_and_the_radius_is_excluded():
    degree, _ = step_from([0.1 + 0.1j, 9.9 + 9.9j, 5 + 5j, 5.5 + 5j, 0.25 + 3j, 9.75 + 3j])
    assert degree == [1, 1, 0, 0, 0, 0]


def test_headings_mix_along_the_shorter_arc():
    _, after = step_from([1, 1.1], degrees=np.array([170, -170]))
    np.testing.assert_allclose(after.heading, [-1, -1], atol=1e-9)


def test_an_agent_alone_or_between_opposite_headings_keeps_its_own():
    _, after = step_from([5j, 1, 1.4, 1.8], [0, 1, 1, 1], np.array([30, 0, 90, 180]))
    np.testing.assert_allclose(np.angle(after.heading[[0, 2]], deg=True), [30, 90])
    assert not after.cooperates[0]


def test_a_tie_that_rounding_would_break_keeps_its_strategy():
    # The defector sees 25 cooperators of 28 and earns 1.12 × 25 / 28; the last agent earns 1.
    position = [1.0, *[0.6] * 3, *[1.4] * 25, 1.8]
    cooperates = [False] * 4 + [True] * 26
    _, after = step_from(position, cooperates, temptation=1.12)
    assert 1.12 * 25 / 28 > 1
    assert after.cooperates.tolist() == cooperates


def test_a_tiny_step_back_from_the_edge_stays_in_the_box():
    _, after = step_from([0j], degrees=180, max_speed=1e-20)
    assert 0 <= after.position[0].real < 10


def test_the_start_matches_a_random_geometric_graph():
    game = Game(agents=20_000, box=20_000**0.5 / 10**0.5, start_cooperators=0.3, steps=0)
    (start,) = play(game).samples
    assert start.cooperators == 0.3
    assert start.degree == pytest.approx(10 * math.pi * 0.25, rel=0.02)
    assert start.clustering == pytest.approx(1 - 3 * math.sqrt(3) / (4 * math.pi), abs=0.01)
    assert start.global_order < 0.03


def test_agents_keep_their_identity():
    game = Game(agents=200, inertia=1, max_speed=0.3, steps=25)
    start, end = initial_agents(game), play(game).agents
    expected = (start.position + 25 * 0.3 * start.heading)[end.identity]
    np.testing.assert_allclose(end.position, expected.real % 10 + 1j * (expected.imag % 10))


def test_samples_include_the_last_step_and_do_not_change_the_game():
    sparse, dense = (play(Game(agents=200, steps=25, sample_every=n)) for n in (10, 1))
    assert sparse.samples == [dense.samples[step] for step in (0, 10, 20, 25)]


def test_a_rule_that_gives_no_number_is_an_error(monkeypatch):
    monkeypatch.setitem(MODELS, "broken", lambda game, played: Response(math.nan))
    with pytest.raises(ValueError, match="not a number"):
        play(Game(model="broken", agents=10, steps=1))

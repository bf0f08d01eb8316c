"""Zeros, frozen poses and jumps are gaps; hovering, noise and rounding are not."""

import math

import numpy as np
import pytest
from analysis.bagging import POSE, write_bag
from analysis.flights import audit, stream, times, write_rows

from swarm.analysis import sample_store

AT = times(20)


def circling(t):
    return math.cos(t), math.sin(t), 1.0


def during(start, end, value, way=circling):
    return lambda t: value if start < t < end else way(t)


@pytest.fixture(params=[1 << 16, 16], ids=["whole", "in pieces"])
def judged(request, tmp_path, monkeypatch):
    """Judges the drone b beside one that hovers at (0, 0, 0.1)."""
    monkeypatch.setattr(sample_store, "_RUN", request.param)
    monkeypatch.setattr(sample_store, "_PAGE", request.param // 4)

    def judge(way):
        a = (lambda t: (0.01 * t, 0, 0.1), AT)
        summary = audit(
            write_rows(tmp_path / "t.csv", a=a, b=(way, AT)),
            radius=0.1,
            mapping={"ground": -1, "shared_frame": True},
        )
        return summary["collisions"], [(gap["start"], gap["end"]) for gap in summary["gaps"]]

    return judge


def noisy(way):
    rng = np.random.default_rng(0)
    errors = dict(zip(AT, rng.normal(0, 5e-4, (len(AT), 3)), strict=True))
    return lambda t: tuple((way(t) + errors[t]).tolist())


HOVER = noisy(lambda t: (2, 0, 1))
SPOILED = {
    "zeros": (during(3, 5, (0, 0, 0)), [(3, 5)]),
    "zeros from the start": (during(-1, 5, (0, 0, 0)), [(0, 5)]),
    "zeros to the end": (during(3, 11, (0, 0, 0)), [(3, 10)]),
    "one zero": (during(3, 3.1, (0, 0, 0)), []),
    "every other sample zero": (lambda t: (0, 0, 0) if round(20 * t) % 2 else circling(t), []),
    "frozen": (during(3, 5, circling(3)), [(3, 5)]),
    "frozen to the end": (during(3, 11, circling(3)), [(3, 10)]),
    "frozen in a hover": (during(3, 5, HOVER(3), HOVER), [(3, 5)]),
    "one outlier": (during(3, 3.1, (0.03, 0, 0.1)), []),
    "another marker": (lambda t: (0.01 * t, 0, 0.11) if 3 < t < 5 else circling(t), [(3, 5)]),
    "a lasting jump": (lambda t: (2 if t < 3.01 else -2, 0.01 * t, 0.1), [(3, 3.15)]),
}
SOUND = {
    "an exact hover between moves": lambda t: (np.interp(t, [0, 2, 6, 10], [1, 5, 5, 2]), 1, 1),
    "an exact hover throughout": lambda t: (1, 1, 1),
    "a smooth stop": lambda t: (1 + max(3 - t, 0) ** 2, 1, 1),
    "a noisy hover": HOVER,
    "rounding": lambda t: (1 + round(0.1 * t + 0.01, 1), 1, 1),
    "a slow sensor, repeated": lambda t: circling(math.floor(2 * t) / 2),
    "a fast aircraft": lambda t: (250 * t, 9, 100),
}


@pytest.mark.parametrize("case", SPOILED)
def test_what_is_no_measurement_is_a_gap_and_invents_no_collision(judged, case):
    way, gaps = SPOILED[case]
    assert judged(way) == (0, gaps)


@pytest.mark.parametrize("case", SOUND)
def test_sound_tracks_have_no_gap(judged, case):
    assert judged(SOUND[case]) == (0, [])


def test_messages_that_come_in_bursts_are_no_jumps(tmp_path):
    entries = stream("/a/pose", lambda t: (20 * t, 1, 9), POSE, AT)
    late = [
        (topic, kind, math.ceil(t * 5) / 5 + t * 1e-4, fields | {"t": 0})
        for topic, kind, t, fields in entries
    ]
    assert audit(write_bag(tmp_path / "bag", late)[0], radius=0.1)["unobserved"] == []


def test_near_identical_samples_with_one_stamp_are_one(tmp_path):
    path = write_rows(tmp_path / "t.csv", a=lambda t: (t, 0, 9))
    path.write_text(path.read_text() + "5.0,a,5.02,0,9.01\n")
    summary = audit(path)
    assert (summary["sources"][0]["samples"], summary["unobserved"]) == (101, [])

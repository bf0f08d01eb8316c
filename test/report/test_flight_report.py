import tracemalloc

import numpy as np
import pytest
from flights import states
from PIL import Image
from reports import write_pass

from swarm.report import flight_log, track_buffer
from swarm.report.events import LISTED, ranked_events
from swarm.report.flight import FlightReport
from swarm.report.track_buffer import TrackBuffer
from swarm.rules.monitor import Monitor
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace
from swarm.world.schema import VehicleLimits

EAST, NORTH = 500_000.0, 5_400_000.0  # too far out for single precision
BLUE, GRAY = [0, 114, 178], [187, 187, 187]


def test_the_separation_is_that_of_all_pairs_between_samples_too():
    rng = np.random.default_rng(0)
    path = rng.uniform(0, 300, (70, 3)) + rng.normal(0, 4, (30, 70, 3)).cumsum(axis=0)
    recorded = TrackBuffer(70)
    for tick, now in enumerate(path):
        recorded.watch(float(tick), states(now))
    a, b = np.triu_indices(70, 1)
    apart = path[:, a] - path[:, b]
    dense = [
        np.linalg.norm(apart[:-1] * (1 - s) + apart[1:] * s, axis=-1) for s in np.linspace(0, 1, 50)
    ]
    assert recorded.tracks().gaps["gap"][1:] == pytest.approx(np.min(dense, axis=(0, 2)), abs=0.02)


def test_a_long_flight_is_thinned_but_keeps_its_moments(monkeypatch):
    for name, value in (("SAMPLES", 300), ("GAP_POINTS", 50), ("_BLOCK_BYTES", 50_000)):
        monkeypatch.setattr(track_buffer, name, value)
    recorded, now = TrackBuffer(3), states([(EAST, NORTH + y, 10) for y in (0, 50, 200)])
    recorded.watch(0.0, now)
    tracemalloc.start()
    for tick in range(1, 20_000):
        now["x"], now["y"][1] = EAST + tick / 100, NORTH + (3.25 if tick == 12_345 else 50)
        recorded.watch(tick / 10, now)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    tracks = recorded.tracks([(1234.5, [0, 1])])

    assert held < 100_000 and len(tracks.times) < 450 and len(tracks.gaps) < 100
    assert tracks.gaps[tracks.gaps["gap"].argmin()].tolist() == pytest.approx((1234.5, 3.25, 0, 1))
    times, poses = tracks.of(1)
    assert (times[0], times[-1], (abs(times - 1234.5) < 2.05).sum()) == (0, 1999.9, 41)
    (pose,) = poses[times == 1234.5][["x", "y"]].tolist()
    assert tracks.origin + pose == pytest.approx([EAST + 123.45, NORTH + 3.25], abs=1e-3)


@pytest.mark.parametrize("ticks", [0, 1])
@pytest.mark.parametrize("picture", ["p.png", "p.GIF"])
def test_next_to_no_flight_still_has_a_report(tmp_path, ticks, picture):
    roster = Roster.of(["a"], [VehicleLimits()])
    report = FlightReport(Airspace(), roster, "", tmp_path / "r.html", tmp_path / picture)
    for _ in range(ticks):
        report.watch(0.0, states([(0, 0, 0)]))
    report.write(Monitor(Airspace(), roster).summary())
    assert "There was no encounter" in (tmp_path / "r.html").read_text(encoding="utf-8")
    with Image.open(tmp_path / picture) as image:
        assert image.width == 800


def test_the_picture_shows_the_tightest_moment_north_up(tmp_path):
    write_pass(tmp_path, tmp_path / "p.png")
    with Image.open(tmp_path / "p.png") as image:
        drone, wall = (
            np.argwhere((np.array(image) == color).all(axis=2)) for color in (BLUE, GRAY)
        )
    assert np.median(drone[:, 1]) == pytest.approx(400, abs=3)
    assert np.median(wall[:, 0]) < np.median(drone[:, 0])


def test_of_too_many_events_the_closest_are_listed_and_a_pair_that_collided_did_not_pass():
    names, rng = [f"d{k}" for k in range(1400)], np.random.default_rng(0)
    pairs, gaps = np.reshape(names, (-1, 2)).tolist(), rng.uniform(4, 9, 700)
    gaps[[690, 695]] = 3.5, 1.0
    summary = {
        "encounters": [
            {"kind": "head_on", "drones": pair, "time": k + 1, "compliant": True, "distance": gap}
            for k, (pair, gap) in enumerate(zip(pairs, gaps, strict=True))
        ],
        "violations": [
            {"kind": kind, "drones": pairs[k], "time": k, "message": ""}
            for kind, k in [*(("acr_conflict", k) for k in range(700)), ("collision", 695)]
        ],
    }
    ranked = ranked_events(summary, names, TrackBuffer(0).closest[0], [])
    conflicts = [event.distance for event in ranked[:LISTED] if event.outcome == "ACR conflict"]
    assert len(conflicts) > 400 and conflicts == sorted(gaps)[: len(conflicts)]
    assert {e.outcome for e in ranked[:LISTED] if e.distance == 3.5} == {"lawful", "ACR conflict"}
    assert {e.outcome for e in ranked if e.distance == 1.0} == {"collision", "ACR conflict"}


def test_a_full_log_says_that_it_knows_no_more(monkeypatch):
    monkeypatch.setattr(flight_log, "MAX_CHANGES", 5)
    log = flight_log.FlightLog(["a"])
    for tick in range(20):
        log.update(tick, "a", reason=("none", "traffic")[tick // 2 % 2])
    assert (list(log.times), log.full_at) == ([0, 2, 4, 6, 8, 8], 8)
    assert list(log.numbers)[log.entries[-1]] == ("reason", None)

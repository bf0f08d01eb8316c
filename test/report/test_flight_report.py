import math
import tracemalloc

import numpy as np
import pytest
from browsing import CHROMIUM, chromium
from flights import box, states
from PIL import Image

from swarm.report import track_buffer
from swarm.report.flight import FlightReport
from swarm.report.track_buffer import TrackBuffer
from swarm.rules.monitor import Monitor
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace
from swarm.world.schema import VehicleLimits

NAMES = ["<b>x", '</script><img src="x" onerror="window.hacked=1">', "=1+1"]
EAST, NORTH = 500_000.0, 5_400_000.0  # too far out for single precision
BLUE, GRAY = [0, 114, 178], [187, 187, 187]


def write(folder, picture=None):
    """A wrong-side pass at t = 105, 4 m apart, and a third drone that is seen only at first."""
    airspace = Airspace(obstacles=[box(-30, 20, 30, 30)])
    roster = Roster.of(NAMES, [VehicleLimits()] * 3)
    monitor = Monitor(airspace, roster)
    report = FlightReport(airspace, roster, NAMES[1], folder / "r.html", picture)
    for tick in range(101):
        third = (0, 40, 10) if tick < 20 else (math.nan,) * 3
        now = states(
            [(tick - 50, 0, 10), (50 - tick, -4, 10), third], [(10, 0, 0), (-10, 0, 0), (0, 0, 0)]
        )
        monitor.step(100 + tick / 10, now)
        report.watch(100 + tick / 10, now)
    monitor.finish()
    report.write(monitor.summary(), notes=NAMES)
    return folder / "r.html"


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
    write(tmp_path, tmp_path / "p.png")
    with Image.open(tmp_path / "p.png") as image:
        drone, wall = (
            np.argwhere((np.array(image) == color).all(axis=2)) for color in (BLUE, GRAY)
        )
    assert np.median(drone[:, 1]) == pytest.approx(400, abs=3)
    assert np.median(wall[:, 0]) < np.median(drone[:, 0])


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("no Chromium on PATH")
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="module")
def page(browser, tmp_path_factory):
    opened, errors, requests = browser.new_page(offline=True), [], []
    opened.set_default_timeout(120_000)
    opened.on("pageerror", lambda error: errors.append(error))
    opened.on("request", lambda request: requests.append(request.url))
    address = write(tmp_path_factory.mktemp("page")).as_uri()
    opened.goto(address)
    yield opened
    assert (errors, requests) == ([], [address])


def color_at(page, x, y):
    """The map's pixel at a place in the world; an empty one reads as zeros."""
    script = """([x, y]) => [...pen.getImageData(
        map.width / 2 + (x - flight.origin[0] - view.x) * scale(),
        map.height / 2 - (y - flight.origin[1] - view.y) * scale(), 1, 1).data]"""
    return page.evaluate(script, [x, y])


def test_the_verdict_comes_first_and_names_stay_text(page):
    verdict = "SAFE: 0 collisions, 3 drones, closest 4.00 m, 1 encounter on the wrong side"
    assert page.inner_text("body").startswith(verdict)
    assert f"{NAMES[0]} and {NAMES[1]}: head-on" in page.inner_text("#events")
    assert page.locator(".notes li").all_inner_texts()[-3:] == NAMES
    page.evaluate("Plotly.Fx.hover(separation, {xval: 105})")
    assert "<b>x and </script>" in page.locator(".hovertext").first.text_content()
    assert page.locator("body b, body img").count() == 0 and not page.evaluate("window.hacked")


def test_a_row_jumps_to_its_moment(page):
    page.get_by_role("row").filter(has_text="wrong side").click()
    assert page.inner_text("#clock") == "105.0 s"
    assert page.evaluate("separation.layout.shapes[0].x0") == pytest.approx(105)
    assert color_at(page, 0, 0)[2] > 100 and color_at(page, 0, -4)[:3] == [230, 159, 0]
    # Each region reaches 1.5 radii to its drone's left.
    assert color_at(page, 0.5, 1.8)[3] > 0 == color_at(page, 0.5, 4.2)[3]


def test_the_slider_moves_the_drones_and_an_absent_one_is_not_drawn(page):
    page.click("#fit")
    for time, third_is_seen in ((101, True), (109, False)):
        page.locator("#time").evaluate(
            "(slider, t) => { slider.value = t; slider.oninput(); }", time
        )
        assert color_at(page, 10 * (time - 105), 0)[:3] == BLUE
        assert (color_at(page, 0, 40)[3] > 0) == third_is_seen
    assert color_at(page, 0, 25)[:3] == GRAY


def test_playing_runs_to_the_end(page):
    page.select_option("#speed", "64")
    page.click("#play")
    page.wait_for_function("() => clock.value === '110.0 s' && play.textContent === 'Play'")
    assert color_at(page, 50, 0)[:3] == BLUE


def test_the_page_opens_when_the_last_drone_has_taken_off(browser, tmp_path):
    roster = Roster.of(["a", "b"], [VehicleLimits()] * 2)
    report = FlightReport(Airspace(), roster, "", tmp_path / "r.html")
    for tick in range(50):
        places = [(0, y, 10) if tick >= up else (math.nan,) * 3 for y, up in ((0, 13), (20, 27))]
        report.watch(100 + tick / 10, states(places))
    report.write(Monitor(Airspace(), roster).summary())
    opened = browser.new_page(offline=True)
    opened.goto((tmp_path / "r.html").as_uri(), timeout=120_000)
    assert opened.evaluate("[clock.value, !!poseAt(1, view.time)]") == ["102.7 s", True]

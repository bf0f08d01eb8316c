import math

import pytest
from browsing import LAPTOP, PHONE, MapProbe, chromium, opened
from flights import states
from reports import NAMES, write_pass

from swarm.report.flight import FlightReport
from swarm.report.page import Estimate, Page, Section, Table
from swarm.rules.monitor import Monitor
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace
from swarm.world.schema import VehicleLimits

BLUE, ORANGE, GRAY, VERMILION = [0, 114, 178], [230, 159, 0], [187, 187, 187], [213, 94, 0]


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    return write_pass(tmp_path_factory.mktemp("page")).as_uri()


@pytest.fixture(scope="module")
def laptop(browser, address):
    with opened(browser, address, offline=True, **LAPTOP) as page:
        yield page


@pytest.fixture
def page(laptop):
    laptop.click("#fit")
    return laptop


def map_of(page, index=0):
    return MapProbe(page, f"import('report/main').then(({{maps}}) => maps[{index}])")


def seek(page, time):
    page.locator("#time").evaluate(
        "(slider, t) => { slider.value = t; slider.dispatchEvent(new Event('input')); }", time
    )


def outcomes(page):
    return page.locator(".events tbody td:nth-child(2)").all_inner_texts()


def test_the_verdict_comes_first_and_names_stay_text(page):
    assert page.inner_text("body").startswith("SAFE: 0 collisions")
    assert f"{NAMES[0]} and {NAMES[1]}: head-on" in page.inner_text(".events")
    assert page.locator(".notes li").all_inner_texts()[-3:] == NAMES
    page.fill("#search", NAMES[1])
    for chart, text in (("separation", "<b>x and </script>"), ("heights", "</script><img")):
        plot = page.locator(f".{chart} .plot")
        point = {"curveNumber": int(chart == "heights"), "pointNumber": 50}
        plot.evaluate("(plot, point) => Plotly.Fx.hover(plot, [point])", point)
        assert text in plot.locator(".hovertext").first.text_content()
    assert page.locator("body b, body img").count() == 0 and not page.evaluate("window.hacked")


def test_the_keyboard_reaches_a_row_and_leaves_the_table(page):
    page.locator(".events tbody tr").first.focus()
    for _ in range(outcomes(page).index("wrong side")):
        page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    assert page.inner_text("#clock") == "105.0 s, 09:01:45 UTC"
    chart = map_of(page)
    assert chart.color(0, 0)[:3] == BLUE and chart.color(0, -4)[:3] == ORANGE
    # Each region reaches 1.5 radii to its drone's left.
    assert chart.color(0.5, 2.1)[3] > 0 == chart.color(0.5, 4.8)[3]
    swallowed = """row => ["F5", "f", "Tab"].filter(key => !row.dispatchEvent(
        new KeyboardEvent("keydown", {key, bubbles: true, cancelable: true})))"""
    assert page.locator(".events tr:focus").evaluate(swallowed) == []
    page.keyboard.press("Tab")
    assert page.locator(".events tr:focus").count() == 0


def test_the_slider_moves_the_drones_and_what_is_absent_is_not_drawn(page):
    chart = map_of(page)
    for time, seen in ((101, True), (109, False)):
        seek(page, time)
        assert chart.color(10 * (time - 105.03), 0)[:3] == BLUE
        assert (chart.color(0.8, 40)[3] > 0) == seen
        assert (chart.color(-29.8, 10)[:3] == VERMILION) == seen  # the helicopter
    assert chart.color(0, 25)[:3] == GRAY


def test_the_panel_says_why(page):
    page.fill("#search", NAMES[0])
    for time, words in (
        (104.2, f"to stay clear of {NAMES[1]}."),
        (104.7, f"It is passing {NAMES[1]}: head-on, wrong side, 4.00 m apart"),
        (107.5, "the nearest is obstacles[0]"),
        (109.5, "low battery (at 109.0 s): 12%\nRemedy: change the battery"),
    ):
        seek(page, time)
        assert words in page.inner_text(".panel")
    assert "speed\n10.0 m/s\nheight\n10.0 m\ncourse\n90°" in page.inner_text(".panel")
    assert map_of(page).view()["x"] == pytest.approx(44.7, abs=0.3)  # it is followed


def test_a_search_leaves_only_that_drones_events(page):
    page.fill("#search", "thi")
    page.keyboard.press("Enter")
    assert outcomes(page) == ["refused", "unobserved"]
    seek(page, 105)
    assert "not observed" in page.inner_text(".panel")
    page.uncheck("#only")
    assert {"refused", "fault", "wrong side", "closest approach"} < set(outcomes(page))
    lanes = ["violations", "orders", "faults", "unobserved", "safeguards"]
    assert page.locator("#timeline span").all_inner_texts() == lanes


def test_pointing_names_the_nearest_drone(page):
    seek(page, 105.03)
    chart = map_of(page)
    chart.look_at(0, 0, 1)  # both are within reach of the pointer
    for y, name in ((-1, NAMES[0]), (-4, NAMES[1])):
        page.mouse.move(*chart.on_screen(0, y))
        assert page.inner_text(".reading").startswith(f"{name} at (0.0,")


def test_a_goal_and_a_track_stay_while_their_drone_is_out_of_view(page):
    seek(page, 108)
    chart = map_of(page)
    chart.look_at(50, 0, 7)
    assert chart.color(50, 5 / 2**7)[3] > 0
    chart.look_at(-20, 0, 7)
    assert chart.color(-20, 0)[3] > 0 == chart.color(-20, 1)[3]


def test_the_lowest_separation_leads_to_its_pair_and_the_cursor_moves_in_play(page):
    seek(page, 100)
    (plot := page.locator(".separation .plot")).scroll_into_view_if_needed()
    box = plot.locator(".nsewdrag").bounding_box()
    lowest = box["x"] + 0.503 * box["width"]
    page.mouse.click(lowest + 2, box["y"] + 0.9 * box["height"], delay=50)
    page.wait_for_function("() => +time.value > 100")
    assert float(page.input_value("#time")) == pytest.approx(105.03, abs=0.002)
    assert [map_of(page).view()[axis] for axis in "xy"] == pytest.approx([0, -2], abs=0.2)
    assert plot.locator(".cursor").bounding_box()["x"] == pytest.approx(lowest, abs=1.5)
    page.select_option("#speed", "0.25")
    page.click("#play")
    moved = "x => document.querySelector('.cursor').getBoundingClientRect().x > x + 4"
    page.wait_for_function(moved, arg=lowest)
    assert page.inner_text("#play") == "Pause"
    page.select_option("#speed", "64")
    page.wait_for_function("() => clock.value.startsWith('110.0') && play.textContent === 'Play'")


def test_a_phone_pinches_and_taps(browser, address):
    with opened(browser, address, **PHONE) as page:
        assert page.locator("#time").bounding_box()["width"] > 250
        chart = map_of(page)
        before = chart.view()
        page.touchscreen.tap(*chart.on_screen(0, 40))
        assert page.inner_text(".reading") == "third at (0.0, 40.0, 12.0) m"
        assert page.inner_text(".panel h3") == "third"
        (x, y), screen = (
            chart.on_screen(before["x"], before["y"]),
            page.context.new_cdp_session(page),
        )
        for kind, spread in (("touchStart", 30), ("touchMove", 60), ("touchMove", 120)):
            fingers = [{"x": x + side * spread, "y": y} for side in (-1, 1)]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        assert chart.view() == pytest.approx(before | {"zoom": before["zoom"] + 2}, abs=0.5)


def test_two_flights_share_a_clock_and_a_view_under_readable_scores(browser, tmp_path):
    roster, reports = Roster.of(["a", "b"], [VehicleLimits()] * 2), []
    for speed in (1, 2):
        reports.append(report := FlightReport(Airspace(), roster, "", tmp_path / "r.html"))
        for tick in range(50):
            ups = ((0, 13), (20, 27))
            places = [(speed * tick, y, 9) if tick >= up else (math.nan,) * 3 for y, up in ups]
            report.watch(100 + tick / 10, states(places))
    summary = Monitor(Airspace(), roster).summary()
    table = Table(["success %"] * 10, [[Estimate("100.00", "99.36", "100.00")] * 10])
    scores = Page("Scores", sections=[Section("", table=table)])
    reports[0].write(summary, above=scores, beside=reports[1].section(summary))
    with opened(browser, (tmp_path / "r.html").as_uri(), **LAPTOP) as page:
        assert page.inner_text("#clock") == "102.7 s"  # when the last drone has taken off
        map_of(page).look_at(40, 10, 3)
        assert map_of(page, 0).color(27, 0)[:3] == map_of(page, 1).color(54, 0)[:3] == BLUE
        assert map_of(page, 1).view() == pytest.approx({"x": 40, "y": 10, "zoom": 3}, abs=0.2)
        for device in (LAPTOP, PHONE):
            page.set_viewport_size(device["viewport"])
            for box in [cell.bounding_box() for cell in page.locator(".wide small").all()]:
                assert box["height"] < 25 and box["x"] + box["width"] < device["viewport"]["width"]

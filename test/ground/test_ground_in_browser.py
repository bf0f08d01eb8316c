"""An operator at the page, in Chromium, and a rehearsed fleet behind it."""

import math

import pytest
from browsing import LAPTOP, PHONE, MapProbe, chromium, opened
from rehearsals import fleet_of
from stations import rehearsing

from swarm.messages.motion import encode_odometry
from swarm.messages.protocol import Stage
from swarm.sim.rehearsal.flybys import Flybys
from swarm.sim.rehearsal.script import Flyby

MARKUP = '<img src="x" onerror="window.hacked=1">'
ZONE = {"center": [0, 12], "radius": 3, "name": MARKUP}
GOAL = (-7.0, 2.0)


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def live():
    bounds = {"x": [-20, 20], "y": [-20, 20]}
    fleet = fleet_of(pads=((0, 0), (10, 0)), altitude=2, bounds=bounds, obstacles=[ZONE])
    with rehearsing(fleet) as flying:
        yield flying


@pytest.fixture
def page(browser, live):
    with live.page(title=MARKUP) as served, opened(browser, served.link, **LAPTOP) as shown:
        yield shown


def sees(page, selector, text):
    page.locator(selector).filter(has_text=text).first.wait_for()


def place_of(live, name):
    return live.flight.rigs[name].emulator.airframe.pose()[:2]


def map_of(page):
    return MapProbe(page, "import('ground/main').then(({map}) => map)")


class Mouse:
    device = LAPTOP

    def __init__(self, page):
        self.page = page

    def press(self, selector):
        self.page.click(selector)

    def choose(self, name):
        self.press(f"#row-{name} .stage")

    def point_at(self, x, y):
        self.page.mouse.click(*map_of(self.page).on_screen(x, y))


class Finger(Mouse):
    device = PHONE

    def press(self, selector):
        self.page.tap(selector)

    def point_at(self, x, y):
        self.page.touchscreen.tap(*map_of(self.page).on_screen(x, y))


class Keyboard(Mouse):
    def press(self, selector):
        tab_toward = """target => target === document.activeElement ? "" :
            target.compareDocumentPosition(document.activeElement) & 4 ? "Shift+Tab" : "Tab" """
        for _ in range(40):
            if not (key := self.page.locator(selector).evaluate(tab_toward)):
                return self.page.keyboard.press("Space")
            self.page.keyboard.press(key)
        pytest.fail(f"Tab never reaches {selector}")

    def choose(self, name):
        self.press("#all")
        self.press(f"#row-{name} input")

    def point_at(self, x, y):
        self.press("[data-verb=goto]")
        self.page.keyboard.type(f"{x}")
        self.page.keyboard.press("Tab")
        self.page.keyboard.type(f"{y}")


@pytest.mark.parametrize("kind", [Mouse, Finger, Keyboard])
def test_a_whole_flight(browser, live, kind):
    with live.page() as served, opened(browser, served.link, **kind.device) as page:
        operator = kind(page)
        sees(page, "#row-b", "on the ground")
        operator.press("[data-verb=takeoff]")
        live.wait(1)
        assert set(live.flight.stages().values()) == {Stage.GROUND}  # it asks first
        operator.press("#question .primary")
        sees(page, "#answer", "takeoff all. Accepted by a, b.")
        for name in "ab":
            sees(page, f"#row-{name}", "holding")
        operator.choose("a")
        operator.point_at(*GOAL)
        operator.press("#goal .primary")
        sees(page, "#row-a", "arrived")
        assert math.dist(place_of(live, "a"), GOAL) < 1.5
        assert math.dist(place_of(live, "b"), (10, 0)) < 1.5

        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        assert 0 <= page.locator("#hold-all").bounding_box()["y"] < 30
        assert page.evaluate("document.body.scrollWidth") == kind.device["viewport"]["width"]
        operator.press("#hold-all")
        sees(page, "#answer", "hold all. Accepted by a, b.")
        operator.press("[data-verb=return]")
        sees(page, "#row-a", "on the ground")
        assert live.flight.landed() == ["a"] and math.dist(place_of(live, "a"), (0, 0)) < 1.5
        operator.press("#all")
        operator.press("[data-verb=land]")
        sees(page, "#row-b", "on the ground")
        assert live.flight.landed() == ["a", "b"]


def test_a_refusal_says_why_and_hold_all_ends_a_question(page, live):
    page.click("#row-a .stage")
    page.click("[data-verb=return]")
    Mouse(page).point_at(*GOAL)
    page.click("#goal .primary")
    sees(page, "#answer", "Refused by a: it has not taken off.")
    page.set_input_files("#file", {"name": "x.plan", "mimeType": "text/plain", "buffer": b"{"})
    sees(page, "#answer", "mission a. Failed: x.plan")
    large = {"name": "y.plan", "mimeType": "text/plain", "buffer": bytes(16_200_000)}
    page.set_input_files("#file", large)
    sees(page, "#answer", "y.plan: larger than the limit of 16 MB")
    page.click("[data-verb=takeoff]")
    page.keyboard.press("Alt+h")
    sees(page, "#answer", "hold all. Accepted by a, b.")
    assert page.is_hidden("#question") and "takeoff" not in page.inner_text("#given")


def test_a_lost_drone_stays_on_the_map_and_the_rest_still_obey(page, live):
    page.click("[data-verb=takeoff]")
    page.click("#question .primary")
    sees(page, "#row-b", "holding")
    live.flight.medium.down.add("b")
    sees(page, "#row-b.stale", "not heard")
    sees(page, "#alerts .error", "b: lost in flightRemedy: look for it")
    chart = map_of(page)
    chart.look_at(*place_of(live, "b"), 6)
    x, y = place_of(live, "b")  # it is drawn hollow, though a line may cross its middle
    near = [chart.color(x + dx, y + dy) for dx in (-0.2, 0, 0.2) for dy in (-0.2, 0, 0.2)]
    assert [255] * 4 in near
    page.click("#hold-all")
    sees(page, "#answer", "No answer from b. Accepted by a.")
    live.flight.medium.down.clear()
    sees(page, "#row-b:not(.stale)", "holding")
    sees(page, "#alerts .cleared", "lost in flight")


def test_a_station_that_dies_looks_stopped_and_one_that_returns_needs_its_token(browser, live):
    with live.page() as first:
        page = browser.new_page(**LAPTOP)
        page.goto(first.link)
        page.click("[data-verb=takeoff]")
        page.click("#question .primary")
        sees(page, "#row-a", "holding")
    sees(page, ".stopped #banner", "No data from the ground station")
    page.click("[data-verb=land]")
    sees(page, "#answer", "Failed: the ground station did not answer")
    with live.page(first.port) as second:
        sees(page, "#unlock", "This page only watches")
        sees(page, "body:not(.stopped) #row-a", "holding")
        page.click("[data-verb=land]")
        sees(page, "#answer", "Failed: orders need the token")
        page.fill("#token", second.link)
        page.keyboard.press("Enter")
        page.click("#hold-all")
        sees(page, "#answer", "Accepted by a, b.")
        assert "token" not in page.url
        page.close()
        live.wait(3)
    assert set(live.flight.stages().values()) == {Stage.HOLD}  # whatever came and went


def test_a_mission_is_loaded_and_started_and_a_helicopter_interrupts_it(page, live):
    page.click("#row-a .stage")
    with page.expect_file_chooser() as chooser:
        page.click("[data-verb=mission]")
    points = b"mission: [[-15, -10, 4], [-15, 15, 4]]"
    chooser.value.set_files({"name": "nörth.yaml", "mimeType": "text/plain", "buffer": points})
    sees(page, "#row-a", "Mission nörth.yaml ready")
    page.click("[data-verb=start]")
    page.click("#question .primary")
    sees(page, "#row-a", "running at item 1 of 2")
    assert map_of(page).color(-15, 10)[3] > 0 == map_of(page).color(-12, 10)[3]  # the route
    sees(page, "#row-a", "on a mission")
    flybys = Flybys(live.flight)
    flybys.add(Flyby(name="heli", position=(-900, 0, 45), velocity=(20, 0, 0)), ("b",))
    live.flight.watchers.append(lambda *_: flybys.step())
    sees(page, "#alerts", "other aircraft: heli at")
    sees(page, ".panel", "It is giving way to heli.")


def test_names_are_text(page, live):
    def broadcast(*_):
        live.flight.ground.tap(
            "/traffic", encode_odometry(live.now(), MARKUP, (0, 3, 1, 0, 0, 0, 0))
        )

    live.flight.watchers.append(broadcast)
    page.click("#row-a .stage")
    sees(page, ".panel", f"nearest{MARKUP}, 3.")
    assert page.inner_text("h1") == MARKUP
    assert page.locator("img").count() == 0 and not page.evaluate("window.hacked")

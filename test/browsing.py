"""Opens pages in the system's Chromium."""

import shutil
from contextlib import contextmanager

import pytest

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
FLAGS = ["gpu", "quic", "background-networking", "component-update", "sync"]
LAPTOP = {"viewport": {"width": 1366, "height": 768}}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


@contextmanager
def chromium():
    if not CHROMIUM:
        pytest.skip("no Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = [f"--disable-{flag}" for flag in FLAGS]
        with playwright.chromium.launch(executable_path=CHROMIUM, args=flags) as browser:
            yield browser


@contextmanager
def opened(browser, address, **device):
    """Yield a page, and check that it raised no error and fetched nothing from elsewhere."""
    page, errors, requests = browser.new_page(**device), [], []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    yield page
    page.close()
    own = ("data:", address.partition("#")[0])
    assert (errors, [url for url in requests if not url.startswith(own)]) == ([], [])


class MapProbe:
    """Reads the map of a page, which `script` gives as a promise."""

    def __init__(self, page, script):
        self.page, self._map = page, page.evaluate_handle(script)

    def view(self):
        return self._map.evaluate("map => map.view")

    def look_at(self, x, y, zoom):
        self._map.evaluate("(map, view) => { map.view = view; }", {"x": x, "y": y, "zoom": zoom})

    def color(self, x, y):
        """The pixel at a place in the world; an empty one reads as zeros."""
        script = "({sheet}, place) => [...sheet.pen.getImageData(...sheet.pixel(place), 1, 1).data]"
        return self._map.evaluate(script, [x, y])

    def on_screen(self, x, y):
        """Where a place in the world is in the window."""
        script = """({sheet}, place) => {
            sheet.pen.canvas.scrollIntoView({block: "center"});
            const box = sheet.pen.canvas.getBoundingClientRect(), [x, y] = sheet.pixel(place);
            return [box.left + x, box.top + y];
        }"""
        return self._map.evaluate(script, [x, y])

"""Opens pages in the system's Chromium."""

import shutil
from contextlib import contextmanager

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
FLAGS = ["gpu", "quic", "background-networking", "component-update", "sync"]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = [f"--disable-{flag}" for flag in FLAGS]
        with playwright.chromium.launch(executable_path=CHROMIUM, args=flags) as browser:
            yield browser

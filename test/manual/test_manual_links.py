"""The manual's links, anchors and paths lead somewhere, and every page can be reached."""

import itertools
import re
from urllib.parse import unquote, urlsplit

import pytest
from manual.pages import PAGES, ROOT, tokens

_PATH = re.compile(r"(config|docker|docs|launch|models|test)/[\w./-]+")
_SOURCE = re.compile(r"[a-z_]+/[a-z_/]+\.py")  # under src/swarm


def inline(page):
    return [(t.map[0] + 1, child) for t in tokens(page) for child in t.children or ()]


def links(page):
    """The line, file and anchor of each link or picture that stays in the repository."""
    for line, token in inline(page):
        url = urlsplit(token.attrs.get("href") or token.attrs.get("src") or "")
        if (url.path or url.fragment) and not url.scheme:
            file = (ROOT / page).parent / unquote(url.path) if url.path else ROOT / page
            yield line, file.resolve(), unquote(url.fragment)


def anchors(page):
    """As GitHub makes them from the headings."""
    parsed = tokens(page)
    return {
        re.sub(r"[^\w\- ]", "", "".join(c.content for c in text.children).lower()).replace(" ", "-")
        for opening, text in itertools.pairwise(parsed)
        if opening.type == "heading_open"
    }


@pytest.mark.parametrize("page", PAGES)
def test_links_and_paths_resolve(page):
    faults = []
    for line, file, anchor in links(page):
        if not file.exists():
            faults.append(f"{page}:{line}: there is no {file}")
        elif anchor and anchor not in anchors(file):
            faults.append(f"{page}:{line}: #{anchor} is none of {sorted(anchors(file))}")
    for line, token in inline(page):
        if token.type == "code_inline" and page != "CHANGELOG.md":
            named = _PATH.fullmatch(path := token.content) or _SOURCE.fullmatch(path)
            if named and not any((base / path).exists() for base in (ROOT, ROOT / "src/swarm")):
                faults.append(f"{page}:{line}: there is no {path}")
    assert not faults, "\n".join(faults)


def test_every_page_can_be_reached_from_the_readme():
    reached = [ROOT / "README.md"]
    for page in reached:
        linked = {file for _, file, _ in links(page) if file.suffix == ".md" and file.exists()}
        reached += linked - set(reached)
    lost = [page for page in PAGES if ROOT / page not in reached]
    assert not lost, f"link to {', '.join(lost)} from the README or another page"

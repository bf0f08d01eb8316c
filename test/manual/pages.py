"""Reads the commands and examples out of the manual's pages."""

import re
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted(
    str(path.relative_to(ROOT))
    for folder in ("", "docs", "models")
    for path in (ROOT / folder).glob("*.md")
)
SHELLS = ("sh", "bash", "shell", "console")

# Code in running text is a command if it begins with one of these, and has arguments.
_PROGRAM = re.compile(
    r"([A-Z_]+=\S+ )*(\S*/)?(swarm|make|python3?|pip|pytest|ros2|colcon|source|sudo|docker|git|"
    r"apt|apt-get|systemctl|journalctl|systemd-analyze|dask|chmod|ssh|scp) "
)
_ASIDE = re.compile(r"# (?:or|then): (.+)")  # a command in a comment


class Step(NamedTuple):
    """`kind` is `command`, `inline` for one in running text, or an example's language."""

    line: int
    kind: str
    text: str


def tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text("utf-8"))


def steps(page):
    """A page's commands and examples, in order.

    A table's column that is headed by a command holds the rest of that command in each cell.
    """
    found, stems, column = [], {}, 0
    parsed = tokens(page)
    for before, token in zip([None, *parsed], parsed, strict=False):
        if token.type == "fence":
            found += _fenced(token.map[0] + 2, token.info.strip(), token.content)
        elif token.type == "table_close":
            stems = {}
        elif token.type == "tr_open":
            column = 0
        elif token.type == "inline":
            codes = [child.content for child in token.children if child.type == "code_inline"]
            if before.type == "th_open" and token.content.startswith("`swarm "):
                stems[column] = codes[0].removesuffix(" ...")
            elif column in stems and codes:
                codes[0] = f"{stems[column]} {codes[0]}"
            column += 1
            found += [Step(token.map[0] + 1, "inline", c) for c in codes if _PROGRAM.match(c)]
    return found


def _fenced(first, language, content):
    if language not in SHELLS:
        yield Step(first, language, content)
    for line, text in enumerate(content.replace("\\\n", "").splitlines(), first):
        if language in SHELLS and (language != "console" or text.startswith("$ ")):
            yield Step(line, "command", text.removeprefix("$ "))
        yield from (Step(line, "inline", c) for c in _ASIDE.findall(text) if _PROGRAM.match(c))

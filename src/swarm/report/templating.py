"""Renders templates into pages that hold all of their scripts and styles."""

import base64
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from xstatic.pkg import leaflet

from swarm import __version__


def render_template(package: str, name: str, **context: Any) -> str:
    """Render one of a package's templates, with all text escaped. It may use the report's."""
    return _environment(package).get_template(name).render(**context)


@cache
def _environment(package: str) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(p) for p in (package, "swarm.report")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    templates.globals.update(version=__version__, leaflet=_leaflet, modules=_modules)
    return templates


def _leaflet(name: str) -> str:
    return Path(leaflet.BASE_DIR, name).read_text(encoding="utf-8")


def _modules(package: str, folder: str) -> dict[str, str]:
    """Entries of an import map: FOLDER/NAME for each file scripts/FOLDER/NAME.js of a package."""
    found = {}
    for file in sorted((files(package) / "scripts" / folder).iterdir(), key=str):
        source = file.read_bytes() + f"//# sourceURL={folder}/{file.name}".encode()
        address = f"data:text/javascript;charset=utf-8;base64,{base64.b64encode(source).decode()}"
        found[f"{folder}/{file.name.removesuffix('.js')}"] = address
    return found

"""Reads the text of files that other programs write, with errors that name the line."""

import json
from pathlib import Path
from typing import Any

from swarm.common import documents
from swarm.common.errors import InputError


def read_text(path: Path) -> str:
    """The content of a file that is not empty."""
    if not (text := documents.decode(documents.read_bytes(path), str(path))).strip():
        raise InputError(f"{path}: the file is empty")
    return text


def is_json(text: str) -> bool:
    """Whether a file is meant to hold a JSON object."""
    return text.lstrip().startswith("{")


def parse_json(text: str, source: str) -> Any:
    """JSON as plain data; `source` names it in errors."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cut = "" if text.count("{") <= text.count("}") else "; the file looks cut short"
        raise InputError(f"{source}:{error.lineno}: not JSON: {error.msg}{cut}") from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{source}: not JSON that can be read: {error!s:.100}") from None

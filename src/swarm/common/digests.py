"""The digest that tells when kept work is stale: compiled kernels, and the results of jobs."""

import hashlib
from pathlib import Path


def digest(*parts: Path | bytes | str) -> str:
    """The SHA-256, in hex, of the parts in order. A path stands for the content of its file."""
    found = hashlib.sha256()
    for part in parts:
        content = part.read_bytes() if isinstance(part, Path) else part
        found.update(content.encode() if isinstance(content, str) else content)
    return found.hexdigest()

"""The fleet key: 32 random bytes, kept in a file as 64 hexadecimal digits."""

import os
import re
import secrets
from pathlib import Path

from swarm.common.documents import read_bytes
from swarm.common.errors import InputError

LEAST_VARIETY = 12  # distinct bytes; a random key has about 30


def write_key(path: Path) -> None:
    """Make a new key that only its owner can read. An existing file is never replaced."""
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise InputError(f"{path}: exists already, and a fleet may depend on it") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error
    try:
        with os.fdopen(descriptor, "w") as file:
            print(secrets.token_hex(32), file=file, flush=True)
            os.fsync(descriptor)
    except OSError as error:
        path.unlink()  # an empty file would block the next try
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error


def read_key(path: Path) -> bytes:
    """The key in a file. No error quotes the file's content."""
    if not path.exists():
        raise InputError(f"{path}: no such file; copy the fleet's key here, or run `swarm key`")
    text = read_bytes(path).decode("utf-8-sig", "replace").strip()
    if not re.fullmatch(r"[0-9a-fA-F]{64}", text):
        raise InputError(f"{path}: not a fleet key (64 hexadecimal digits); run `swarm key`")
    if path.stat().st_mode & 0o007:
        raise InputError(f"{path}: every user of this computer can use this key; chmod o-rwx it")
    key = bytes.fromhex(text)
    if len(set(key)) < LEAST_VARIETY:
        raise InputError(f"{path}: this key is not random; run `swarm key`")
    return key

"""Seeded damage to good inputs. `FUZZ=30 pytest -k fuzz` tries thirty times as many cases."""

import copy
import json
import math
import os
import random
import struct
import traceback
import warnings

from swarm.common.errors import InputError
from swarm.messages.status import decode_statuses, encode_statuses

SCALE = float(os.environ.get("FUZZ", 1))

NUMBERS = [0, -1, 1, 0.5, 1e-300, 1e-9, 1e6, -1e6, 1e18, 1e300, 2**63, 10**30, math.inf, math.nan]
WORDS = ["", " ", "x", "é\0", "~nobody", "²", "1,5", "-", "\ud800", "[" * 3000, "9" * 5000]
VALUES = [*NUMBERS, *WORDS, None, True, [], {}, [[]], [None], [0, 0], {"x": 1}]
PACKED = [struct.pack(f"<{kind}", v) for kind in "fd" for v in (math.nan, math.inf, -3e38, 1e-40)]
PACKED += [struct.pack("<d", 1e300), bytes(8), b"\xff" * 4, b"\xff" * 8, b"\xff\xff\xff\x7f"]
PIECES = [*(bytes([c]) for c in b"\n\r\t ,;:-\"'[]{}&*!#%.e9\0"), b"e300", b"nan", b"<<: ", b"inf"]


def damaged(data, rng, text=False):
    """`data` with a few bytes changed, added, dropped or repeated, or with its end cut off."""
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, size, how = rng.randrange(len(data) + 1), rng.choice([1, 2, 4, 40]), rng.random()
        if how < 0.45 and text:
            data[at : at + rng.randrange(2)] = rng.choice(PIECES)
        elif how < 0.45:
            at, piece = at - at % 4, rng.choice(PACKED)
            data[at : at + len(piece)] = piece
        elif how < 0.8:
            data[at : at + 1] = rng.randbytes(1)
        elif how < 0.94:
            data[at : at + size] = rng.choice([b"", data[at : at + size] * 2])
        else:
            del data[at:]
    return bytes(data)


def altered(data, rng):
    """A copy of nested lists and dicts, with a value or two replaced or dropped."""
    data = copy.deepcopy(data)
    for _ in range(rng.choice([1, 1, 2])):
        if places := list(_places(data)):
            holder, key = rng.choice(places)
            number = isinstance(holder[key], int | float) and rng.random() < 0.6
            holder[key] = copy.deepcopy(rng.choice(NUMBERS if number else VALUES))
            if rng.random() < 0.1:
                del holder[key]
    return data


def restated(raw, rng):
    """A DiagnosticArray that is damaged, or else sound but for one of its values."""
    stamp, (said, *rest) = decode_statuses(raw)
    if not said.values or rng.random() < 0.2:
        return damaged(raw, rng)
    key = rng.choice(list(said.values))
    value = str(rng.choice(VALUES)).encode(errors="replace").decode()
    if said.values[key].startswith(('{"', "[")) and rng.random() < 0.8:
        value = json.dumps(altered(json.loads(said.values[key]), rng))
    return encode_statuses(stamp, [said._replace(values=said.values | {key: value}), *rest])


def _places(data):
    for key in data if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from _places(data[key])


def fuzz(attempt, rounds, refusal=InputError):
    """`attempt(rng)` must return or refuse with a short message; a warning counts as a fault."""
    faults = {}
    for seed in range(math.ceil(rounds * SCALE)):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error", RuntimeWarning)
                attempt(random.Random(seed))
        except refusal as error:
            if not 0 < len(str(error)) < 1500:
                faults.setdefault("length", f"seed {seed}: an unreadable message: {error!s:.200}")
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = [frame for frame in frames if "site-packages" not in frame.filename][-1]
            place = f"{os.path.basename(last.filename)}:{last.lineno}"  # noqa: PTH119
            faults.setdefault((place, type(error)), f"seed {seed}: {place}: {error!r:.200}")
    assert not faults, "\n" + "\n".join(faults.values())

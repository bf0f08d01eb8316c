"""A flight with a collision is never SAFE, whatever part of its recording is spoiled.

The drones take off, cross and land. One kind of damage is left out because no audit could see it:
that after which a drone's record is exactly that of one which stayed on the ground.
"""

import math
import random

import numpy as np
import pytest
from analysis.bagging import EPOCH, FIX, ODOMETRY, POSE, write_bag
from analysis.flights import audit, times
from analysis.logs import WRITERS, fix_of
from fuzzing import SCALE

from swarm.common.errors import InputError
from swarm.rules.verdict import verdict

ROUNDS = math.ceil(2 * SCALE)
TAKEOFF, LANDING, END = 2.0, 14.0, 16.0
TIMES = times(5, end=END)
BAGS = {"mcap": POSE, "sqlite3": ODOMETRY, "ros1": FIX}
FORMS = [*BAGS, *WRITERS, "table", "exports"]


def flight(rng, miss):
    """Each drone's positions by time. At t = 8, a and b pass `miss` apart; c keeps away."""
    noise, speed, turn = rng.choice([0, 0.004]), rng.uniform(2, 9), rng.uniform(1, math.pi)

    def track(heading, side):
        along = np.interp(TIMES, [4, 12], [-4 * speed, 4 * speed])
        up = np.interp(TIMES, [TAKEOFF, 4, 12, LANDING], [0, 6, 6, 0])
        places = np.column_stack([along * math.cos(heading), along * math.sin(heading), up])
        places += np.add(
            side, np.random.default_rng(rng.getrandbits(32)).normal(0, noise, places.shape)
        )
        return dict(zip(TIMES, map(tuple, places.tolist()), strict=True))

    away = (5 + miss * math.cos(turn / 2), 5 + miss * math.sin(turn / 2), 0)
    return {"a": track(0, (5, 5, 0)), "b": track(turn, away), "c": track(0, (5, -150, 0))}


def write(folder, form, drones):
    """Record a flight in `folder`, and return the file that holds the drone a."""
    folder.mkdir()
    if form in WRITERS:
        for name, track in drones.items():
            down = lambda t: not TAKEOFF <= t <= LANDING  # noqa: E731
            WRITERS[form](folder / f"{name}.{form}", track.get, 30, down, at=list(track))
        return folder / f"a.{form}"
    rows = sorted((t, name, *place) for name, track in drones.items() for t, place in track.items())
    if form in BAGS:
        convert = fix_of if BAGS[form] == FIX else tuple
        entries = [(f"/{n}/x", BAGS[form], EPOCH + t, {"at": convert(at)}) for t, n, *at in rows]
        bag = write_bag(folder / "bag", entries, form)[0]
        return bag if bag.is_file() else next(bag.glob("bag.*"))
    for name in drones if form == "exports" else "a":
        lines = [(t, *at) for t, own, *at in rows if own == name] if form == "exports" else rows
        header = "time,x,y,z" if form == "exports" else "t,drone,x,y,z"
        text = "\n".join([header, *(",".join(map(str, line)) for line in lines)])
        (folder / f"{name}.csv").write_text(text.replace("nan", "") + "\n")
    return folder / "a.csv"


def spoil(track, how, start, end):
    held = track[max(t for t in track if t <= max(start, 0))]
    value = {"blank": (math.nan,) * 3, "zero": (0.0, 0.0, 0.0), "freeze": held}.get(how)
    spoiled = {t: value if start < t < end else place for t, place in track.items()}
    return {t: place for t, place in spoiled.items() if place}


def outcome(folder):
    try:
        return verdict(audit(folder, radius=0.5))[0]
    except InputError:
        return "refused"


@pytest.mark.parametrize("form", FORMS)
def test_whole_recordings_give_the_true_verdict(tmp_path, form):
    for seed in range(ROUNDS):
        for miss, expected in ((0, "FAILED"), (12, "SAFE")):
            write(folder := tmp_path / f"{seed}-{miss}", form, flight(random.Random(seed), miss))
            assert outcome(folder) == expected, seed


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("how", ["remove", "blank", "freeze", "zero"])
def test_spoiled_samples_never_give_safe(tmp_path, form, how):
    for seed in range(ROUNDS):
        rng = random.Random(f"{form} {how} {seed}")
        drones = flight(rng, 0)
        start = rng.choice([-1, rng.uniform(0, 8), rng.uniform(6, 8)])
        end = rng.choice([END + 1, rng.uniform(8, END), rng.uniform(8, 10)])
        if how in ("remove", "freeze") and start < TAKEOFF + 1 and end > LANDING - 1:
            start, end = rng.choice([(TAKEOFF + 1, end), (start, LANDING - 1)])
        victims = rng.choice(["a", "ab", "abc"] if start > 0 or how != "remove" else ["a", "ab"])
        drones |= {name: spoil(drones[name], how, start, end) for name in victims}
        write(folder := tmp_path / str(seed), form, drones)
        assert outcome(folder) != "SAFE", (seed, victims, start, end)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("how", ["cut", "empty", "ending", "rename"])
def test_spoiled_files_never_give_safe(tmp_path, form, how):
    for seed in range(ROUNDS):
        rng = random.Random(f"{form} {how} {seed}")
        file = write(folder := tmp_path / str(seed), form, flight(rng, 0))
        data = file.read_bytes()
        if how == "ending":
            file.rename(
                file.with_suffix(
                    rng.choice(["", ".dat", ".txt", ".old", ".png"][: 4 + (form in WRITERS)])
                )
            )
        elif how == "rename":  # a topic, type, field or column
            words = [b"/a/x", b"Stamped", b"Odometry", b"NavSatFix", b"global_position", b"land_"]
            words += [b"lat", b"POS", b"GPS", b"Lng", b"TimeUS", b"EV", b",z", b",x", b"drone"]
            word = rng.choice([word for word in words if word in data] or [b"\xfd"])
            file.write_bytes(data.replace(word, word[:-1] + b"q"))
        else:
            file.write_bytes(data[: rng.randrange(len(data) // 4, len(data)) * (how == "cut")])
        assert outcome(folder) != "SAFE", seed

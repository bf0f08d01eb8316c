import random
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from analysis.flights import (
    assert_lawful_pass,
    audit,
    eastward,
    geodetic,
    times,
    westward,
    write_rows,
)

from swarm.analysis import sample_store, timeline
from swarm.common.errors import InputError

ROWS = [(t, name, *path(t)) for t in times(4) for name, path in (("a", eastward), ("b", westward))]
NOON = datetime(2025, 3, 31, 12, tzinfo=timezone(timedelta(hours=2)))


def text(header="t,drone,x,y,z", row=lambda *cells: cells, rows=ROWS, comma=","):
    lines = [header, *(",".join(map(str, row(*cells))) for cells in rows)]
    return "\n".join(lines).replace(",", comma) + "\n"


def timed(form, header="t"):
    return text(f"{header},drone,x,y,z", lambda t, *rest: (form(t), *rest))


SAVED = {
    "semicolons and decimal commas": text(comma=";").replace(".", ","),
    "quoted decimal commas": text(row=lambda *cells: (f'"{c}"'.replace(".", ",") for c in cells)),
    "typeset minus": text().replace("-", "−"),
    "tabs": text(comma="\t"),
    "spaces after commas": text(comma=", "),
    "BOM and CRLF": "\ufeff" + text().replace("\n", "\r\n"),
    "old Mac line ends": text().replace("\n", "\r"),
    "UTF-16": text().encode("utf-16"),
    "Windows-1252": ("Flug über Köln\n" + text()).encode("cp1252"),
    "order and case": text("Z,Y,X,Drone,T", lambda *cells: cells[::-1]),
    "blank rows": text().replace("\n", "\n\n,,,,\n"),
    "title": 'RecordedFlight test, "day 2\n\nsep=,\n' + text(),
    "remarks": "# " + text() + "# the end\n",
    "two files joined": text(rows=ROWS[:30]) + text(rows=ROWS[28:]),
    "trailing and extra columns": text("t,drone,x,y,z,note,", lambda *cells: (*cells, "ok", "")),
    "unsorted": text(rows=random.Random(0).sample(ROWS, len(ROWS))),
    "ISO": timed(lambda t: (NOON + timedelta(seconds=t)).isoformat()),
    "ISO with no zone": timed(lambda t: NOON.replace(tzinfo=None) + timedelta(seconds=t)),
    "elapsed clock": timed(lambda t: timedelta(seconds=t)),
    "epoch ns": timed(lambda t: 1_750_000_000 * 10**9 + round(t * 1e9), "timestamp"),
    "ms": timed(lambda t: t * 1000, "Time (ms)"),
    "us": timed(lambda t: t * 1e6, "t (µs)"),
    "spaces, with units": text("t (s),drone,x [m],y [m],z [m]", comma=" "),
    "cm": text("t,drone,x_cm,y [m],z", lambda t, name, x, y, z: (t, name, x * 100, y, z)),
    "no heights": text("t,drone,x,y", lambda *cells: cells[:4]),
    "blank velocities": text("t,drone,x,y,z,vx,vy", lambda *cells: (*cells, "", "NA")),
    "GPS": text("t,id,lat,lon,alt", lambda t, name, *at: (t, name, *geodetic(*at))),
}
REFUSED = {
    "line 1 lacks a column for y": text("t,drone,x,why,z"),
    "is 'A' the drone 'a'": text().replace("0.25,a", "0.25,A", 1),
    "no rows": text(rows=[]),
    "is empty": "",
    "no line names": "a,b\n1,2\n",
    r":4: x: 'abc' is not a number": text().replace("-47.5", "abc"),
    r":4: x: 'inf' is blank or out": text().replace("-47.5", "inf"),
    r":4: t: '' is blank": text().replace("0.25,a", ",a"),
    r":4: drone: the name is blank": text().replace("0.25,a", "0.25,"),
    "decimal commas unquoted": text().replace(".", ","),
    "disagree on the decimal mark": text(comma=";").replace("-47.5", "-1,234"),
    "point of '1.100'": "t;drone;x;y;z\n0;a;0;0;950\n1;a;0;0;1.100\n",
    "'66.814' and '20.471.648' disagree": "t;drone;x;y;z\n20.471.648;a;0;0;66.814\n",
    "decimals or thousands": 't,drone,x,y\n0,a,"1,234",0\n',
    "is not an ISO time": timed(lambda t: f"01/02/2025 12:00:{t:05.2f}"),
    "a is in two places at t = 0": timed(round),
    r"head the column 't \(ms\)'": timed(lambda t: t * 1000),
    "both 'x'": text("t,drone,x,y,X"),
    "unknown unit 'yd'": text("t,drone,x (yd),y,z"),
    ":84: 3 cells": text() + "10.25,a,5",
    "not a bag": random.Random(0).randbytes(3000),
}


def saved(tmp_path, content):
    path = tmp_path / "tracks.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(tmp_path, form):
    assert_lawful_pass(audit(saved(tmp_path, SAVED[form])), error=0.01)


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_or_ambiguous_file_names_its_cause(tmp_path, cause):
    with pytest.raises(InputError, match=f"tracks.csv.*{cause}"):
        audit(saved(tmp_path, REFUSED[cause]))


@pytest.fixture
def flown(tmp_path):
    return lambda options={}, **drones: audit(write_rows(tmp_path / "t.csv", **drones), **options)


def oncoming(z=10.0):
    return lambda t: (50 - 10 * t, -2.0, z)


@pytest.mark.parametrize("rate", [0.1, 0.3, 1, 100])
def test_a_collision_between_samples_is_found_at_any_rate(flown, rate):
    summary = flown(a=(eastward, times(rate)), b=(oncoming(), times(rate)))
    assert (summary["collisions"], summary["unobserved"]) == (1, [])


def test_a_gap_is_unobserved_and_is_not_joined_unless_asked(flown):
    drones = {"a": eastward, "b": (oncoming(), times(end=3) + times(start=7))}
    summary = flown(**drones)
    assert [(gap["drone"], gap["start"], gap["end"]) for gap in summary["gaps"]] == [("b", 3, 7)]
    assert (summary["collisions"], summary["min_separation"]) == (0, pytest.approx(40))
    assert flown({"max_gap": 5}, **drones)["collisions"] == 1


@pytest.mark.parametrize(
    ("sinking", "after", "gaps"),
    [
        (0.6, "0,0,30,0,0,0,0", 0),
        (0.0, "0,0,30,0,0,0,0", 1),  # it hovered
        (0.6, "0,0,27,0,0,0,0", 1),
        (0.6, "4,0,30,0,0,0,0", 1),
        (0.6, "0,0,30,0,3,0,0", 1),
    ],
)
def test_swarm_s_own_tracks_leave_out_a_stay_on_any_ground(tmp_path, sinking, after, gaps):
    rows = [f"{t},a,50,50,40,0,0,0,0" for t in times()]
    rows += [f"{t},b,0,0,{30 + sinking * (2 - t)},0,0,0,{-sinking}" for t in times(end=2)]
    rows += [f"{t},b,{after}" for t in times(start=8)]
    (path := tmp_path / "tracks.csv").write_text("\n".join(["t,drone,x,y,z,yaw,vx,vy,vz", *rows]))
    assert len(audit(path)["gaps"]) == gaps


def test_a_track_may_end_at_rest_but_not_in_flight(flown):
    assert not flown(a=eastward, b=(lambda t: (0, 0, 10), times(end=2)))["unobserved"]
    gaps = flown(a=eastward, b=(westward, times(start=1, end=2)))["gaps"]
    assert [(gap["start"], gap["end"]) for gap in gaps] == [(0, 1), (2, 10)]


def test_a_year_without_samples_is_passed_over(flown):
    (gap,) = flown(a=(lambda t: (0, 0, 9), times() + times(start=3e7, end=3e7 + 1)))["gaps"]
    assert (gap["start"], gap["end"]) == (10, 3e7)


def test_other_layers_and_the_ground_are_no_conflict(flown):
    summary = flown(a=eastward, b=oncoming(z=16))
    assert (summary["acr_conflicts"], summary["encounters"]) == (0, [])
    summary = flown(a=lambda t: (t, 0, 4), b=lambda t: (5, 0, 0), c=lambda t: (6, 0, 0.1))
    assert (summary["collisions"], summary["acr_conflicts"], summary["encounters"]) == (0, 0, [])


def test_z_zero_is_not_the_ground_where_drones_fly_there(flown):
    assert flown(a=oncoming(z=0), b=lambda t: (0, -2, 0))["collisions"] == 1


def test_the_radius_decides_what_touches(flown):
    assert flown({"radius": 2.1}, a=eastward, b=westward)["collisions"] == 1
    mapping = {"drones": {"a": {"radius": 1}}}
    assert flown({"radius": 2.1, "mapping": mapping}, a=eastward, b=westward)["collisions"] == 0


@pytest.mark.parametrize("seed", range(5))
def test_states_match_numpy_interpolation_however_the_samples_are_spooled(
    tmp_path, monkeypatch, seed
):
    monkeypatch.setattr(sample_store, "_RUN", 64)
    monkeypatch.setattr(sample_store, "_PAGE", 8)
    monkeypatch.setattr(timeline, "_STATES", 20)
    rng = np.random.default_rng(seed)
    samples = sample_store.blank(900)
    samples["stream"], samples["time"] = rng.integers(3, size=900), rng.uniform(0, 60, 900)
    samples["x"], samples["y"], samples["z"] = rng.normal(size=(3, 900))
    resampling = np.zeros(3, timeline.RESAMPLING)
    resampling["max_gap"], resampling["band"] = 0.5, -1
    with (tmp_path / "store").open("w+b") as file:
        kept = sample_store.SampleStore(file)
        for part in np.split(samples, 30):
            kept.add(part)
        clock = timeline.Timeline(kept, resampling, 0.0)
        ticks, states = map(np.array, zip(*clock, strict=True))
    for drone in range(3):
        own = np.sort(samples[samples["stream"] == drone], order="time")
        at, wide = own["time"], np.flatnonzero(np.diff(own["time"]) > 0.5001)
        assert sorted(gap[1:] for gap in clock.gaps if gap[0] == drone) == [
            (at[k], at[k + 1]) for k in wide
        ]
        row = at.searchsorted(ticks / 10) - 1
        seen = (row >= 0) & (row < len(at) - 1) & ~np.isin(row, wide)
        clear = np.abs(ticks[:, None] / 10 - at).min(axis=1) > 2e-4
        assert ((states["phase"][:, drone] == 0) == seen)[clear].all()
        expected = np.interp(ticks / 10, at, own["x"])
        assert states["x"][:, drone][seen & clear] == pytest.approx(expected[seen & clear])

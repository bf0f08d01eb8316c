"""A recorded flight as the page's scripts read it. Long arrays are packed in base64."""

import base64
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np

from swarm.report.airspace import airspace_data, drones_data
from swarm.report.events import LISTED, FlightEvent
from swarm.report.flight_log import FlightLog
from swarm.report.scene import FlightScene
from swarm.report.track_buffer import POSE, Tracks
from swarm.world.records import Array, Phase

MAX_EVENTS = 20_000  # that a page holds, for the search
MARK_SILENCE = 3.0  # s; a mark is not drawn across a longer gap

_JS_TYPES = {
    "f8": "Float64Array",
    "f4": "Float32Array",
    "u4": "Uint32Array",
    "i2": "Int16Array",
    "u1": "Uint8Array",
}


def flight_data(
    scene: FlightScene, log: FlightLog, start: str | None, pads: Sequence[Sequence[float]]
) -> dict[str, Any]:
    """Plain values. `start` is the ISO time at which the flight's clock read 0, if it is known."""
    tracks = scene.tracks
    return {
        "airspace": airspace_data(scene.airspace, scene.extent() + tracks.origin, pads),
        "drones": drones_data(scene.roster),
        "phases": {phase.value: phase.name.lower() for phase in Phase},
        "span": tracks.span,
        "epoch": datetime.fromisoformat(start).timestamp() if start else None,
        "tracks": _tracks(tracks, tracks.starts, tracks.times, tracks.poses),
        "marks": [mark._asdict() for mark in log.marks],
        "mark_tracks": _mark_tracks(log, tracks),
        "changes": {
            "table": list(log.numbers),
            "times": _packed(log.times, "f8"),
            "drones": _packed(log.drones, "u4"),
            "entries": _packed(log.entries, "u4"),
        },
        "explained": any(field == "reason" for field, _ in log.numbers),
        "events": [_event(event, tracks.span[1]) for event in scene.events[:MAX_EVENTS]],
        "event_count": len(scene.events),
        "listed": LISTED,
    }


def _event(event: FlightEvent, last: float) -> dict[str, Any]:
    data = {key: value for key, value in vars(event).items() if value is not None}
    if event.end is not None:
        data["end"] = min(event.end, last)
    return {key: round(v, 4) if isinstance(v, float) else v for key, v in data.items()}


def _tracks(flight: Tracks, starts: Array, times: Array, poses: Array) -> dict[str, Any]:
    """Courses are in hundredths of a degree, and speeds in cm/s."""
    rates = {"course": np.degrees(poses["course"]), **{k: poses[k] for k in ("speed", "climb")}}
    columns = {
        "starts": _packed(starts, "u4"),
        "times": _packed(times - flight.span[0], "f4"),
        "phase": _packed(poses["phase"], "u1"),
        **{axis: _packed(poses[axis], "f4") for axis in "xyz"},
        **{
            key: _packed(np.nan_to_num(100 * values).round().clip(-32767, 32767), "i2")
            for key, values in rates.items()
        },
    }
    return {"origin": flight.origin.tolist(), "start": flight.span[0], "columns": columns}


def _mark_tracks(log: FlightLog, flight: Tracks) -> dict[str, Any]:
    times, poses = [np.zeros(0)], [np.zeros(0, POSE)]
    for rows in log.marks.values():
        time, x, y, z = np.transpose(rows)
        track = np.zeros(len(rows), POSE)
        track["x"], track["y"], track["z"] = x - flight.origin[0], y - flight.origin[1], z
        if len(rows) > 1:
            velocity = np.gradient(x + 1j * y, time)
            track["course"], track["speed"] = np.angle(velocity), abs(velocity)
        silence = max(MARK_SILENCE, 3 * log.mark_period)
        ends = np.flatnonzero(np.diff(time, append=np.inf) > silence)
        after = track[ends]  # it stays for one more period, and is then absent
        absent = after.copy()
        absent["x"] = np.nan
        gone = np.repeat(time[ends] + 2 * log.mark_period, 2)
        times.append(np.insert(time, np.repeat(ends + 1, 2), gone))
        poses.append(np.insert(track, np.repeat(ends + 1, 2), np.stack([after, absent], 1).ravel()))
    starts = np.cumsum([len(each) for each in times])
    return _tracks(flight, starts, np.concatenate(times), np.concatenate(poses))


def _packed(values: Any, kind: str) -> dict[str, str]:
    raw = np.asarray(values).astype(f"<{kind}").tobytes()
    return {"type": _JS_TYPES[kind], "base64": base64.b64encode(raw).decode()}

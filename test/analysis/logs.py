"""Writes autopilot logs, byte by byte from the formats' specifications.

`where(t)` gives a position in m; NaN means no fix, and (0, 0, 0) is written as zeros. `boot` is the
autopilot's own clock at t = 0, in s. `landed` is a flag, or a function of t.
"""

import math
import struct

from analysis.bagging import EPOCH
from analysis.flights import geodetic, times
from pymavlink.dialects.v20 import common


def fix_of(place):
    """Latitude, longitude and altitude."""
    return geodetic(*place) if any(place) else (0, 0, 0)


def _samples(where, at, landed):
    for t in at:
        place = where(t)
        fixed = not math.isnan(place[0])
        down = landed(t) if callable(landed) else landed
        yield t, fix_of(place) if fixed else (0, 0, 0), fixed, down


def ulog_bytes(formats, rows, info=()):
    """`formats` has each topic's fields after its timestamp; a row is a topic and packed values."""

    def entry(kind, body):
        return struct.pack("<HB", len(body), ord(kind)) + body

    data = b"ULog\x01\x12\x35\x01" + bytes(8)
    for key, value in dict(info).items():
        name = f"uint64_t {key}".encode()
        data += entry("I", bytes([len(name)]) + name + struct.pack("<Q", value))
    for name, fields in formats.items():
        data += entry("F", f"{name}:uint64_t timestamp;{fields}".encode())
    for key, name in enumerate(formats):
        data += entry("A", struct.pack("<BH", 0, key) + name.encode())
    for name, time, packed in rows:
        data += entry(
            "D", struct.pack("<HQ", list(formats).index(name), round(time * 1e6)) + packed
        )
    return data


def write_ulog(path, where, boot, landed=0, drift=0.0, at=None):
    formats = {
        "vehicle_global_position": "double lat;double lon;float alt;bool lat_lon_valid;",
        "vehicle_gps_position": "uint64_t time_utc_usec;",
        "vehicle_land_detected": "bool landed;",
    }
    rows = []
    for t, fix, fixed, down in _samples(where, times(5) if at is None else at, landed):
        utc = round((EPOCH + t) * 1e6) * (t > 2)
        packed = struct.pack("<ddf?", *fix, fixed), struct.pack("<Q", utc), struct.pack("?", down)
        rows += zip(formats, [boot + t * (1 + drift)] * 3, packed, strict=True)
    path.write_bytes(ulog_bytes(formats, rows))
    return path


DATAFLASH = {
    "POS": ("QLLf", "TimeUS,Lat,Lng,Alt"),
    "GPS": ("QBBIHLLf", "TimeUS,I,Status,GMS,GWk,Lat,Lng,Alt"),
    "EV": ("QB", "TimeUS,Id"),
}


def dataflash_bytes(formats, rows, text=False):
    """Each row is a message's name and values."""
    data, packings = b"", {}
    if text:
        data = b"FMT, 128, 89, FMT, BBnNZ, Type,Length,Name,Format,Columns\n"
    for key, (name, (letters, columns)) in enumerate(formats.items(), 1):
        packings[name] = key, "<" + letters.replace("L", "i")
        size = struct.calcsize(packings[name][1]) + 3
        texts = (each.encode() for each in (name, letters, columns))
        binary = b"\xa3\x95\x80" + struct.pack("BB4s16s64s", key, size, *texts)
        data += f"FMT, {key}, {size}, {name}, {letters}, {columns}\n".encode() if text else binary
    for name, *values in rows:
        (key, packing), pairs = packings[name], zip(formats[name][0], values, strict=True)
        stored = [round(value * 1e7) if letter == "L" else value for letter, value in pairs]
        binary = bytes([0xA3, 0x95, key]) + struct.pack(packing, *stored)
        data += ", ".join(map(str, [name, *values])).encode() + b"\n" if text else binary
    return data


def write_dataflash(path, where, boot, landed=0, at=None, text=False):
    rows, was = [], None
    for t, fix, fixed, down in _samples(where, times(10) if at is None else at, landed):
        now = round((boot + t) * 1e6)
        rows += [("EV", now, 18 if down else 28)] * (down != was)
        # 2025-06-15 15:06:40 UTC is 54,418 s into GPS week 2371.
        rows += [("GPS", now, 0, 3 if fixed else 1, 54_418_000 + round(t * 1e3), 2371, *fix)]
        rows += [("POS", now, *fix)] * fixed
        was = down
    path.write_bytes(dataflash_bytes(DATAFLASH, rows, text))
    return path


def write_text_log(path, *arguments, **options):
    return write_dataflash(path, *arguments, **options, text=True)


def append_to_tlog(path, system, component, messages):
    """`messages(link)` gives pairs of a time and a message. The station's clock is 77 s fast."""
    link = common.MAVLink(None, system, component)
    with path.open("ab") as file:
        for t, message in messages(link):
            file.write(struct.pack(">Q", round((EPOCH + 77 + t) * 1e6)) + message.pack(link))
    return path


def write_tlog(path, where, boot, landed=0, system=1, component=1, lost_at=99, at=None, utc=True):
    def messages(link):
        for t, fix, fixed, down in _samples(where, times(4) if at is None else at, landed):
            now = round((boot + t) * 1e3)
            place = round(fix[0] * 1e7), round(fix[1] * 1e7), round(fix[2] * 1e3)
            flags = 0x33F if fixed and t < lost_at else 0xA7
            yield t, link.system_time_encode(round((EPOCH + t) * 1e6) * utc, now)
            yield t, link.estimator_status_encode(0, flags, *[0] * 8)
            yield t, link.extended_sys_state_encode(0, 1 if down else 2)
            yield t, link.global_position_int_encode(now, *place, 0, 0, 0, 0, 0)

    return append_to_tlog(path, system, component, messages)


WRITERS = {"ulg": write_ulog, "BIN": write_dataflash, "log": write_text_log, "tlog": write_tlog}

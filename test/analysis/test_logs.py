import struct

import pytest
from analysis.bagging import EPOCH, FIX, write_bag
from analysis.flights import assert_lawful_pass, audit, eastward, geodetic, stream, times, westward
from pymavlink.dialects.v20 import common

from swarm.analysis.readers.logs import LOG_READERS
from swarm.common.errors import InputError


def write_ulog(path, where, boot, landed=0, drift=0.0):
    """`boot` is the autopilot's own clock at t = 0, in s."""

    def entry(kind, body):
        return struct.pack("<HB", len(body), ord(kind)) + body

    formats = {
        "vehicle_global_position": "double lat;double lon;float alt;",
        "vehicle_gps_position": "uint64_t time_utc_usec;",
        "vehicle_land_detected": "bool landed;",
    }
    data = b"ULog\x01\x12\x35\x01" + bytes(8)
    for name, fields in formats.items():
        data += entry("F", f"{name}:uint64_t timestamp;{fields}".encode())
    for key, name in enumerate(formats):
        data += entry("A", struct.pack("<BH", 0, key) + name.encode())
    for t in times(5):
        now, utc = round((boot + t * (1 + drift)) * 1e6), round((EPOCH + t) * 1e6) * (t > 2)
        data += entry("D", struct.pack("<HQddf", 0, now, *geodetic(*where(t))))
        data += entry("D", struct.pack("<HQQ", 1, now, utc))
        data += entry("D", struct.pack("<HQ?", 2, now, landed))
    path.write_bytes(data)
    return path


def write_dataflash(path, where, boot, landed=0):
    formats = [
        (1, "POS", "QLLf", "<Qiif", "TimeUS,Lat,Lng,Alt"),
        (2, "GPS", "QBBIHLLf", "<QBBIHiif", "TimeUS,I,Status,GMS,GWk,Lat,Lng,Alt"),
        (3, "EV", "QB", "<QB", "TimeUS,Id"),
    ]

    def entry(key, *values):
        return bytes([0xA3, 0x95, key]) + struct.pack(formats[key - 1][3], *values)

    data = b""
    for key, name, letters, packing, columns in formats:
        texts = (text.encode() for text in (name, letters, columns))
        data += b"\xa3\x95\x80" + struct.pack(
            "BB4s16s64s", key, struct.calcsize(packing) + 3, *texts
        )
    data += entry(3, round(boot * 1e6), 18 if landed else 28)
    for t in times(10):
        latitude, longitude, altitude = geodetic(*where(t))
        now, place = round((boot + t) * 1e6), (round(latitude * 1e7), round(longitude * 1e7))
        # 2025-06-15 15:06:40 UTC is 54,418 s into GPS week 2371.
        data += entry(2, now, 0, 3, 54_418_000 + round(t * 1e3), 2371, *place, altitude)
        data += entry(1, now, *place, altitude)
    path.write_bytes(data)
    return path


def write_tlog(path, where, boot, landed=0, system=1, component=1, lost_at=99):
    link = common.MAVLink(None, system, component)
    with path.open("ab") as file:
        for t in times(4):
            latitude, longitude, altitude = geodetic(*where(t))
            now, place = round((boot + t) * 1e3), (round(latitude * 1e7), round(longitude * 1e7))
            for message in (
                link.system_time_encode(round((EPOCH + t) * 1e6), now),
                link.estimator_status_encode(0, 0x33F if t < lost_at else 0xA7, *[0] * 8),
                link.extended_sys_state_encode(0, 1 if landed else 2),
                link.global_position_int_encode(now, *place, round(altitude * 1e3), 0, 0, 0, 0, 0),
            ):
                station_clock = round((EPOCH + 77 + t) * 1e6)
                file.write(struct.pack(">Q", station_clock) + message.pack(link))
    return path


WRITERS = {"ulg": write_ulog, "BIN": write_dataflash, "tlog": write_tlog}


@pytest.mark.parametrize("suffix", WRITERS)
def test_logs_are_aligned_on_gps_time(tmp_path, suffix):
    one = write_ulog(tmp_path / "a.ulg", eastward, boot=12.3)
    other = WRITERS[suffix](tmp_path / f"b.{suffix}", westward, boot=456.7)
    summary = audit(one, other)
    assert_lawful_pass(summary, error=0.02)
    assert summary["start"] == "2025-06-15T15:06:40.000+00:00"


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("landed", [0, 1])
def test_the_autopilot_says_whether_it_is_on_the_ground(tmp_path, suffix, landed):
    one = write_ulog(tmp_path / "a.ulg", eastward, 1)
    other = WRITERS[suffix](tmp_path / f"b.{suffix}", lambda t: (0, 0, 10), 2, landed)
    assert audit(one, other)["collisions"] == 1 - landed


def test_a_clock_that_drifts_is_followed(tmp_path):
    def flown(**clock):
        path = write_ulog(tmp_path / "a.ulg", eastward, 1, **clock)
        return LOG_READERS[".ulg"](path, [])["a"]["time"][20:40] - EPOCH

    assert flown(drift=0.05) == pytest.approx(flown(), abs=0.005)


def test_logs_of_one_name_are_told_apart_by_their_folders(tmp_path):
    for folder, where in (("a", eastward), ("b", westward)):
        (tmp_path / folder).mkdir()
        write_dataflash(tmp_path / folder / "1.BIN", where, 7)
    assert_lawful_pass(audit(tmp_path / "a", tmp_path / "b"), ("a/1", "b/1"), error=0.02)


def test_a_telemetry_log_may_hold_several_aircraft(tmp_path):
    write_tlog(tmp_path / "gcs.tlog", eastward, 5, system=1)
    path = write_tlog(tmp_path / "gcs.tlog", westward, 90, system=2)
    assert_lawful_pass(audit(path), ("gcs_1", "gcs_2"), error=0.02)


def test_only_an_autopilot_that_has_a_position_is_believed(tmp_path):
    one = write_ulog(tmp_path / "a.ulg", eastward, 1)
    write_tlog(tmp_path / "b.tlog", westward, 5, lost_at=8)
    other = write_tlog(tmp_path / "b.tlog", eastward, 0, system=255, component=190)
    summary = audit(one, other)
    assert [(gap["drone"], gap["start"], gap["end"]) for gap in summary["gaps"]] == [
        ("b", 7.75, 10)
    ]
    assert summary["collisions"] == 0


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_cut_log_gives_its_start_and_junk_is_refused(tmp_path, suffix, capfd):
    one = write_ulog(tmp_path / "a.ulg", eastward, 1)
    other = WRITERS[suffix](tmp_path / f"b.{suffix}", westward, 2)
    other.write_bytes(other.read_bytes()[: other.stat().st_size * 4 // 5 + 1])
    summary = audit(one, other)
    assert [gap["end"] for gap in summary["gaps"] if gap["drone"] == "b"] == [10]
    assert_lawful_pass(summary | {"unobserved": []}, error=0.02)
    for junk in (b"", bytes(range(256)) * 9):
        other.write_bytes(junk)
        with pytest.raises(InputError, match=other.name):
            audit(other)
    assert capfd.readouterr().out == ""


def test_sea_level_and_ellipsoid_altitudes_are_not_mixed_unaided(tmp_path):
    log = write_ulog(tmp_path / "a.ulg", eastward, 1)
    bag, _ = write_bag(tmp_path / "bag", stream("/b/fix", lambda t: (*westward(t)[:2], 58), FIX))
    with pytest.raises(InputError, match="ellipsoid"):
        audit(log, bag)
    mapping = {"drones": {"b": {"offset": [0, 0, -48]}}}
    assert_lawful_pass(audit(log, bag, mapping=mapping), error=0.02)

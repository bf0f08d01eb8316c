"""Files as other programs write them. In each, a and b pass 4 m apart at t = 5."""

import struct
from datetime import datetime, timezone

import pytest
from analysis.bagging import EPOCH
from analysis.flights import assert_lawful_pass, audit, eastward, geodetic, times, westward
from analysis.logs import append_to_tlog, dataflash_bytes, ulog_bytes, write_tlog, write_ulog

from swarm.common.errors import InputError

FOOT = 0.3048


def date(t, form="%Y-%m-%d %H:%M:%S"):
    return datetime.fromtimestamp(EPOCH + t, timezone.utc).strftime(form)


def airdata(t, boot, at):
    latitude, longitude, altitude = geodetic(*at)
    return round((t + boot) * 1e3), date(t), latitude, longitude, boot, altitude / FOOT


def flightradar(t, boot, at):
    latitude, longitude, altitude = geodetic(*at)
    return EPOCH + t, date(t, "%FT%TZ"), "", f'"{latitude},{longitude}"', altitude / FOOT, 19, 90


def receiver(t, boot, at):
    latitude, longitude, altitude = geodetic(*at)
    return (t + boot) * 1e6, (EPOCH + t) * 1e6, latitude * 1e7, longitude * 1e7, altitude * 1e3, 3


# Each has a header, and a row for a time, the time since switching on at t = 0, and a position.
EXPORTS = {
    "Skybrush": ("Time [msec],x [m],y [m],z [m],Red", lambda t, _, at: (t * 1e3, *at, 255)),
    "Airdata": (
        "time(millisecond),datetime(utc),latitude,longitude,height_above_takeoff(feet),"
        "altitude_above_seaLevel(feet)",
        airdata,
    ),
    "EuRoC": (
        "#timestamp [ns], p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], q_RS_w []",
        lambda t, _, at: (round((EPOCH + t) * 1e9), *at, 1),
    ),
    "TUM": ("# a title\n# timestamp tx ty tz qx qy qz qw", lambda t, _, at: (t, *at, 0, 0, 0, 1)),
    "TUM with no header": ("# a title", lambda t, _, at: (t, *at, 0, 0, 0, 1)),
    "Flightradar24": ("Timestamp,UTC,Callsign,Position,Altitude,Speed,Direction", flightradar),
    "ulog2csv": ("timestamp,time_utc_usec,lat,lon,alt,fix_type", receiver),
    "rostopic": (
        "%time,field.pose.position.x,field.pose.position.y,field.pose.position.z",
        lambda t, _, at: (round((EPOCH + t) * 1e9), *at),
    ),
}


def export(folder, header, row, name="{}.csv", comma=",", drones="ab"):
    for drone, way, boot in (("a", eastward, 3), ("b", westward, 47)):
        rows = (comma.join(map(str, row(t, boot, way(t)))) for t in times(4))
        if drone in drones:
            (folder / name.format(drone)).write_text("\n".join([header, *rows]) + "\n")
    return folder


@pytest.mark.parametrize("form", EXPORTS)
def test_a_file_for_each_drone(tmp_path, form):
    options = {"name": "{}.txt", "comma": " "} if form.startswith("TUM") else {}
    summary = audit(export(tmp_path, *EXPORTS[form], **options))
    assert_lawful_pass(summary, error=0.01)
    assert [source["samples"] for source in summary["sources"]] == [41, 41]


@pytest.mark.parametrize("form", ["Airdata", "Flightradar24", "ulog2csv"])
def test_an_export_is_on_the_clock_and_altitude_of_a_log(tmp_path, form):
    write_ulog(tmp_path / "a.ulg", eastward, 1)
    assert_lawful_pass(audit(export(tmp_path, *EXPORTS[form], drones="b")), error=0.02)


def test_local_positions_from_ulog2csv_are_ned_and_need_clocks_and_origins(tmp_path):
    def local(t, boot, at):
        return (t + boot) * 1e6, at[1], at[0] * (t != 1), -at[2], int(t != 1)

    export(tmp_path, "timestamp,x,y,z,xy_valid", local, "{}_vehicle_local_position_0.csv")
    export(tmp_path, "timestamp,voltage_v", lambda t, *_: (t, 16), "{}_battery_status_0.csv")
    with pytest.raises(InputError, match="separate local frames"):
        audit(tmp_path)
    with pytest.raises(InputError, match=r"no GPS time.*`time_offset`"):
        audit(tmp_path, mapping={"shared_frame": True})
    mapping = {
        "shared_frame": True,
        "drones": {"a": {"time_offset": -3}, "b": {"time_offset": -47}},
    }
    assert_lawful_pass(audit(tmp_path, mapping=mapping))


def test_a_mapping_names_any_column(tmp_path):
    export(tmp_path, "clock,E (cm),N,D", lambda t, _, at: (t * 1e3, at[0] * 100, at[1], -at[2]))
    with pytest.raises(InputError, match=r"a\.csv"):
        audit(tmp_path)
    columns = {"t": {"name": "clock", "unit": "ms"}, "x": "E (cm)", "y": "N", "down": "D"}
    assert_lawful_pass(audit(tmp_path, mapping={"columns": columns}))


@pytest.mark.parametrize("name", ["rel_alt", "Altitude MSL (m)", "baro_alt"])
def test_heights_under_another_name_are_used_or_asked_about(tmp_path, name):
    rows = [f"{t},{n},47,{8 + t * 1e-5},{z}" for t in range(9) for n, z in (("a", 10), ("b", 40))]
    (path := tmp_path / "t.csv").write_text("\n".join([f"t,drone,lat,lon,{name}", *rows]))
    mapping = {}
    if name == "baro_alt":
        with pytest.raises(InputError, match="is 'baro_alt' the height"):
            audit(path)
        assert audit(path, mapping={"columns": {"z": ""}})["collisions"] == 1
        mapping = {"columns": {"z": name}}
    assert audit(path, mapping=mapping)["min_separation"] == pytest.approx(30)


def test_heights_above_the_take_off_point_are_not_mixed_with_altitudes(tmp_path):
    write_ulog(tmp_path / "a.ulg", eastward, 1)
    row = lambda t, _, at: (EPOCH + t, *geodetic(*at)[:2], at[2])  # noqa: E731
    with pytest.raises(InputError, match="sea level and that of b above its take-off point"):
        audit(export(tmp_path, "t,lat,lon,rel_alt", row, drones="b"))


def test_a_last_row_that_resets_the_height_is_no_second_drone(tmp_path):
    export(tmp_path, *EXPORTS["Skybrush"])
    with (tmp_path / "a.csv").open("a") as file:
        file.write("10000,50,-2,12,0\n")
    assert_lawful_pass(audit(tmp_path))


@pytest.mark.parametrize(("unit", "scale"), [("ms", 1e3), ("us", 1e6), ("ns", 1e9)])
def test_the_likely_unit_of_time_is_suggested(tmp_path, unit, scale):
    with pytest.raises(InputError, match=rf"'t \({unit}\)'"):
        audit(export(tmp_path, "timestamp,x,y,z", lambda t, _, at: (t * scale, *at)))


@pytest.mark.parametrize("text", [False, True])
def test_an_old_ardupilot_log_has_its_times_in_ms(tmp_path, text):
    formats = {"GPS": ("BIHLLfI", "Status,TimeMS,Week,Lat,Lng,Alt,T"), "EV": ("B", "Id")}
    rows = [
        ("GPS", 3, 54_418_000 + round(t * 1e3), 2371, *geodetic(*westward(t)), round(t * 1e3) + 9)
        for t in times(5)
    ]
    (tmp_path / "b.bin").write_bytes(
        dataflash_bytes(formats, [*rows[:9], ("EV", 25), *rows[9:]], text)
    )
    write_ulog(tmp_path / "a.ulg", eastward, 1)
    assert_lawful_pass(audit(tmp_path), error=0.02)


def test_ulogs_with_no_gps_are_read_given_their_frames(tmp_path):
    formats = {"vehicle_local_position": "float x;float y;float z;bool xy_valid;"}
    for name, way, boot in (("a", eastward, 3), ("b", westward, 47)):
        places = {t: (way(t)[1] - way(0)[1], way(t)[0] - way(0)[0], -way(t)[2]) for t in times(5)}
        rows = [(*formats, boot + t, struct.pack("<fff?", *at, 1)) for t, at in places.items()]
        info = {"boot_time_utc_us": (EPOCH - boot) * 10**6}
        (tmp_path / f"{name}.ulg").write_bytes(ulog_bytes(formats, rows, info))
    with pytest.raises(InputError, match=r"separate local frames.*`offset`"):
        audit(tmp_path)
    offsets = {"a": {"offset": [-50, -2, 0]}, "b": {"offset": [50, 2, 0]}}
    assert_lawful_pass(audit(tmp_path, mapping={"drones": offsets}))


def test_a_ulog_with_only_the_newer_receiver_topic(tmp_path):
    fields = "double latitude;double longitude;double altitude_msl;"
    fields += "uint64_t time_utc_usec;uint8_t fix_type;"
    packed = {
        t: struct.pack("<dddQB", *geodetic(*westward(t)), round((EPOCH + t) * 1e6), 3)
        for t in times(5)
    }
    formats = {"sensor_gnss": fields, "vehicle_gnss": "sensor_gnss receiver;"}
    rows = [("vehicle_gnss", 8 + t, bytes(8) + data) for t, data in packed.items()]
    (tmp_path / "b.ulg").write_bytes(ulog_bytes(formats, rows))
    write_ulog(tmp_path / "a.ulg", eastward, 1)
    assert_lawful_pass(audit(tmp_path), error=0.02)


def test_the_receiver_stands_in_for_an_estimator_that_has_no_position(tmp_path):
    def fixes(link):
        for t in times(4):
            latitude, longitude, altitude = geodetic(*westward(t))
            place = round(latitude * 1e7), round(longitude * 1e7), round(altitude * 1e3)
            yield t, link.gps_raw_int_encode(round((5 + t) * 1e6), 3, *place, 0, 0, 0, 0, 9)

    write_ulog(tmp_path / "a.ulg", eastward, 1)
    append_to_tlog(write_tlog(tmp_path / "b.tlog", eastward, 5, lost_at=0), 1, 1, fixes)
    assert_lawful_pass(audit(tmp_path), error=0.02)


def test_a_system_with_no_gps_time_is_put_on_the_others_clock(tmp_path):
    write_tlog(tmp_path / "gcs.tlog", eastward, 5)
    path = write_tlog(tmp_path / "gcs.tlog", westward, 90, system=2, utc=False)
    assert_lawful_pass(audit(path), ("gcs_1", "gcs_2"), error=0.02)

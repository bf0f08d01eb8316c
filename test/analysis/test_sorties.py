"""A day of autopilot logs, in a folder for each aircraft."""

import pytest
from analysis.flights import audit, times
from analysis.logs import write_dataflash, write_tlog, write_ulog

from swarm.common.errors import InputError

PERIOD = 100  # s from one take-off to the next
FOLDERS = {"drones": {"quad": "quad", "hexa": "hexa"}}


def flown(y):
    """A climb to 10 m and 50 m east, and back, in the first 50 s of each period."""

    def where(t):
        share = max(0, 1 - abs(t % PERIOD - 25) / 20)
        return 1 + 50 * share, y, 10 * share

    return {"where": where, "landed": lambda t: not 4 < t % PERIOD < 46}


@pytest.fixture
def day(tmp_path):
    for folder, name, write, y in (
        ("quad/log", "0{}_00_00.ulg", write_ulog, 0),
        ("hexa/APM/LOGS", "0000000{}.BIN", write_dataflash, 8),
    ):
        (tmp_path / folder).mkdir(parents=True)
        for sortie in range(3):
            start = sortie * PERIOD
            at = times(5, start, start + 50)
            write(tmp_path / folder / name.format(sortie), boot=9 - start, at=at, **flown(y))
    return tmp_path


def test_a_folder_makes_one_drone_of_its_logs(day):
    summary = audit(day, mapping={"drones": {"quad": f"{day}/quad/", "hexa": "hexa"}})
    assert (summary["drones"], summary["unobserved"]) == (2, [])
    assert summary["min_separation"] == pytest.approx(8, abs=0.05)
    assert summary["end_time"] == pytest.approx(2 * PERIOD + 50, abs=0.2)
    found = [(each["drone"], each["files"], each["rate"]) for each in summary["sources"]]
    assert found == [("hexa", 3, 5), ("quad", 3, 5)]


def test_a_collision_in_a_later_log_is_found(day):
    at = times(5, 2 * PERIOD, 2 * PERIOD + 50)
    write_dataflash(day / "hexa/APM/LOGS/00000002.BIN", boot=9, at=at, **flown(1))
    assert audit(day, mapping=FOLDERS)["collisions"] == 1


def test_tables_with_gps_and_utc_join_as_logs_do(tmp_path):
    for name, north in (("quad", 0), ("hexa", 9e-5)):
        (tmp_path / name).mkdir()
        for hour in (10, 11):
            rows = [
                f"2026-05-01T{hour}:00:{t:02}Z,{47 + north},{8 + 1e-5 * t},{400 + min(t, 40 - t)}"
                for t in range(41)
            ]
            (tmp_path / name / f"{hour}.csv").write_text("\n".join(["time,lat,lon,alt", *rows]))
    summary = audit(tmp_path, mapping={"drones": {"quad": "quad", "hexa": "hexa"}})
    assert (summary["drones"], summary["unobserved"]) == (2, [])
    assert summary["min_separation"] == pytest.approx(10, abs=0.1)


def test_two_aircraft_in_one_folder_are_refused(day):
    with pytest.raises(InputError, match="cover one time, so they are not both x's"):
        audit(day, mapping={"drones": {"x": str(day)}})


def test_a_telemetry_log_is_a_copy_and_shows_which_log_is_missing(day):
    at = times(4, 0, 2 * PERIOD + 50)
    write_tlog(day / "gcs.tlog", boot=9, at=at, lost_at=1e9, **flown(8))
    summary = audit(day, mapping=FOLDERS)
    assert (summary["drones"], summary["collisions"], summary["unobserved"]) == (2, 0, [])
    (day / "hexa/APM/LOGS/00000001.BIN").unlink()
    (line,) = audit(day, mapping=FOLDERS)["unobserved"]
    assert "gcs.tlog shows hexa in the air between two of its logs" in line


def test_the_other_files_of_an_autopilots_card_hide_no_aircraft(day):
    for name in ("dataman", "parameters_backup.bson", "STRG0.bak", "N47E008.DAT"):
        (day / "quad" / name).write_bytes(bytes(99))
    assert audit(day)["unobserved"] == []
    (day / "quad/FLY001.DAT").write_bytes(bytes(99))  # as DJI names its logs
    assert "FLY001.DAT" in audit(day)["unobserved"][0]

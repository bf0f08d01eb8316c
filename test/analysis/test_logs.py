from io import BytesIO

import pytest
from analysis.bagging import EPOCH, FIX, write_bag
from analysis.flights import assert_lawful_pass, audit, eastward, stream, westward
from analysis.logs import WRITERS, write_dataflash, write_tlog, write_ulog

from swarm.analysis.dataset import Dataset
from swarm.analysis.readers.ulog import read_ulog
from swarm.common.errors import InputError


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
        return read_ulog(path, Dataset(BytesIO()))[0].samples["time"][20:40] - EPOCH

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

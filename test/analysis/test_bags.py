import sqlite3

import numpy as np
import pytest
from analysis.bagging import EPOCH, FORMATS, ODOMETRY, STRING, write_bag
from mcap.writer import CompressionType, Writer

from swarm.analysis.bags import Bag


def entries(count):
    odometry = [("/a/odom", ODOMETRY, EPOCH + k / 10, {"at": (k, 0, 9)}) for k in range(count)]
    return [*odometry, ("/chat", STRING, EPOCH + 0.25, {"text": "long " * 3000})]


def read(path):
    bag = Bag(path)
    return [(m.topic.name, m.time, m.data) for m in bag.messages()], bag.contents


def storage_file(path):
    return next(f for f in path.iterdir() if f.suffix != ".yaml") if path.is_dir() else path


@pytest.mark.parametrize("form", FORMATS)
def test_reads_what_rosbags_wrote(tmp_path, form):
    path, written = write_bag(tmp_path / "bag", entries(30), form)
    for given in (path, storage_file(path)):
        messages, contents = read(given)
        assert messages == written
        assert not contents.lost + contents.notes
        assert {topic.type for topic in contents.topics} == {ODOMETRY, STRING}


@pytest.mark.parametrize("form", FORMATS)
def test_a_cut_gives_the_messages_before_it_and_says_so(tmp_path, form):
    path, written = write_bag(tmp_path / "bag", entries(30), form)
    file = storage_file(path)
    whole = file.read_bytes()
    for size in [0, 5, 17, *np.random.default_rng(0).integers(len(whole), size=40)]:
        file.write_bytes(whole[:size])
        messages, contents = read(path)
        assert set(messages) <= set(written)
        assert contents.lost or messages == written
        assert file.read_bytes() == whole[:size]
        if "-" not in form:
            intact = {entry for entry in written if entry[2] in whole[:size]}
            assert len(intact - set(messages)) <= (4 if form == "sqlite3" else 0)


def test_a_cut_database_gives_rows_that_its_tree_no_longer_reaches(tmp_path):
    path, written = write_bag(tmp_path / "bag", entries(3500), "sqlite3")
    file = storage_file(path)
    kept = file.read_bytes()[:200_704]
    file.write_bytes(kept)
    assert set(read(path)[0]) >= {entry for entry in written[:400] if entry[2] in kept}
    assert len(read(path)[0]) > 150


@pytest.mark.parametrize("compression", [None, *CompressionType])
def test_reads_the_mcap_library_and_skips_a_chunk_with_a_wrong_checksum(tmp_path, compression):
    path = tmp_path / "plain.mcap"
    payloads = [np.random.default_rng(k).bytes(200) for k in range(100)]
    with path.open("wb") as file:
        packing = compression or CompressionType.NONE
        writer = Writer(file, 2000, packing, use_chunking=compression is not None)
        writer.start()
        writer.add_metadata("about", {"site": "north"})
        channel = writer.register_channel("/a", "cdr", writer.register_schema("x/msg/Y", "", b""))
        for time, payload in enumerate(payloads):
            writer.add_message(channel, time, payload, time)
        writer.finish()
    messages, contents = read(path)
    assert [data for *_, data in messages] == payloads
    if compression:
        path.write_bytes(path.read_bytes().replace(payloads[50][50:60], bytes(10)))
        messages, contents = read(path)
        assert 85 < len(messages) < 100
        assert "damaged chunk" in contents.lost[0]


def test_split_files_are_read_in_order_with_or_without_metadata(tmp_path):
    path, written = write_bag(tmp_path / "bag", entries(3))
    for index in (2, 10):
        part, more = write_bag(tmp_path / f"p{index}", [("/b", STRING, EPOCH + index, {})])
        storage_file(part).rename(path / f"bag_{index}.mcap")
        written += more
    assert read(path)[0] == written
    (path / "bag.mcap").unlink()
    assert "bag.mcap is listed in metadata.yaml but missing" in read(path)[1].lost[0]
    (path / "metadata.yaml").unlink()
    messages, contents = read(path)
    assert messages == written[-2:]
    assert "metadata.yaml is missing" in contents.notes[0]


def test_rows_in_a_write_ahead_log_are_read_without_touching_the_folder(tmp_path):
    path, written = write_bag(tmp_path / "bag", entries(3), "sqlite3")
    recorder = sqlite3.connect(path / "bag.db3", isolation_level=None)
    recorder.execute("PRAGMA journal_mode=WAL")
    recorder.execute("INSERT INTO messages VALUES (99, 1, 7, x'0001')")
    before = {file: (file.stat().st_mtime_ns, file.stat().st_size) for file in path.iterdir()}
    assert read(path)[0] == [*written, ("/a/odom", 7, b"\0\1")]
    assert {f: (f.stat().st_mtime_ns, f.stat().st_size) for f in path.iterdir()} == before
    recorder.close()

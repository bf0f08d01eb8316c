"""A damaged recording gives a summary that can be printed, or an InputError."""

import json
import shutil
from pathlib import Path

import pytest
from analysis.bagging import FIX, FORMATS, ODOMETRY, STRING, open_writer, store, write_bag
from analysis.flights import audit, eastward, stream, times, westward, write_rows
from analysis.test_logs import WRITERS
from fuzzing import damaged, fuzz

from swarm.analysis.bags import Bag
from swarm.analysis.replay import Replay
from swarm.pilot.model import Model
from swarm.rules.verdict import details, verdict

STORED = Path(__file__).parents[1] / "stored"


def judged(*paths):
    summary = audit(*paths)
    json.dumps([summary, details(summary), verdict(summary)], allow_nan=False)
    return summary


def fuzz_file(file, rounds, read, text=False):
    sample = file.read_bytes()

    def attempt(rng):
        file.write_bytes(damaged(sample, rng, text))
        read()

    fuzz(attempt, rounds)


@pytest.mark.parametrize("form", FORMATS)
def test_fuzzed_bags(tmp_path, form):
    kind = FIX if form.endswith(("file", "lz4")) else ODOMETRY
    entries = stream("/a/odom", eastward, kind, times(2)) + stream(
        "/b/odom", westward, kind, times(2)
    )
    bag, _ = write_bag(tmp_path / "bag", entries, form)
    file = bag if bag.is_file() else next(bag.glob("bag*"))
    fuzz_file(file, 25, lambda: judged(bag))


def test_fuzzed_metadata_costs_no_message(tmp_path):
    bag, written = write_bag(tmp_path / "bag", stream("/a/odom", eastward, at=times(1)))

    def read():
        assert len(list(Bag(bag).messages())) == len(written)

    fuzz_file(bag / "metadata.yaml", 100, read, text=True)


@pytest.mark.parametrize("suffix", WRITERS)
def test_fuzzed_logs(tmp_path, suffix):
    log = WRITERS[suffix](tmp_path / f"a.{suffix}", eastward, 12.3)
    fuzz_file(log, 30, lambda: judged(log))


@pytest.mark.parametrize("clock", ["{}", "2025-03-31T14:05:0{}Z"])
def test_fuzzed_tables(tmp_path, clock):
    path = write_rows(tmp_path / "t.csv", a=(eastward, range(4)), b=(westward, range(4)))
    header, *rows = path.read_text().splitlines()
    rows = [clock.format(row[0]) + row[1:] + ",0.5,10,0" for row in rows]
    path.write_text("\n".join([header + ",yaw,vx,vy", *rows]))
    fuzz_file(path, 100, lambda: judged(path), text=True)


def test_fuzzed_messages_in_a_bag_of_our_own(tmp_path):
    messages, path = list(Bag(STORED / "bag").messages()), tmp_path / "bag"
    by_topic = {topic: [m for m in messages if m.topic == topic][:6] for topic, *_ in messages}
    model = Model(STORED / "policy" / "policy.onnx")

    def attempt(rng):
        shutil.rmtree(path, ignore_errors=True)
        victim = rng.choice(list(by_topic))
        with open_writer(path, "mcap") as writer:
            for topic, some in by_topic.items():
                kind = topic.type if topic.type in store().fielddefs else STRING
                connection = writer.add_connection(topic.name, kind, typestore=store())
                for _, time, data in some:
                    text = "Diagnostic" in kind
                    writer.write(
                        connection, time, damaged(data, rng, text) if topic == victim else data
                    )
        if rng.random() < 0.5:
            judged(path)
        else:
            json.dumps(Replay(path, model, ()).run(), allow_nan=False)

    fuzz(attempt, 25)

"""A damaged recording gives a summary that can be printed, or an InputError."""

import json
from pathlib import Path

import pytest
from analysis.bagging import FIX, FORMATS, ODOMETRY, write_bag
from analysis.flights import audit, eastward, stream, times, westward, write_rows
from analysis.logs import WRITERS
from analysis.test_other_stacks import PAIR, record, tf_with_parts
from fuzzing import damaged, fuzz, restated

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


STACKS = {
    "tf": tf_with_parts,
    "static": lambda now: {
        "/tf_static": now.tf(("world", "a/odom", (1, 2, 0), 1.0), ("a/odom", "a/pad", (0, 0, 1))),
        "/tf": now.tf(("a/odom", "a/base_link", eastward(now.t))),
        "/b/odom": now.plain(ODOMETRY, westward(now.t), frame="world"),
    },
    "poses": lambda now: {"/poses": now.poses(PAIR)},
    "px4": lambda now: {
        f"/{name}/fmu/out/vehicle_{kind.lower()}": now.px4(kind, path(now.t))
        for name, path in PAIR.items()
        for kind in ("Odometry", "GlobalPosition")
    },
}


@pytest.mark.parametrize("stack", STACKS)
def test_fuzzed_bags_of_other_stacks(tmp_path, stack):
    bag = record(tmp_path, STACKS[stack])
    fuzz_file(next(bag.glob("*.mcap")), 15, lambda: judged(bag))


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


@pytest.mark.parametrize("victim", ["/flight", "/fleet", "/truth", "/a/brief", "/a/decision"])
def test_fuzzed_messages_in_a_bag_of_our_own(victim, monkeypatch):
    bag, model = Bag(STORED / "bag"), Model(STORED / "policy" / "policy.onnx")
    messages, topics = list(bag.messages()), bag.contents.topics
    kept = [m for topic in topics for m in [m for m in messages if m.topic == topic][:4]]
    kept.sort(key=lambda message: message.time)
    change = damaged if victim == "/truth" else restated

    def attempt(rng):
        data = [change(raw, rng) if topic.name == victim else raw for topic, _, raw in kept]

        def read(self, wanted, bulk=None):
            self.contents.topics.update(topics)
            rows = zip(kept, data, strict=True)
            return ((m.topic, m.time, raw) for m, raw in rows if wanted(m.topic))

        monkeypatch.setattr(Bag, "rows", read)
        if victim != "/a/decision":
            judged(bag.path)
        if victim not in ("/flight", "/truth"):
            json.dumps(Replay(bag.path, model, ()).run(), allow_nan=False)

    fuzz(attempt, 20)

import bz2
import tracemalloc

import lz4.frame
import pytest
import zstandard
from analysis.bagging import write_bag
from analysis.flights import audit, eastward, stream, westward

from swarm.analysis.bags import contents
from swarm.common.errors import InputError

COMPRESSORS = {"zstd": zstandard.compress, "lz4": lz4.frame.compress, "bz2": bz2.compress}


@pytest.mark.parametrize("kind", COMPRESSORS)
def test_a_chunk_is_not_inflated_past_the_limit(kind, monkeypatch):
    monkeypatch.setattr(contents, "MAX_INFLATED", 1_000_000)
    bomb = COMPRESSORS[kind](bytes(20_000_000))
    tracemalloc.start()
    with pytest.raises(contents.DamageError, match="limit of 1 MB"):
        contents.decompressed(bomb, kind)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000


def test_a_drone_whose_connection_is_lost_from_a_ros1_bag_is_missed_aloud(tmp_path):
    entries = stream("/a/odom", eastward) + stream("/b/odom", westward)
    bag, _ = write_bag(tmp_path / "bag", entries, "ros1")
    first, _, rest = bag.read_bytes().partition(b"op=\x07")
    bag.write_bytes(first + b"op=\x09" + rest)
    assert "messages of no known topic" in audit(bag)["unobserved"][0]


TABLES = {
    "a power cut": (["0,a,0,0", "\0" * 300_000], ":3: longer than the limit"),
    "a fortnight": ([f"{50 * k},a,{k},0" for k in range(24_000)], "13.9 days of flight"),
    "two clocks": (["0,a,0,0", "1,a,0,0", "2,a,0,0", "-1e18,a,0,0"], "one unit"),
    "degrees": ([f"{t},d{k},47.{k:04},8" for t in (0, 1) for k in range(500)], "in metres"),
    "a long queue": (
        [f"{10 * k + t},d{k},0,0" for k in range(12_000) for t in (0, 10)],
        "drone-ticks",
    ),
}


@pytest.mark.parametrize("case", TABLES)
def test_a_table_past_a_limit(tmp_path, case):
    (path := tmp_path / "t.csv").write_text("\n".join(["t,drone,x,y", *TABLES[case][0]]))
    with pytest.raises(InputError, match=TABLES[case][1]):
        audit(path)

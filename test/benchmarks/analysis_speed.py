"""Times `swarm analyze` beside plain `rosbags` deserialization of the same bag.

python test/benchmarks/analysis_speed.py [--minutes 30] [--forms mcap csv quick ...] [--report FILE]

Each figure is the CPU time and peak memory of a whole process, start-up included.
"""

import argparse
import json
import os
import struct
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import zstandard
from mcap.data_stream import RecordBuilder
from mcap.records import Channel, Chunk, DataEnd, Header, Schema

sys.path.insert(0, str(Path(__file__).parents[1]))
from analysis.bagging import EPOCH, ODOMETRY, build, open_writer, store

PEER = """
import sys, pathlib
from rosbags.highlevel import AnyReader
with AnyReader([pathlib.Path(sys.argv[1])]) as reader:
    for connection, _, raw in reader.messages():
        reader.deserialize(raw, connection.msgtype)
"""


def ticks(drones, minutes):
    """Rows of x, y, z, yaw and speed: drones circle on a grid, and neighbors' circles touch."""
    rng = np.random.default_rng(0)
    row, column = np.divmod(np.arange(drones), 10)
    phase, speed = rng.uniform(0, 2 * np.pi, drones), rng.uniform(5, 10, drones)
    for tick in range(round(minutes * 600)):
        angle = phase + speed / 50 * tick / 10
        x, y = 106 * column + 50 * np.cos(angle), 106 * row + 50 * np.sin(angle)
        yield tick, np.column_stack([x, y, np.full(drones, 10), angle + np.pi / 2, speed])


def write_quickly(path, drones, minutes):
    """An MCAP of zstd chunks and no index, for flights too long to write a message at a time."""
    raw = bytes(store().serialize_cdr(build(ODOMETRY, False, at=(1.25, 0, 0)), ODOMETRY))
    message = np.frombuffer(struct.pack("<BQ22x", 5, 22 + len(raw)) + raw, np.uint8)
    table = np.tile(message, (drones, 1))
    pose = message.tobytes().index(struct.pack("<d", 1.25))
    channels, times = table[:, 9:11].view("<u2"), table[:, 15:31].view("<i8")
    stamps, values = table[:, 35:43].view("<u4"), table[:, pose : pose + 44 * 8].view("<f8")
    channels[:, 0] = np.arange(drones)
    with path.open("wb") as file:
        file.write(b"\x89MCAP0\r\n")

        def put(*records):
            builder = RecordBuilder()
            for record in records:
                record.write(builder)
            file.write(builder.end())

        put(Header("ros2", ""), Schema(id=1, data=b"", encoding="", name=ODOMETRY))
        put(*(Channel(k, f"/uav{k}/odom", "cdr", {}, 1) for k in range(drones)))
        flight = ticks(drones, minutes)
        while some := list(islice(flight, 20)):
            data = bytearray()
            for tick, rows in some:
                times[:] = stamp = EPOCH * 10**9 + tick * 10**8
                stamps[:], values[:, :3], values[:, 43] = (
                    divmod(stamp, 10**9),
                    rows[:, :3],
                    rows[:, 4],
                )
                values[:, 5], values[:, 6] = np.sin(rows[:, 3] / 2), np.cos(rows[:, 3] / 2)
                data += table.data
            put(Chunk("zstd", zstandard.compress(data, 1), 0, 0, 0, len(data)))
        put(DataEnd(0))


def write(path, form, drones, minutes):
    if form == "quick":
        write_quickly(path, drones, minutes)
        return
    if form == "csv":
        with path.open("w") as file:
            file.write("t,drone,x,y,z\n")
            for tick, rows in ticks(drones, minutes):
                for drone, (x, y, z, *_) in enumerate(rows.tolist()):
                    file.write(f"{tick / 10},uav{drone},{x:.6f},{y:.6f},{z}\n")
        return
    ros1 = form.startswith("ros1")
    serialize = store(ros1).serialize_ros1 if ros1 else store().serialize_cdr
    raw = bytearray(serialize(build(ODOMETRY, ros1, at=(1.25, 0, 0)), ODOMETRY))
    pose = raw.index(struct.pack("<d", 1.25))
    with open_writer(path, form) as writer:
        topics = [
            writer.add_connection(f"/uav{drone}/odom", ODOMETRY, typestore=store(ros1))
            for drone in range(drones)
        ]
        for tick, rows in ticks(drones, minutes):
            stamp = EPOCH * 10**9 + tick * 10**8
            struct.pack_into("<II", raw, 4, *divmod(stamp, 10**9))
            turns = zip(
                np.sin(rows[:, 3] / 2).tolist(), np.cos(rows[:, 3] / 2).tolist(), strict=True
            )
            for topic, (x, y, z, _, speed), turn in zip(topics, rows.tolist(), turns, strict=True):
                struct.pack_into("<7d", raw, pose, x, y, z, 0, 0, *turn)
                struct.pack_into("<d", raw, pose + 43 * 8, speed)
                writer.write(topic, stamp, bytes(raw))


def measure(*arguments):
    """CPU seconds, peak MB, wall seconds and output of a Python process."""
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    wall = time.perf_counter() - began
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, wall, output


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--drones", type=int, default=50)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--forms", nargs="+", default=["mcap", "sqlite3", "ros1", "csv"])
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--report", type=Path, help="also time writing a report to this file")
    parser.add_argument("--write", type=Path, help="only write a recording to this path")
    given = parser.parse_args()
    if given.write:
        return write(given.write, given.forms[0], given.drones, given.minutes)
    count = given.drones * round(given.minutes * 600)
    for form in given.forms:
        with TemporaryDirectory() as folder:
            name = {"csv": ".csv", "ros1": ".bag"}.get(form.partition("-")[0], "")
            warm, path = Path(folder, f"warm{name}"), Path(folder, f"flight{name}")
            write(warm, form, 2, 0.1)
            measure("-m", "swarm", "analyze", warm)  # compiles the kernels, if need be
            # A child's peak memory starts from its parent's, so the parent must stay small.
            size = (f"--drones={given.drones}", f"--minutes={given.minutes}")
            measure(__file__, *size, "--forms", form, "--write", path)
            cpu, memory, wall, output = measure("-m", "swarm", "analyze", path, "--json")
            summary = json.loads(output)
            assert sum(source["samples"] for source in summary["sources"]) == count
            print(
                f"{form}: {count:,} messages, {len(summary['encounters']):,} encounters: "
                f"{cpu:.1f} s of CPU ({wall:.1f} s wall), {memory:.0f} MB, {count / cpu:,.0f}/s"
            )
            if form not in ("csv", "quick") and not given.no_peer:
                peer = measure("-c", PEER, path)[0]
                print(f"  rosbags: {peer:.1f} s of CPU, {count / peer:,.0f}/s; {peer / cpu:.1f}x")
            if given.report:
                cpu, memory, *_ = measure("-m", "swarm", "analyze", path, "--report", given.report)
                size = given.report.stat().st_size / 1e6
                print(f"  with a report of {size:.1f} MB: {cpu:.1f} s of CPU, {memory:.0f} MB")
    return None


if __name__ == "__main__":
    main()

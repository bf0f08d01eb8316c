"""The commands of a lone pilot while another process floods one of its topics.

First it times the two ways to read a waiting message: an inbox, and rclpy's executor.

python test/benchmarks/pilot_flood.py [SECONDS]
"""

import sys
import tempfile
import time
from itertools import count, pairwise
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, TwistStamped
from graph import among, hosting
from nav_msgs.msg import Odometry

from swarm.messages.motion import encode_goal, encode_odometry
from swarm.messages.status import Status, encode_statuses
from swarm.ros.node import SwarmNode, best_effort
from swarm.ros.plan import Process


def odometry(name, x=0):
    return encode_odometry(time.time_ns(), name, (x, 0, 10, 0, 0, 0, 0))


LARGE, HUGE = (encode_statuses(0, [Status(f"n{k}") for k in range(n)]) for n in (1500, 100_000))
FLOODS = {
    "none": (Odometry, "/unheard", lambda k: odometry("b")),
    "one name on /traffic": (Odometry, "/traffic", lambda k: odometry("b", 500)),
    "new names on /traffic": (Odometry, "/traffic", lambda k: odometry(f"n{k}", 500)),
    "goals": (PoseStamped, "/a/goal", lambda k: encode_goal(0, k % 100, 50)),
    "large descriptions": (DiagnosticArray, "/fleet", lambda k: LARGE),
    "oversized descriptions": (DiagnosticArray, "/fleet", lambda k: HUGE),
}


def main_thread_seconds(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def flood(outsider, own, kind, topic, message, seconds):
    commands, pid = outsider.heard["/a/cmd_vel"], outsider.children[0].pid
    publisher = outsider.node.create_publisher(kind, topic, 10)
    first, used, began, fed = len(commands), main_thread_seconds(pid), time.time(), 0.0
    for sent in count():
        if (now := time.time()) > began + seconds:
            break
        if now > fed + 0.05:
            fed = now
            own.publish(odometry("a"))
        publisher.publish(message(sent))
    used = main_thread_seconds(pid) - used
    outsider.until(lambda: stamp(commands[-1]) > now, lambda: own.publish(odometry("a")))
    outsider.node.destroy_publisher(publisher)
    gap = max(b - a for a, b in pairwise(map(stamp, commands[first - 1 :])))
    return (
        f"{sent / seconds:,.0f} a second; longest gap {gap:.2f} s; {used / seconds:.0%} of a core"
    )


def stamp(message):
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


def time_reading(messages=2000):
    with hosting() as graph:
        node, read = graph.add(SwarmNode("reader")), []
        inbox = node.inbox(Odometry, "/traffic", best_effort(messages))
        node.reader(Odometry, "/traffic", read.append, best_effort(messages))
        send = node.writer(Odometry, "/traffic")
        for _ in range(messages):
            send(odometry("b"))
        began = time.thread_time()
        taken = len(list(inbox.take()))
        between = time.thread_time()
        while len(read) < taken:
            graph.executor.spin_once()
        polled, executed = between - began, time.thread_time() - between
    print(f"a message: {polled / taken * 1e6:.0f} µs from an inbox, ", end="")
    print(f"{executed / taken * 1e6:.0f} µs through the executor")


def main():
    time_reading()
    seconds = float(sys.argv[1]) if sys.argv[1:] else 5.0
    pilot = Process("pilot", {}, ("a",))
    with tempfile.TemporaryDirectory() as folder, among([pilot], Path(folder)) as outsider:
        outsider.listen(TwistStamped, "/a/cmd_vel")
        own = outsider.node.create_publisher(Odometry, "/a/odom", 10)
        outsider.until(lambda: outsider.heard["/a/cmd_vel"], lambda: own.publish(odometry("a")))
        for name, way in FLOODS.items():
            print(f"{name}: {flood(outsider, own, *way, seconds)}")


if __name__ == "__main__":
    main()

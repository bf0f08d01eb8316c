"""Runs a relay beside a stand-in for the rest of a computer, which prints what it hears as JSON.

A drone broadcasts at 10 Hz. The ground sends an order and a goal for each line on its stdin,
or, for the line `simulate`, begins to look like a simulator.
"""

import json
import select
import sys

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from std_msgs.msg import String

from swarm.messages.motion import decode_goal, decode_odometry, encode_goal, encode_odometry
from swarm.messages.status import Status, decode_statuses, encode_statuses
from swarm.ros import host
from swarm.ros.node import SwarmNode, best_effort
from swarm.ros.relay_node import RelayNode


def say(*words):
    print(json.dumps(words), flush=True)


class Probe(SwarmNode):
    def __init__(self):
        super().__init__("probe")
        self.name = name = self.parameter("drone", "", "")
        self.reader(Odometry, "/traffic", self.on_traffic, best_effort(100))
        self.reader(DiagnosticArray, "/diagnostics", self.on_statuses, best_effort(100))
        self.reader(DiagnosticArray, "/orders", self.on_statuses)
        self.reader(PoseStamped, f"/{name}/goal", lambda raw: say("goal", *decode_goal(raw)))
        self.create_subscription(String, "/private", lambda text: say("private", text.data), 10)
        self.private = self.writer(String, "/private")
        self.broadcast = self.writer(Odometry, f"/{name}/broadcast")
        self.order = self.writer(DiagnosticArray, "/orders")
        self.goal = self.writer(PoseStamped, "/a/goal")
        self.every(0.1, self.tick)

    def tick(self):
        self.private(String(data=self.name))
        if self.name != "ground":
            self.broadcast(encode_odometry(self.now(), self.name, (1, 2, 3, 0, 0, 0, 0)))
        elif select.select([sys.stdin], [], [], 0)[0]:
            if (word := input()) == "simulate":
                self.writer(DiagnosticArray, "/flight")
                return
            self.goal(encode_goal(0, 7.0, 8.0 if word == "land" else 9.0))
            self.order(encode_statuses(self.now(), [Status(word, message="order")]))

    def on_traffic(self, raw):
        say("traffic", decode_odometry(raw).name)

    def on_statuses(self, raw):
        for status in decode_statuses(raw)[1]:
            say(status.name, status.message)


host.run(lambda: [RelayNode(), Probe()])

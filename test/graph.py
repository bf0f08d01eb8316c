"""Starts nodes as users do, and joins their ROS domain as an outsider would."""

import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from unittest import mock

from swarm.ros import runner
from swarm.ros.network import loopback_environment, own_domain

PATIENCE = 600  # s; a first run compiles, perhaps on a busy machine


@contextmanager
def private_domain():
    """Yield the environment of a domain that no other flight uses."""
    with mock.patch.dict(os.environ, ROS_DOMAIN_ID=""), own_domain() as domain:
        yield {"ROS_DOMAIN_ID": str(domain), "ROS_PYTHON_CHECK_FIELDS": "1"}


def swarm_process(*arguments, domain="", **options):
    """The `swarm` command. Without a `domain`, it is free to choose its own."""
    variables = os.environ | {"ROS_DOMAIN_ID": str(domain), "ROS_PYTHON_CHECK_FIELDS": "1"}
    command = [sys.executable, "-m", "swarm", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    return subprocess.Popen(command, env=variables, preexec_fn=heed, **pipes, **options)


class Outsider:
    """A plain rclpy node. `heard[topic]` lists the messages of each topic that it listens to."""

    def __init__(self, node, executor, children):
        self.node, self.heard, self.children = node, defaultdict(list), children
        self._executor = executor

    def listen(self, kind, topic, qos=1000):
        self.node.create_subscription(kind, topic, self.heard[topic].append, qos)

    def until(self, condition, meanwhile=lambda: None):
        """Spin, calling `meanwhile` at about 20 Hz, until `condition` holds."""
        deadline, due = time.monotonic() + PATIENCE, 0
        while not condition():
            assert time.monotonic() < deadline
            assert all(child.poll() is None for child in self.children)
            if time.monotonic() > due:
                due = time.monotonic() + 0.05
                meanwhile()
            self._executor.spin_once(timeout_sec=0.02)


@contextmanager
def hosting(**parameters):
    """Yield a function that spins nodes made in this process, which get these parameters."""
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    from swarm.ros.plan import Process

    def spin(condition, meanwhile=lambda: None):
        Outsider(None, executor, []).until(condition, meanwhile)

    def add(node):
        executor.add_node(node)
        nodes.append(node)
        return node

    with private_domain() as domain, mock.patch.dict(os.environ, loopback_environment() | domain):
        arguments = Process("", parameters).command_line()
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
        executor, nodes = SingleThreadedExecutor(), []
        try:
            yield SimpleNamespace(add=add, until=spin, executor=executor)
        finally:
            executor.shutdown()
            for node in nodes:
                node.destroy_node()
            rclpy.shutdown()


@contextmanager
def among(processes, folder):
    """Start `processes`, and yield an `Outsider` in their domain."""
    import rclpy
    from rclpy.executors import SingleThreadedExecutor

    with (
        private_domain() as environment,
        mock.patch.dict(os.environ, loopback_environment()),
        runner.running(processes, folder, environment) as children,
    ):
        context = rclpy.Context()
        context.init(domain_id=int(environment["ROS_DOMAIN_ID"]))
        node, executor = (
            rclpy.create_node("outsider", context=context),
            SingleThreadedExecutor(context=context),
        )
        executor.add_node(node)
        try:
            yield Outsider(node, executor, children)
        finally:
            node.destroy_node()
            context.shutdown()

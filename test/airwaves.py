"""Hosts in network namespaces, joined by a switch that loses, delays and partitions their frames.

The switch runs in this process on TAP devices, so it needs root but no netem in the kernel.
"""

import fcntl
import heapq
import itertools
import os
import random
import select
import shutil
import struct
import subprocess
import threading
import time
import uuid
from collections import Counter
from pathlib import Path

import pytest

TUNSETIFF, TAP_WITHOUT_HEADER = 0x400454CA, 0x1002


def _possible():
    tools = shutil.which("ip") and shutil.which("unshare") and Path("/dev/net/tun").exists()
    return tools and not subprocess.run(["unshare", "-nm", "true"], capture_output=True).returncode


needed = pytest.mark.skipif(not _possible(), reason="network namespaces need root and iproute2")


def _ip(*words, script=None):
    subprocess.run(["ip", *words], input=script, text=True, check=True)


class Airwaves:
    """One namespace for each name. `loss` (for each receiver) and `delay` (s) may change in use.

    `sent` counts each host's bytes, Ethernet headers included, and `tap` may be set to a function
    that is given the name and the frame.
    """

    broadcast = "10.77.0.255"

    def __init__(self, names, loss=0.0, delay=0.0, seed=0):
        self.names, self.loss, self.delay = list(names), loss, delay
        self.sent, self.tap = Counter(), None
        self._id = uuid.uuid4().hex[:6]
        self._random = random.Random(seed)
        self._apart = frozenset()
        self._files, self._spaces = {}, []
        self._running = True
        self._thread = threading.Thread(target=self._switch, daemon=True)

    def address(self, name):
        return f"10.77.0.{self.names.index(name) + 1}"

    def command(self, name, argv):
        """The command line that runs `argv` on a host."""
        return ["ip", "netns", "exec", self._space(name), *map(str, argv)]

    def split(self, names):
        """Cut these hosts off from the rest. They still hear one another."""
        self._apart = frozenset(names)

    def heal(self):
        self.split(())

    def __enter__(self):
        try:
            for name in self.names:
                self._add(name)
        except BaseException:
            self._remove()
            raise
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._running = False
        self._thread.join()
        self._remove()

    def _space(self, name):
        return f"air{self._id}{self.names.index(name)}"

    def _mac(self, name):
        return bytes([2, 0, 0, 0, 0, self.names.index(name) + 1])

    def _add(self, name):
        space = self._space(name)
        _ip("netns", "add", space)
        self._spaces.append(space)
        file = self._files[name] = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
        fcntl.ioctl(file, TUNSETIFF, struct.pack("16sH22x", space.encode(), TAP_WITHOUT_HEADER))
        _ip("link", "set", space, "netns", space)
        script = f"""link set lo up
            link set {space} name radio0 address {self._mac(name).hex(":")} addrgenmode none
            address add {self.address(name)}/24 broadcast {self.broadcast} dev radio0
            link set radio0 up
            route add default dev radio0
        """
        _ip("-n", space, "-batch", "-", script=script.strip() + "\n")

    def _remove(self):
        for file in self._files.values():
            os.close(file)
        for space in self._spaces:
            _ip("netns", "delete", space)

    def _switch(self):
        senders = {file: name for name, file in self._files.items()}
        flying, order = [], itertools.count()
        while self._running:
            wait = max(flying[0][0] - time.monotonic(), 0) if flying else 0.05
            for file in select.select(list(senders), [], [], wait)[0]:
                name, frame = senders[file], os.read(file, 2048)
                self.sent[name] += len(frame)
                if self.tap:
                    self.tap(name, frame)
                heapq.heappush(flying, (time.monotonic() + self.delay, next(order), name, frame))
            while flying and flying[0][0] <= time.monotonic():
                self._deliver(*heapq.heappop(flying)[2:])

    def _deliver(self, sender, frame):
        for name, file in self._files.items():
            addressed = frame[0] & 1 or frame[:6] == self._mac(name)
            together = (name in self._apart) == (sender in self._apart)
            if name != sender and addressed and together and self._random.random() >= self.loss:
                os.write(file, frame)

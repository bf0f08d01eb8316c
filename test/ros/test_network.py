"""Where DDS sends and listens, in a network namespace that has an interface besides loopback."""

import json
import os
import shutil
import subprocess
import sys
from xml.etree.ElementTree import canonicalize

import pytest

from swarm.common import shipped
from swarm.common.errors import InputError
from swarm.ros.network import loopback_environment

ISOLATED = """
sysctl -qw net.ipv6.conf.default.disable_ipv6=1
ip link set lo up
ip link add out0 type veth peer name out1
ip address add 192.0.2.1/24 dev out0
ip link set out0 up; ip link set out1 up; ip route add default dev out0
"$@" >&2
ip -json -statistics link show out0
"""
NODE = """
import subprocess
from swarm.ros import host
from swarm.ros.node import SwarmNode

def look():
    subprocess.run("ss --no-header --all --udp --tcp --numeric > sockets", shell=True)
    nodes[0].done = True

nodes = []
host.run(lambda: nodes.append(SwarmNode("n")) or nodes[0].every(0.3, look) and nodes)
"""
CONSOLE = """
from swarm.ros.console import open_console

with open_console():
    open("sockets", "w").close()
"""
OTHER_PROFILES = """
import pathlib, swarm.common.shipped
swarm.common.shipped.share = pathlib.Path.cwd
"""
BESIDE_A_RADIO = """
import socket
from swarm.ros import host
from swarm.ros.node import SwarmNode

def node_after_a_socket(port):
    sockets.append(socket.socket(type=socket.SOCK_DGRAM))
    sockets[-1].bind(("0.0.0.0", port))
    node = SwarmNode(f"n{port}")
    node.done = True
    return node

sockets = []
host.run(lambda: [node_after_a_socket(5000), node_after_a_socket(5001)])
"""
OPEN_PROFILE = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
<participant profile_name="open" is_default_profile="true"><rtps/></participant></profiles>"""


def isolated(command, folder, **variables):
    if not shutil.which("ss") or subprocess.run(["unshare", "--net", "true"]).returncode:
        pytest.skip("needs iproute2, and the right to make a network namespace")
    command = ["unshare", "--net", "sh", "-ec", ISOLATED, "sh", *command]
    environment = os.environ | variables
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def packets_sent(command, folder, **variables):
    done = isolated(command, folder, **variables)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)[0]["stats64"]["tx"]["packets"]


@pytest.mark.parametrize("setting", ["", "system"])
def test_fast_dds_stays_on_loopback_whatever_else_is_configured(tmp_path, setting):
    pytest.importorskip("rclpy")
    (tmp_path / "DEFAULT_FASTRTPS_PROFILES.xml").write_text(OPEN_PROFILE)
    others = {"ROS_STATIC_PEERS": "192.0.2.2", "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}
    others |= {"RMW_IMPLEMENTATION": "rmw_fastrtps_cpp", "SWARM_DDS": setting}
    others |= {"ROS_LOG_DIR": "/dev/null/log"}  # nor does a node need a disk
    sent = packets_sent([sys.executable, "-c", NODE], tmp_path, **others)
    bound = {line.split()[4].rpartition(":")[0] for line in (tmp_path / "sockets").open()}
    assert (sent == 0 and bound == {"127.0.0.1"}) == (setting != "system"), (sent, bound)


@pytest.mark.parametrize("program", [NODE, CONSOLE], ids=["node", "console"])
def test_a_process_stops_with_the_remedy_if_dds_rejects_its_profile(tmp_path, program):
    pytest.importorskip("rclpy")
    (profiles := tmp_path / "config" / "dds").mkdir(parents=True)
    for name in ("loopback.xml", "loopback-fastdds3.xml"):
        text = (shipped.share() / "config" / "dds" / name).read_text()
        (profiles / name).write_text(text.replace("<times>", "<times><unknown/>"))
    done = isolated([sys.executable, "-c", OTHER_PROFILES + program], tmp_path, SWARM_DDS="")
    assert done.returncode and not (tmp_path / "sockets").exists()
    assert "DDS listens on 0.0.0.0:" in done.stderr and "SWARM_DDS=system" in done.stderr


def test_sockets_that_are_not_those_of_dds_stop_no_node(tmp_path):
    pytest.importorskip("rclpy")
    done = isolated([sys.executable, "-c", BESIDE_A_RADIO], tmp_path, SWARM_DDS="")
    assert done.returncode == 0, done.stderr


def test_the_profiles_of_fast_dds_2_and_3_differ_only_in_spelling():
    folder = shipped.share() / "config" / "dds"
    old, new = (canonicalize(from_file=path) for path in sorted(folder.glob("loopback*"))[::-1])
    assert old != new == old.replace("heartbeatPeriod", "heartbeat_period")


@pytest.mark.skipif(not shutil.which("ddsperf"), reason="needs Cyclone DDS's tools")
def test_cyclone_dds_finds_its_peers_and_sends_nothing_out(tmp_path):
    pair = "ddsperf -D 60 pong & ddsperf -D 1 -Qminmatch:1 -Qinitwait:50 -Qmaxwait:50 ping 10Hz"
    command = ["sh", "-c", f"{pair}; status=$?; kill $!; wait; exit $status"]
    assert packets_sent(command, tmp_path, **loopback_environment()) == 0


@pytest.mark.parametrize("middleware", ["rmw_cyclonedds_cpp", "rmw_connextdds"])
def test_a_middleware_that_cannot_be_confined_is_refused(monkeypatch, middleware):
    monkeypatch.setenv("RMW_IMPLEMENTATION", middleware)
    with pytest.raises(InputError, match="SWARM_DDS=system"):
        loopback_environment()
    monkeypatch.setenv("SWARM_DDS", "system")
    assert loopback_environment() == {}

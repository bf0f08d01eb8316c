"""Where DDS sends and listens, in a network namespace that has an interface besides loopback."""

import json
import os
import shutil
import subprocess
import sys

import pytest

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
OPEN_PROFILE = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
<participant profile_name="open" is_default_profile="true"><rtps/></participant></profiles>"""


def packets_sent(command, folder, **variables):
    if not shutil.which("ss") or subprocess.run(["unshare", "--net", "true"]).returncode:
        pytest.skip("needs iproute2, and the right to make a network namespace")
    isolated = ["unshare", "--net", "sh", "-ec", ISOLATED, "sh", *command]
    done = subprocess.run(isolated, cwd=folder, env=os.environ | variables, capture_output=True)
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


@pytest.mark.skipif(not shutil.which("ddsperf"), reason="needs Cyclone DDS's tools")
def test_cyclone_dds_finds_its_peers_and_sends_nothing_out(tmp_path):
    pair = "ddsperf -D 60 pong & ddsperf -D 1 -Qminmatch:1 -Qinitwait:50 -Qmaxwait:50 ping 10Hz"
    command = ["sh", "-c", f"{pair}; status=$?; kill $!; wait; exit $status"]
    assert packets_sent(command, tmp_path, **loopback_environment()) == 0


def test_a_middleware_that_cannot_be_confined_is_refused(monkeypatch):
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_connextdds")
    with pytest.raises(InputError, match="SWARM_DDS=system"):
        loopback_environment()
    monkeypatch.setenv("SWARM_DDS", "system")
    assert loopback_environment() == {}

"""The fleet file's radio and sensor sections, and the pre-flight survey."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from swarm.common.errors import InputError
from swarm.radio import survey
from swarm.radio.key import write_key
from swarm.world.fleet import load_fleet

FLEET = """origin: {latitude: 47, longitude: 8}
bounds: {x: [-60, 60], y: [-60, 60]}
radio: {%s}
drones: [{name: a, autopilot: px4, sensor: {topic: scan, %s}}]
"""
RADIO, SENSOR = "addresses: 10.0.0.255, key_file: fleet.key", "kind: scan, range: 20"


def fleet(folder, radio=RADIO, sensor=SENSOR):
    (path := folder / "fleet.yaml").write_text(FLEET % (radio, sensor))
    return load_fleet(path)


def test_the_key_lies_beside_the_fleet_file(tmp_path):
    assert fleet(tmp_path).radio.key_file == tmp_path.resolve() / "fleet.key"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"radio": "addresses: 10.0.0.255"}, ":3: radio.key_file: field required"),
        ({"radio": "addresses: 224.0.0.1, key_file: k"}, ":3: .*broadcast address"),
        ({"radio": "addresses: 10.0.0.0/24, key_file: k"}, ":3: .*broadcast address"),
        ({"radio": "addresses: drone.local, key_file: k"}, ":3: .*broadcast address"),
        ({"sensor": "kind: cloud, range: 20"}, ":4: .*field_of_view"),
        ({"sensor": "kind: scan, range: 2"}, ":4: .*at least 5 m"),
    ],
)
def test_a_mistake_is_named(tmp_path, given, cause):
    with pytest.raises(InputError, match=cause):
        fleet(tmp_path, **given)


def test_a_survey_finds_a_station_over_loopback(tmp_path):
    write_key(tmp_path / "fleet.key")
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    radio = fleet(tmp_path, f"addresses: 127.255.255.255, port: {port}, key_file: fleet.key").radio
    with ThreadPoolExecutor() as pool:
        pool.submit(survey.survey, radio, ["a"], 1.5, "a")
        peers, refused = survey.survey(radio, ["a"], 1.5)
    assert [peer.name for peer in peers] == ["a"]
    assert abs(peers[0].ros_offset) <= peers[0].round_trip / 2 + 0.1
    assert not refused

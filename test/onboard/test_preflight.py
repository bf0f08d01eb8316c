"""Fleet files that are valid, and yet must not fly."""

import pytest
import yaml
from rehearsals import fleet_of
from typer.testing import CliRunner

from swarm.cli.main import app
from swarm.common.errors import InputError
from swarm.common.shipped import share
from swarm.onboard.preflight import require_room
from swarm.radio.key import write_key
from swarm.ros import deployment

RADIO = {"addresses": "10.0.0.255", "key_file": "fleet.key"}
UDP = ["udpin:127.0.0.1:14541", "udpin:127.0.0.1:14542"]


def fleet_file(folder, connections, outdoors=True, **fields):
    drones = [
        {"name": name, "autopilot": "px4", "connection": connection}
        | ({} if outdoors else {"pose": f"/mocap/{name}"})
        for name, connection in zip("ab", connections, strict=False)
    ]
    fields |= {"origin": {"latitude": 47, "longitude": 8}} if outdoors else {}
    fields |= {"bounds": {"x": [-50, 50], "y": [-50, 50]}, "drones": drones}
    (file := folder / "fleet.yaml").write_text(yaml.safe_dump(fields))
    return str(file)


def check(file):
    return CliRunner().invoke(app, ["check", file], catch_exceptions=False).stdout


@pytest.mark.parametrize(
    ("connections", "outdoors"),
    [
        (["/dev/serial0"] * 2, True),
        (["/dev/serial0", "/dev/ttyTHS1"], True),
        (UDP[:1] * 2, True),
        (["/dev/serial0"] * 2, False),
    ],
)
def test_drones_on_several_computers_need_a_radio(tmp_path, connections, outdoors):
    file = fleet_file(tmp_path, connections, outdoors)
    for use in (check, deployment.ground, lambda file: deployment.onboard(file, "all")):
        with pytest.raises(InputError, match=r"cannot hear one another.*add radio"):
            use(file)
    with pytest.raises(InputError, match="can be rehearsed as it is"):
        check(file)


@pytest.mark.parametrize(
    ("connections", "outdoors"),
    [(["/dev/serial0"], True), (UDP, True), (["/dev/ttyUSB0", "/dev/ttyUSB1"], False)],
)
def test_one_computer_needs_none(tmp_path, connections, outdoors):
    file = fleet_file(tmp_path, connections, outdoors)
    assert "a valid fleet" in check(file)
    assert len(deployment.onboard(file, "all")) == 3 * len(connections)


def test_one_of_several_does_not_start_by_itself_without_a_radio(tmp_path):
    with pytest.raises(InputError, match="drone:=all"):
        deployment.onboard(fleet_file(tmp_path, UDP), "a")


def test_a_radio_needs_its_key(tmp_path):
    file = fleet_file(tmp_path, ["/dev/serial0"] * 2, radio=RADIO)
    with pytest.raises(InputError, match=r"fleet\.key: no such file"):
        check(file)
    write_key(tmp_path / "fleet.key")
    assert "a valid fleet" in check(file)


def test_an_autopilot_link_is_not_opened_to_the_radios_network(tmp_path):
    write_key(tmp_path / "fleet.key")
    with pytest.raises(InputError, match="b takes unsigned MAVLink"):
        check(fleet_file(tmp_path, [UDP[0], "udpin:0.0.0.0:14550"], radio=RADIO))


def test_pads_need_room(tmp_path):
    text = (share() / "config/fleets/field.yaml").read_text()
    (file := tmp_path / "close.yaml").write_text(text.replace("pad: [0, -8]", "pad: [-6, -8]"))
    for command in ("check", "rehearse"):
        error = CliRunner().invoke(app, [command, str(file)]).exception
        assert "drones[1].pad: 2 m from a's; they need more than 5 m" in str(error)


def test_a_pad_needs_room_inside_the_fence():
    require_room(fleet_of(pads=[(0, -57)]), "f.yaml")
    with pytest.raises(InputError, match=r"drones\[0\].pad: not inside the fence by 2.6 m"):
        require_room(fleet_of(pads=[(0, -58)]), "f.yaml")


def test_a_baud_rate_is_no_part_of_a_device(tmp_path):
    with pytest.raises(InputError, match="baud: 921600"):
        check(fleet_file(tmp_path, ["/dev/ttyAMA0:921600"]))
    assert "valid" in check(fleet_file(tmp_path, ["/dev/serial/by-path/usb-0:1.2:1.0"]))


def test_the_shipped_example_passes_the_check_but_does_not_fly_as_it_is():
    assert "a valid fleet" in check("field")
    with pytest.raises(InputError, match="no radio"):
        deployment.onboard("field", "a")

"""`swarm doctor` against an emulated autopilot on a real port, and bad orders."""

import json
import os
import pty
import socket
import threading
import time
import tty
from contextlib import contextmanager, suppress

import pytest
from typer.testing import CliRunner

from swarm.cli import aircraft
from swarm.cli.main import app
from swarm.common.errors import InputError
from swarm.onboard import doctor
from swarm.vehicles.emulator.autopilot import Emulator
from swarm.vehicles.mavlink.port import UdpPort
from swarm.world.fleet import load_fleet

FLEET = """
origin: {latitude: 47, longitude: 8}
bounds: {x: [-50, 50], y: [-50, 50]}
recording: {folder: flights}
drones: [{name: a, autopilot: %s, connection: "%s", pad: [0, 0]}]
"""


class Terminal:
    """The autopilot's end of a serial line."""

    def __init__(self):
        self._near, far = pty.openpty()
        tty.setraw(far)
        os.set_blocking(self._near, False)
        self.connection = os.ttyname(far)

    def read(self):
        with suppress(BlockingIOError):
            return os.read(self._near, 4096)
        return b""

    def write(self, data):
        with suppress(BlockingIOError):
            os.write(self._near, data)


def udp(listen):
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        number = probe.getsockname()[1]
    port = UdpPort("127.0.0.1", number, listen)
    port.connection = f"udp{'out' if listen else 'in'}:127.0.0.1:{number}"
    return port


@contextmanager
def autopilot(folder, firmware, port):
    (file := folder / "fleet.yaml").write_text(FLEET % (firmware, port.connection))
    emulator, over = Emulator(load_fleet(file), "a", port, time.monotonic()), threading.Event()

    def fly():
        while not over.wait(0.02):
            emulator.step(time.monotonic())

    (thread := threading.Thread(target=fly)).start()
    try:
        yield file, emulator
    finally:
        over.set()
        thread.join()


@pytest.fixture
def examine(monkeypatch):
    monkeypatch.setattr(aircraft, "find_spec", lambda _: None)  # as if no node were running
    monkeypatch.setattr(doctor, "TICK_SHARE", 100)

    def run(file):
        result = CliRunner().invoke(app, ["doctor", "--fleet", str(file), "--json"])
        checks = json.loads(result.stdout)["checks"]
        return result.exit_code, {c["check"]: c for c in checks if c["level"] == "failed"}

    return run


def test_doctor_passes_a_sound_px4_on_a_serial_line(tmp_path, examine):
    with autopilot(tmp_path, "px4", Terminal()) as (file, emulator):
        assert examine(file) == (0, {})
    assert (emulator.armed, emulator.mode) == (False, "manual")


@pytest.mark.parametrize("listen", [True, False])
def test_doctor_names_each_fault_with_its_remedy(tmp_path, examine, listen):
    with autopilot(tmp_path, "ardupilot", udp(listen)) as (file, emulator):
        emulator.parameters["GUID_TIMEOUT"] = 3.0
        emulator.conditions.accuracy, emulator.conditions.error = 8.0, (0, 0, -6)
        status, failed = examine(file)
    assert (status, set(failed)) == (1, {"failsafe parameters", "position fix", "altitude"})
    assert "GUID_TIMEOUT is 3, and must be 0.5" in failed["failsafe parameters"]["message"]
    assert all(check["remedy"] for check in failed.values())


def test_doctor_says_why_a_device_does_not_open(tmp_path, examine, monkeypatch):
    monkeypatch.setattr(doctor, "LISTEN", 0.1)
    (file := tmp_path / "fleet.yaml").write_text(FLEET % ("px4", "/dev/no-such-autopilot"))
    status, failed = examine(file)
    assert (status, list(failed)) == (1, ["autopilot link"])
    assert "No such file" in failed["autopilot link"]["message"]


def test_doctor_reports_a_missing_key_and_a_bad_folder_with_the_rest(
    tmp_path, examine, monkeypatch
):
    monkeypatch.setattr(doctor, "LISTEN", 0.1)
    radio = "radio: {addresses: 127.255.255.255, key_file: fleet.key}"
    (file := tmp_path / "fleet.yaml").write_text(FLEET % ("px4", "/dev/no-such-autopilot") + radio)
    (tmp_path / "flights").touch()
    status, failed = examine(file)
    assert (status, set(failed)) == (1, {"fleet key", "recording", "autopilot link"})
    assert all(check["remedy"] for check in failed.values())


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("takeoff", "name the drones, or say all"),
        ("dance all", "not an order"),
        ("takeoff z", "no drone 'z'"),
        ("goto a", "need --to"),
        ("land a --to 1 2", "no other order takes them"),
        ("land a --height 5", "needs a goal"),
        ("goto z --to 1 -2 -3", "no drone 'z'"),
        ("goto a --to 1 2 3e9", "goal"),
        ("goto all --to 1 2", "goto takes one drone"),
        ("goto a --to nan 2", "finite"),
        ("goto a --latlon 147 8", "not a latitude"),
        ("goto a --latlon 8.5456 47.3978", "look swapped"),
        ("goto a --latlon -47.3978 8.5456", "far outside the fence; the fleet's origin is 47.39"),
        ("excuse all", "only the drones that are not flying"),
    ],
)
def test_a_senseless_order_is_never_sent(words, cause):
    result = CliRunner().invoke(app, ["order", *words.split(), "--fleet", "field"])
    assert isinstance(result.exception, InputError)
    assert cause in str(result.exception)


def test_check_knows_a_fleet_file_by_its_autopilots():
    assert "a valid fleet: 3 drones" in CliRunner().invoke(app, ["check", "lab"]).stdout

"""A payload's command is carried out once, whatever is lost, or else its failure is named."""

import pytest
from plans import GRIPPER, SERVO, SHOOT, TRIGGER, degrees
from vehicles.bench import Bench, both

from swarm.messages import protocol
from swarm.messages.protocol import PayloadCommand, Request, VehicleRequest, VehicleStatus
from swarm.vehicles.backends import connect
from swarm.vehicles.bridge import Bridge

PICTURE = (SHOOT, 0, 0, 0, 0, 1)


class Asker(Bench):
    """Asks as a pilot does: again on each tick, until the bridge states an outcome."""

    def __init__(self, firmware):
        super().__init__(firmware)
        self.payloads, self.said = self.emulator.payloads, VehicleStatus()
        self.start_bridge()

    def start_bridge(self):
        self.vehicle = connect(self.fleet, "a", self.port)
        self.bridge = Bridge(
            self.fleet, "a", self.vehicle, self._hear, lambda: self.time, self.stamp
        )
        self.run(2)
        self.bridge.tick()

    def command(self, name, command, *params):
        params = (*params, *[0] * (7 - len(params)))
        return PayloadCommand(id=name, command=command, params=params, session=self.said.session)

    def ask(self, command, ticks=100):
        request = VehicleRequest(request=Request.NONE, payload=command)
        for _ in range(ticks):
            self.bridge.subscriptions["/a/request"](protocol.encode(self.stamp(), request))
            self.run(0.1)
            self.bridge.tick()
            if self.said.payload and self.said.payload.id == command.id:
                return self.said.payload.failure
        return None

    def _hear(self, topic, raw):
        if topic == "/a/autopilot":
            self.said = protocol.decode(raw, VehicleStatus)


@both
@pytest.mark.parametrize("lost", [0, 1, 3])
@pytest.mark.parametrize("words", [PICTURE, (TRIGGER, 10, 0, 1)])
def test_one_picture_is_taken_however_many_answers_are_lost(firmware, lost, words):
    bench = Asker(firmware)
    bench.payloads.lost_acks = lost
    assert bench.ask(bench.command("1", *words)) == ""
    assert len(bench.payloads.pictures) == 1


@both
def test_a_pilot_that_asks_again_is_told_the_outcome_and_nothing_is_sent(firmware):
    bench = Asker(firmware)
    first, second = bench.command("1", *PICTURE), bench.command("2", GRIPPER, 1, 0)
    assert [bench.ask(each) for each in (first, second, first, second)] == [""] * 4
    assert [each.command for each in bench.payloads.log] == [SHOOT, GRIPPER]


@both
def test_a_new_bridge_does_not_repeat_a_picture_that_may_have_been_taken(firmware):
    bench = Asker(firmware)
    command = bench.command("1", *PICTURE)
    assert bench.ask(command, ticks=1) is None
    bench.start_bridge()
    assert "no answer" in bench.ask(command)
    assert len(bench.payloads.pictures) == 1


@both
def test_a_refusal_a_silence_and_a_command_for_the_flight_are_failures(firmware):
    bench = Asker(firmware)
    bench.payloads.missing = {GRIPPER}
    assert bench.ask(bench.command("1", GRIPPER, 1, 0)) == "it was refused: UNSUPPORTED"
    bench.payloads.lost_acks = 99
    assert "no answer" in bench.ask(bench.command("2", TRIGGER, 0))
    assert "no command for a payload" in bench.ask(bench.command("3", 400, 1))
    assert not bench.emulator.armed


@both
def test_the_camera_the_gimbal_and_a_region_of_interest_are_each_addressed_rightly(firmware):
    bench, place = Asker(firmware), degrees(30, 40)
    words = [
        (530, 0, 2),
        (2500,),
        (1001, -2, -2, -1, -1),
        (1000, -90),
        (195, 0, 0, 0, 0, *place, 3),
    ]
    words += [(187, 0.5) if firmware == "px4" else (SERVO, 9, 1900)]
    assert [bench.ask(bench.command(str(n), *each)) for n, each in enumerate(words)] == [""] * 6
    assert bench.payloads.log[4].params[4:] == pytest.approx((*place, 3), abs=1e-7)

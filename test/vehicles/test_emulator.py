"""The emulator's battery, noise and failsafes, as the bridge and the true state show them."""

import math

import pytest
from vehicles.bench import Bench, both

from swarm.messages.faults import Fault
from swarm.messages.protocol import FlightMode


@both
def test_the_battery_drains_in_flight_only(firmware):
    bench = Bench(firmware)
    bench.run(5)
    assert bench.status.battery == 95
    bench.take_off()
    bench.conditions.battery, bench.conditions.endurance = 80, 100
    bench.run(20)
    assert bench.status.battery == pytest.approx(60, abs=1)


@pytest.mark.parametrize(("firmware", "wait"), [("px4", 5), ("ardupilot", 10)])
def test_the_firmware_lands_on_a_low_battery_by_itself(firmware, wait):
    bench = Bench(firmware).take_off()
    bench.conditions.battery, bench.bridge, start = 6, None, bench.time
    assert bench.run(15, lambda: bench.emulator.mode == "land")
    assert bench.time - start == pytest.approx(wait, abs=0.2)
    assert bench.run(30, lambda: not bench.emulator.armed)
    assert bench.airframe.landed and not bench.emulator.fell


@both
def test_an_empty_battery_drops_the_aircraft(firmware):
    bench = Bench(firmware).take_off()
    bench.conditions.battery, start, height = 0, bench.time, bench.airframe.pose()[2]
    assert bench.run(5, lambda: bench.airframe.landed)
    assert bench.time - start == pytest.approx(math.sqrt(2 * height / 9.81), abs=0.15)
    assert bench.emulator.fell


def test_an_empty_battery_on_the_ground_is_no_fall():
    bench = Bench("px4")
    bench.conditions.battery = 0
    bench.run(2)
    assert bench.vehicle.prearm(bench.time)
    assert not bench.emulator.fell


@both
def test_noise_follows_the_accuracy_and_stays_within_the_one_reported(firmware):
    bench, shares = Bench(firmware, seed=1), []

    def measure():
        error = math.dist(bench.vehicle.estimate.position[:2], bench.airframe.pose()[:2])
        assert error <= bench.status.accuracy + 0.01  # MAVLink's positions are rounded
        assert Fault.POSITION_JUMP not in bench.status.faults
        shares.append(error / bench.conditions.accuracy)

    bench.run(2)
    for accuracy in (0.6, 4.0, 0.6):
        bench.conditions.accuracy = accuracy
        shares.clear()
        bench.run(40, measure)
        assert max(shares) > 0.4
        assert bench.status.accuracy == pytest.approx(accuracy)


def test_noise_depends_on_the_seed_alone():
    def position(seed):
        bench = Bench("px4", seed=seed)
        bench.run(5)
        return bench.vehicle.estimate.position

    assert position(0) == position(0) != position(1)


def test_px4_lands_when_its_position_is_too_uncertain():
    bench = Bench("px4").take_off()
    bench.conditions.accuracy = 20
    assert not bench.run(8, lambda: bench.status.mode is FlightMode.LANDING)
    bench.conditions.accuracy = 30
    assert bench.run(8, lambda: bench.status.mode is FlightMode.LANDING)

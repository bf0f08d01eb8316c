"""Six aircraft from take-off to landing, each in its own network namespace."""

import itertools
import math
import time

import airwaves
import numpy as np
import pytest
from fieldwork import FAKETIME, Field, write_fleet

pytest.importorskip("rclpy")
pytestmark = [pytest.mark.field, airwaves.needed]

NAMES = "abcdef"
TOUCHING = 1.0  # m between centers


def ring(side):
    turns = {name: index * math.tau / 6 for index, name in enumerate("fedabc")}
    return {n: (side * 28 * math.cos(t), 20 + side * 28 * math.sin(t)) for n, t in turns.items()}


def take_off_and_spread(field):
    field.ready()
    field.order("takeoff", "all")
    field.reach("holding", 60)
    field.send(ring(1))
    field.reach("holding", 90)


def reach_the_triangle(field):
    field.reach("holding", 150)
    slots = field.places()[-1, :, :2]
    assert slots.mean(axis=0) == pytest.approx([0, 65], abs=1.0)
    sides = sorted(itertools.starmap(math.dist, itertools.combinations(slots, 2)))
    assert sides[:9] == pytest.approx([25 / 3] * 9, abs=1.0)  # rows of 1, 2 and 3


def return_and_land(field):
    field.order("return", "all")
    field.reach("on the ground", 150)
    pads = [(*drone.pad, 0) for drone in field.fleet.drones]
    assert field.places()[-1] == pytest.approx(np.array(pads), abs=1.0)
    print(f"least horizontal gap: {field.least_gap():.2f} m")
    assert field.least_gap() > 3 * TOUCHING


def test_six_drones_converge_fly_a_formation_and_land(tmp_path):
    with Field(write_fleet(tmp_path, NAMES)) as field:
        field.ready()
        doctor = field.swarm("doctor", "--drone", "a", host="a")
        assert doctor.returncode == 0, doctor.stdout
        assert not any(emulator.armed for emulator in field.emulators.values())
        take_off_and_spread(field)

        began = time.monotonic()
        field.send(ring(-1))
        field.reach("holding", 90)
        places = field.places(began)
        assert places[-1, :, :2] == pytest.approx(np.array([ring(-1)[n] for n in NAMES]), abs=1.0)
        pairs = list(itertools.combinations(range(6), 2))
        sights = [places[:, j] - places[:, i] for i, j in pairs]
        turns = [np.diff(np.unwrap(np.arctan2(s[:, 1], s[:, 0]))).sum() for s in sights]
        lawful = sum(turn > 0 for turn in turns)
        print(f"crossed in {time.monotonic() - began:.0f} s; {lawful} of 15 pairs passed lawfully")
        assert lawful == len(pairs)

        field.order("formation", "all", "--to", "0", "65")
        field.reach("in formation", 5)
        reach_the_triangle(field)
        return_and_land(field)


@pytest.mark.skipif(not FAKETIME, reason="a clock offset needs libfaketime")
def test_faults_are_named_and_nothing_collides(tmp_path):
    named = {}
    with Field(write_fleet(tmp_path, NAMES), offsets={"c": 10}) as field:
        field.air.loss, field.air.delay = 0.2, 0.05
        take_off_and_spread(field)
        first = next(at for at, name, *_ in field.diagnostics if name.startswith("c/"))
        named["clock offset"] = field.heard("ground/relay: clock", first - 1, "c +10 s") - 1
        sides = itertools.cycle([-1, 1])

        def converge():
            field.send(ring(next(sides)))
            time.sleep(4.5)
            assert np.linalg.norm(np.diff(field.places()[[-40, -1]], axis=0), axis=2).max() > 2

        converge()
        field.air.split({"a", "e"})
        named["partition"] = field.heard("b/pilot: lost peer", time.monotonic())
        time.sleep(10)
        field.air.heal()
        field.reach("holding", 120)

        converge()
        named["killed pilot"] = field.heard("b/bridge: stale pilot", field.kill("b", "captain"))
        time.sleep(8)
        field.start("b", "captain")
        field.reach("holding", 120)

        converge()
        named["killed bridge"] = field.heard("a/pilot: lost bridge", field.kill("a", "bridge"))
        time.sleep(8)
        field.start("a", "bridge")
        field.reach("holding", 120)

        converge()
        lost = "ground/dispatcher: lost monitor"
        named["killed monitor"] = field.heard(lost, field.kill("ground", "watch"))
        field.reach("holding", 120)

        field.order("formation", "all", "--to", "0", "65")
        field.reach("in formation", 5)
        time.sleep(12)
        field.air.split({"d"})
        named["partition in formation"] = field.heard("b/pilot: lost peer", time.monotonic())
        time.sleep(4)
        field.air.heal()
        reach_the_triangle(field)
        return_and_land(field)
    print({fault: f"{seconds:.2f} s" for fault, seconds in named.items()})
    assert max(named.values()) <= 1.0

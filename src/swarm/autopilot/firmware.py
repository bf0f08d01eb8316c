"""Where PX4 and ArduPilot differ: mode numbers, and the parameters that a fleet depends on."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from swarm.world.schema import Vehicle


class Rule(NamedTuple):
    """What a parameter must be."""

    holds: Callable[[float], bool]
    wanted: str


@dataclass(frozen=True)
class Firmware:
    """Modes are HEARTBEAT.custom_mode values."""

    autopilot: int
    """MAV_AUTOPILOT"""
    engaged: int
    """The mode that follows our setpoints."""
    land: int
    parked: int
    """The hands-off hover that its failsafes choose."""
    split_modes: bool
    """Whether DO_SET_MODE takes a main mode and a sub-mode."""
    packed_integers: bool
    """Whether an integer parameter travels as its bytes, not as its value."""
    needs_takeoff: bool
    """Whether it ignores velocities on the ground, until it is told to take off."""
    rules: Callable[[Vehicle, float], dict[str, Rule]]
    """The rules for a vehicle whose neighbors expect it to brake within so many seconds."""

    def mode_parameters(self, mode: int) -> tuple[int, int, int]:
        """The parameters of DO_SET_MODE."""
        return (1, mode >> 16 & 0xFF, mode >> 24) if self.split_modes else (1, mode, 0)


def _one_of(wanted: str, *values: int) -> Rule:
    return Rule(lambda value: value in values, wanted)


def _at_least(least: float) -> Rule:
    return Rule(lambda value: value >= least * (1 - 1e-6), f"at least {least:g}")


def _timeout(silence: float) -> Rule:
    return Rule(lambda value: 0.3 <= value <= silence + 1e-6, f"0.5 (0.3 to {silence:g})")


def _px4_rules(vehicle: Vehicle, silence: float) -> dict[str, Rule]:
    return {
        "COM_OF_LOSS_T": _timeout(silence),
        "COM_OBL_RC_ACT": _one_of("5 (Hold) or 4 (Land)", 5, 4),
        "NAV_RCL_ACT": _one_of("1 (Hold) or 3 (Land)", 0, 1, 3),
        "NAV_DLL_ACT": _one_of("0 (off), 1 (Hold) or 3 (Land)", 0, 1, 3, 7),
        "COM_LOW_BAT_ACT": _one_of("2 (Land)", 0, 2),
        "GF_ACTION": _one_of("2 (Hold) or 5 (Land)", 0, 1, 2, 5),
        "MPC_XY_VEL_MAX": _at_least(vehicle.max_speed),
    }


def _ardupilot_rules(vehicle: Vehicle, silence: float) -> dict[str, Rule]:
    battery = _one_of("1 (Land)", 0, 1, 7)
    return {
        "GUID_TIMEOUT": _timeout(silence),
        "FS_THR_ENABLE": _one_of("3 (Land) or 7 (Brake)", 0, 3, 7),
        "FS_GCS_ENABLE": _one_of("0 (off), 5 (Land) or 7 (Brake)", 0, 5, 7),
        "BATT_FS_LOW_ACT": battery,
        "BATT_FS_CRT_ACT": battery,
        "FENCE_ACTION": _one_of("4 (Brake) or 2 (Land)", 0, 2, 4),
        "WPNAV_ACCEL": _at_least(100 * vehicle.max_accel),
        "WP_ACC": _at_least(vehicle.max_accel),
    }


FIRMWARES = {
    "px4": Firmware(
        autopilot=12,
        engaged=6 << 16,
        land=4 << 16 | 6 << 24,
        parked=4 << 16 | 3 << 24,
        split_modes=True,
        packed_integers=True,
        needs_takeoff=False,
        rules=_px4_rules,
    ),
    "ardupilot": Firmware(
        autopilot=3,
        engaged=4,
        land=9,
        parked=17,
        split_modes=False,
        packed_integers=False,
        needs_takeoff=True,
        rules=_ardupilot_rules,
    ),
}


def breaches(rules: Mapping[str, Rule], values: Mapping[str, float]) -> list[str]:
    """What to change. Releases rename parameters, so only the first, the time-out, must exist."""
    found = [
        f"{name} is {values[name]:g}, and must be {rule.wanted}"
        for name, rule in rules.items()
        if name in values and not (math.isfinite(values[name]) and rule.holds(values[name]))
    ]
    timeout = next(iter(rules))
    return found if timeout in values else [f"{timeout} has not been read", *found]

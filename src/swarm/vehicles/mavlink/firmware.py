"""Where PX4 and ArduPilot differ: mode numbers, and the parameters that a fleet depends on."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from swarm.world.braking import longest_timeout
from swarm.world.fleet_sections import FleetSafety
from swarm.world.schema import VehicleLimits

CLIMB_ONSET = 1.0  # s within which ArduCopter must reach its climb, or it falls behind


class Rule(NamedTuple):
    """What a parameter must be."""

    holds: Callable[[float], bool]
    wanted: str
    required: bool = False
    """Whether every release has it. Releases rename parameters, and small boards drop some."""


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
    keeps_path: bool
    """Whether it corrects its position to the path that its velocity setpoints trace."""
    converts_stamps: bool
    """Whether it reads a pose's stamp as Unix time, once MAVROS has answered its TIMESYNC."""
    withholds_position: bool
    """Whether it stops sending a global position, and lands, once that is not valid."""
    counts_from_boot: bool
    """Whether its battery percentage takes the pack to have been full at boot."""
    feedforward: float
    """The share of the acceleration that is fed forward; its own smoothing supplies the rest."""
    rules: Callable[[VehicleLimits, FleetSafety], dict[str, Rule]]

    def mode_parameters(self, mode: int) -> tuple[int, int, int]:
        """The parameters of DO_SET_MODE."""
        return (1, mode >> 16 & 0xFF, mode >> 24) if self.split_modes else (1, mode, 0)


def _one_of(wanted: str, *values: int, required: bool = False) -> Rule:
    return Rule(lambda value: value in values, wanted, required)


def _at_least(least: float) -> Rule:
    return Rule(lambda value: value >= least * (1 - 1e-6), f"at least {least:g}")


def _climb(vehicle: VehicleLimits, per_metre: float = 1) -> Rule:
    rule = _at_least(per_metre * vehicle.climb)
    return rule._replace(wanted=f"{rule.wanted}; or lower climb_speed and max_climb")


def _timeout(silence: float) -> Rule:
    """Longer than the watchdog takes to replace a pilot, and short enough to brake in time."""
    longest = longest_timeout(silence)
    return Rule(lambda value: 0.4 <= value <= longest + 1e-6, "0.5", required=True)


def _px4_rules(vehicle: VehicleLimits, safety: FleetSafety) -> dict[str, Rule]:
    off = Rule(lambda value: value <= 0, "-1 (off), since it returns home")
    no_return = _one_of("0 (off), 1 (Warning), 2 (Error) or 4 (Land)", 0, 1, 2, 4)
    return {
        "COM_OF_LOSS_T": _timeout(safety.silence),
        "COM_OBL_RC_ACT": _one_of("5 (Hold) or 4 (Land)", 5, 4, required=True),
        "NAV_RCL_ACT": _one_of("1 (Hold) or 3 (Land)", 0, 1, 3, 7, required=True),
        "NAV_DLL_ACT": _one_of("0 (off), 1 (Hold) or 3 (Land)", 0, 1, 3),
        "COM_LOW_BAT_ACT": _one_of("2 (Land)", 2),
        "COM_FLTT_LOW_ACT": _one_of("1 (Warning)", 0, 1),
        "GF_ACTION": _one_of("2 (Hold) or 5 (Land)", 0, 1, 2, 5),
        "COM_WIND_MAX_ACT": _one_of("1 (Warning), 2 (Hold) or 5 (Land)", 0, 1, 2, 5),
        "COM_IMB_PROP_ACT": _one_of("0 (Warning) or 2 (Land)", -1, 0, 2),
        "COM_ACT_FAIL_ACT": _one_of("0 (Warning), 1 (Hold) or 2 (Land)", 0, 1, 2, 4),
        "NAV_TRAFF_AVOID": _one_of("1 (Warning), 3 (Land) or 4 (Hold)", 0, 1, 3, 4),
        "COM_TRAFF_AVOID": no_return,
        "COM_ARM_ODID": no_return,
        "COM_GNSSLOSS_ACT": _one_of("0 (Warning) or 2 (Land)", 0, 2),
        # Return is 2 in some versions, and 3 in others.
        "COM_PARACHUTE": _one_of("0 (off) or 1 (Warning)", 0, 1, 4),
        "COM_FLT_TIME_MAX": off,
        "COM_POS_LOW_EPH": off,
        "MAV_FWDEXTSP": _one_of("1, or it ignores setpoints", 1),
        "MPC_XY_VEL_MAX": _at_least(vehicle.max_speed),
        "MPC_Z_VEL_MAX_UP": _climb(vehicle),
        "MPC_Z_VEL_MAX_DN": _climb(vehicle),
        "MPC_ACC_HOR": _at_least(vehicle.max_accel),
    }


def _ardupilot_rules(vehicle: VehicleLimits, safety: FleetSafety) -> dict[str, Rule]:
    battery = _one_of("1 (Land)", 0, 1, 7)
    # When an acceleration is reversed at a limited jerk, the error grows as accel³ / jerk².
    jerk = _at_least(round(math.sqrt(12.5 * vehicle.max_accel**3 / safety.tracking_error)))
    lift = min(vehicle.max_accel, vehicle.climb / CLIMB_ONSET)
    return {
        "GUID_TIMEOUT": _timeout(safety.silence),
        "FS_THR_ENABLE": _one_of("3 (Land) or 7 (Brake)", 0, 3, 7, required=True),
        "FS_GCS_ENABLE": _one_of("0 (off), 5 (Land) or 7 (Brake)", 0, 5, 7),
        "FS_DR_ENABLE": _one_of("1 (Land)", 0, 1),
        # Only the voltage shows that a pack which was not full at boot is running out.
        "BATT_FS_LOW_ACT": _one_of("1 (Land)", 1, 7),
        "BATT_LOW_VOLT": Rule(lambda value: value > 0, "about 3.5 V for each cell"),
        "BATT_FS_CRT_ACT": battery,
        **{f"BATT{n}_FS_{level}_ACT": battery for n in (2, 3) for level in ("LOW", "CRT")},
        "FENCE_ACTION": _one_of("4 (Brake) or 2 (Land)", 0, 2, 4),
        "GUID_OPTIONS": Rule(lambda value: not int(value) & 0x30, "without bits 4 and 5"),
        "WPNAV_ACCEL": _at_least(100 * vehicle.max_accel),
        "WP_ACC": _at_least(vehicle.max_accel),
        "WPNAV_SPEED_UP": _climb(vehicle, 100),
        "WPNAV_SPEED_DN": _climb(vehicle, 100),
        "WP_SPD_UP": _climb(vehicle),
        "WP_SPD_DN": _climb(vehicle),
        "WPNAV_ACCEL_Z": _at_least(100 * lift),
        "WP_ACC_Z": _at_least(lift),
        "PSC_JERK_XY": jerk,
        "PSC_JERK_NE": jerk,
        "PSC_NE_JERK": jerk,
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
        keeps_path=False,
        converts_stamps=True,
        withholds_position=True,
        counts_from_boot=False,
        feedforward=1.0,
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
        keeps_path=True,
        converts_stamps=False,
        withholds_position=False,
        counts_from_boot=True,
        feedforward=0.7,
        rules=_ardupilot_rules,
    ),
}


def unread(rules: Mapping[str, Rule], values: Mapping[str, float]) -> list[str]:
    """The parameters that must exist, and whose values have not come."""
    return [name for name, rule in rules.items() if rule.required and name not in values]


def violations(rules: Mapping[str, Rule], values: Mapping[str, float]) -> list[str]:
    """What to change."""
    return [f"{name} has not been read" for name in unread(rules, values)] + [
        f"{name} is {values[name]:g}, and must be {rule.wanted}"
        for name, rule in rules.items()
        if name in values and not (math.isfinite(values[name]) and rule.holds(values[name]))
    ]

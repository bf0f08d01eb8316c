"""The emulator's four-cell lithium-polymer battery, and each firmware's failsafe for it."""

from collections.abc import Mapping

CELLS = 4
SAG = 0.1  # V that a cell loses in flight


def voltage(charge: float, flying: bool) -> float:
    """The pack's voltage at a charge in percent: flat in the middle, and steep at both ends."""
    share = charge / 100
    cell = 3.68 + 0.25 * share + 0.27 * share**3 - 0.4 * (1 - share) ** 25
    return CELLS * (cell - SAG * flying)


class BatteryFailsafe:
    """PX4 acts on the charge, and holds before it lands. ArduPilot acts on the voltage."""

    def __init__(self, px4: bool, parameters: Mapping[str, float]) -> None:
        self._px4, self._parameters = px4, parameters
        self._duration, self._done = 0.0, False

    def is_low(self, charge: float, flying: bool) -> bool:
        """Whether the battery is below the firmware's threshold."""
        if self._px4:
            return charge < 100 * self._parameters["BAT_CRIT_THR"]
        return voltage(charge, flying) < self._parameters["BATT_LOW_VOLT"]

    def step(self, charge: float, flying: bool, elapsed: float) -> str:
        """The mode that it calls for: `hold`, `land` once, or else an empty string."""
        action = self._parameters["COM_LOW_BAT_ACT" if self._px4 else "BATT_FS_LOW_ACT"]
        if not (flying and action and self.is_low(charge, flying)):
            self._duration, self._done = 0.0, False
            return ""
        self._duration += elapsed
        if self._duration < self._parameters["COM_FAIL_ACT_T" if self._px4 else "BATT_LOW_TIMER"]:
            return "hold" if self._px4 else ""
        done, self._done = self._done, True
        return "" if done else "land"

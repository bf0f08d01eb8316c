"""Turns a file's items into what they mean to a multicopter's firmware, in the shared frame.

The meanings are those of PX4 1.15's navigator and of ArduCopter 4.6's Auto mode.
"""

import cmath
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from pydantic import ValidationError

from swarm.common.documents import first_fault
from swarm.common.errors import InputError
from swarm.world.missions.commands import PAYLOAD_COMMANDS, FileItem, MavCmd, command_name
from swarm.world.missions.plan import (
    MAX_ITEMS,
    Autopilot,
    Delay,
    Face,
    Item,
    Jump,
    Land,
    Pause,
    Payload,
    ReturnHome,
    SetSpeed,
    Takeoff,
    Turn,
    Waypoint,
)
from swarm.world.origin import Origin

SEA_LEVEL, HOME, TERRAIN = (0, 5), (3, 6), (10, 11)  # MAV_FRAME
FAR = 100_000.0  # m from the origin, beyond which a mission is for somewhere else
CHORD = math.radians(10)  # of each of the lines that a circle is flown as
DESCENT = 1.0  # m; a landing's height that is less far below its approach is not the ground's
SELF = -2  # as an id in DO_GIMBAL_MANAGER_CONFIGURE: whoever sends the command

_SLOW = Waypoint | Land | ReturnHome | Delay | Pause
_FIRMWARE_NAMES = {"px4": "PX4", "ardupilot": "ArduCopter"}
_ADVICE = {
    82: "splines are not flown; use plain waypoints",
    94: "it needs a sensor of touchdown; land, release and take off instead",
    112: "use NAV_DELAY, or a waypoint's hold time",
    114: "put a waypoint where the next command is to run",
    MavCmd.DO_SET_SERVO: "PX4 has no handler for it; use DO_SET_ACTUATOR",
}


class Translator:
    """Translates one file. `home` is the z of the ground that the drone first takes off from."""

    def __init__(self, autopilot: Autopilot, origin: Origin, home: float) -> None:
        self._autopilot, self._origin, self._home = autopilot, origin, home
        self._px4 = autopilot == "px4"
        self._place: tuple[float, float] | None = None  # of the last waypoint
        self._z = math.inf  # of the last take-off or waypoint that states one
        self._faced: tuple[float, float] | None = None
        self._landed = self._returned = self._has_gimbal = False
        self._handlers: dict[int, Callable[[FileItem], Iterator[Item]]] = {
            **dict.fromkeys(PAYLOAD_COMMANDS[autopilot], self._payload),
            MavCmd.NAV_WAYPOINT: self._waypoint,
            MavCmd.NAV_LOITER_TIME: self._waypoint,
            MavCmd.NAV_LOITER_UNLIM: self._waypoint,
            MavCmd.NAV_LOITER_TO_ALT: self._loiter_to_height,
            MavCmd.NAV_TAKEOFF: self._takeoff,
            MavCmd.NAV_LAND: self._land,
            MavCmd.NAV_RETURN_TO_LAUNCH: self._return,
            MavCmd.NAV_DELAY: self._delay,
            MavCmd.DO_CHANGE_SPEED: self._speed,
            MavCmd.DO_JUMP: self._jump,
            MavCmd.DO_SET_ROI: self._region,
            MavCmd.DO_SET_ROI_LOCATION: self._region,
            MavCmd.DO_SET_ROI_NONE: self._region,
            MavCmd.DO_LAND_START: lambda _: iter(()),  # only a label, for the autopilot's own use
        }
        if self._px4:
            self._handlers[MavCmd.CONDITION_GATE] = self._gate
        else:
            self._handlers |= {
                MavCmd.CONDITION_YAW: self._turn,
                MavCmd.NAV_LOITER_TURNS: self._circle,
            }

    def translate(self, found: Sequence[FileItem]) -> list[Item]:
        """Raises `InputError` for the first item that cannot be honored."""
        items: list[Item] = []
        starts: dict[int, list[int]] = {}
        for each in found:
            starts.setdefault(each.number, []).append(len(items))
            try:
                for item in self._translated(each):
                    if len(items) == MAX_ITEMS:
                        raise ValueError(f"a mission takes at most {MAX_ITEMS:,} items")
                    items.append(item)
                    if isinstance(item, Takeoff | Waypoint) and item.z is not None:
                        self._z = item.z
            except ValidationError as error:
                place, cause = first_fault(error)
                raise _refusal(each, f"{place[0]}: {cause}") from None
            except (ValueError, OverflowError) as error:
                raise _refusal(each, str(error)) from None
        slow = -1  # the index of the last item that takes time
        for index, item in enumerate(items):
            slow = index if isinstance(item, _SLOW) else slow
            if isinstance(item, Jump):
                targets = starts.get(item.target, [])
                if cause := _jump_problem(item, targets, range(slow + 1, index + 1)):
                    raise _refusal(next(e for e in found if e.number == item.number), cause)
                items[index] = item.model_copy(update={"target": targets[0]})
        return items

    def _translated(self, item: FileItem) -> Iterator[Item]:
        if item.command not in self._handlers:
            firmware = _FIRMWARE_NAMES[self._autopilot]
            raise ValueError(_ADVICE.get(item.command, f"it is not supported on {firmware}"))
        if self._returned and self._px4:
            raise ValueError("PX4 ends a mission at a return; to go on, land at home instead")
        yield from self._handlers[item.command](item)
        configures = item.command == MavCmd.DO_GIMBAL_MANAGER_CONFIGURE
        self._has_gimbal = configures and item.params[:2] == (SELF, SELF)
        if self._px4 and not item.autocontinue:  # ArduCopter pays it no heed
            yield Pause(number=item.number)

    def _waypoint(self, item: FileItem) -> Iterator[Item]:
        forever, xy, z = item.command == MavCmd.NAV_LOITER_UNLIM, *self._target(item)
        hold, heading = 0.0 if forever else max(_given(item.params[0]), 0.0), item.params[3]
        headed = self._px4 and item.command != MavCmd.NAV_LOITER_TIME and not math.isnan(heading)
        yield from self._lift_off(item, z)
        yield Waypoint(
            number=item.number,
            xy=xy,
            z=z,
            hold=hold if self._px4 else math.floor(hold),
            yaw=_yaw(heading) if headed else None,
        )
        if forever:
            yield Pause(number=item.number)

    def _gate(self, item: FileItem) -> Iterator[Item]:
        """QGroundControl puts one at each edge of a PX4 survey. The drone flies through it."""
        z = self._height(item) if item.params[1] == 1 else None
        yield from self._lift_off(item, z)
        yield Waypoint(number=item.number, xy=self._point(item), z=z)

    def _loiter_to_height(self, item: FileItem) -> Iterator[Item]:
        xy, z = self._target(item)
        yield from self._lift_off(item, z)
        yield Waypoint(number=item.number, xy=xy)
        yield Waypoint(number=item.number, z=z)

    def _circle(self, item: FileItem) -> Iterator[Item]:
        """It joins the circle at the nearest point, and faces the center. Clockwise is positive."""
        turns, radius = _given(item.params[0]), _given(item.params[2])
        last, (xy, z) = self._place, self._target(item)
        if not (turns > 0 and radius and (xy := xy or last)):
            raise ValueError("give it a center, a radius and a number of turns")
        yield from self._lift_off(item, z)
        center = complex(*xy)
        first = cmath.phase(complex(*(last or xy)) - center)
        chords = math.ceil(turns * math.tau / CHORD)
        for chord in range(chords + 1):
            angle = first - math.copysign(turns * math.tau * chord / chords, radius)
            point = center + cmath.rect(abs(radius), angle)
            self._place = round(point.real, 2), round(point.imag, 2)
            yield Waypoint(number=item.number, xy=self._place, z=z)
            if not chord:
                yield Face(number=item.number, xy=self._faced or xy)
        yield Face(number=item.number, xy=self._faced)

    def _takeoff(self, item: FileItem) -> Iterator[Item]:
        """PX4 then flies to the item's place. ArduCopter pays that no heed."""
        self._landed = self._returned = False
        yield Takeoff(number=item.number, z=self._height(item))
        if self._px4 and (xy := self._point(item)):
            self._place = xy
            yield Waypoint(number=item.number, xy=xy)

    def _lift_off(self, item: FileItem, z: float | None) -> Iterator[Item]:
        """After a landing, PX4 climbs by itself, and ArduCopter ends the mission."""
        if self._landed and not (self._px4 and z is not None):
            raise ValueError("the drone has landed by now; put a take-off before this")
        if self._landed and z is not None:
            self._landed = False
            yield Takeoff(number=item.number, z=z)

    def _land(self, item: FileItem) -> Iterator[Item]:
        """Neither firmware heeds its height, so files often leave that of the route in it."""
        if self._px4 and item.params[1] == 2:
            raise ValueError("precision landings are not flown")
        yield from self._lift_off(item, None)
        xy = self._point(item)
        self._landed, self._place = True, xy or self._place
        usable = item.frame in HOME or (item.frame in SEA_LEVEL and self._has_sea_level())
        ground = self._height(item) if usable and _given(item.params[6]) else self._home
        ground = ground if ground < self._z - DESCENT else self._home
        yield Land(number=item.number, xy=xy, ground=ground)

    def _return(self, item: FileItem) -> Iterator[Item]:
        yield from self._lift_off(item, None)
        self._landed = self._returned = True
        yield ReturnHome(number=item.number)

    def _delay(self, item: FileItem) -> Iterator[Item]:
        if (seconds := _given(item.params[0])) < 0:
            raise ValueError("give a delay in seconds, not a time of day")
        yield Delay(number=item.number, seconds=seconds)

    def _speed(self, item: FileItem) -> Iterator[Item]:
        """Without a speed, PX4 goes back to its usual one, and ArduCopter changes nothing."""
        kind, speed = item.params[:2]
        axis: Any = "level" if self._px4 else {2.0: "up", 3.0: "down"}.get(kind, "level")
        if speed > 0 or self._px4:
            yield SetSpeed(number=item.number, axis=axis, speed=speed if speed > 0 else None)

    def _turn(self, item: FileItem) -> Iterator[Item]:
        degrees, rate, clockwise, relative = map(_given, item.params[:4])
        by = math.radians(-degrees if clockwise >= 0 else degrees)
        yield Turn(
            number=item.number,
            angle=by if relative > 0 else _yaw(degrees),
            relative=relative > 0,
            direction=-1 if clockwise > 0 else 1 if clockwise < 0 else 0,
            rate=math.radians(rate) if rate > 0 else None,
        )

    def _jump(self, item: FileItem) -> Iterator[Item]:
        """Its target is a number of the file's, until `translate` has seen them all."""
        target, repeats = (int(_given(value)) for value in item.params[:2])
        if repeats < 0 and self._px4:
            raise ValueError("PX4 needs a number of repeats")
        yield Jump(number=item.number, target=target, repeats=repeats)

    def _region(self, item: FileItem) -> Iterator[Item]:
        """The autopilot points the gimbal, and the pilot turns the drone."""
        placeless = self._px4 and item.command == MavCmd.DO_SET_ROI and item.params[0] != 3
        if placeless and item.params[0]:
            raise ValueError("a region of interest must be a location, or none")
        cancels = placeless or item.command == MavCmd.DO_SET_ROI_NONE
        self._faced = None if cancels else self._point(item)
        yield Face(number=item.number, xy=self._faced)
        if self._faced:
            params = (0, 0, 0, 0, *item.params[4:6], self._height(item))
            yield Payload(number=item.number, command=MavCmd.DO_SET_ROI_LOCATION, params=params)
        else:
            yield Payload(number=item.number, command=MavCmd.DO_SET_ROI_NONE, params=(0,) * 7)

    def _payload(self, item: FileItem) -> Iterator[Item]:
        command, points = item.command, item.command == MavCmd.DO_GIMBAL_MANAGER_PITCHYAW
        blank = None if self._px4 or points else 0.0
        params = tuple(blank if math.isnan(value) else value for value in item.params)
        if self._px4 and command == MavCmd.IMAGE_START_CAPTURE and params[2] == 1:
            command, params = MavCmd.DO_DIGICAM_CONTROL, (0, 0, 0, 0, 1, 0, 0)  # as PX4 does
        # PX4 obeys only who has control, which a region of interest or a landing takes away.
        if self._px4 and points and not self._has_gimbal:
            claim = (SELF, SELF, -1, -1, 0, 0, params[6])
            yield Payload(
                number=item.number, command=MavCmd.DO_GIMBAL_MANAGER_CONFIGURE, params=claim
            )
        yield Payload(number=item.number, command=command, params=params)

    def _target(self, item: FileItem) -> tuple[tuple[float, float] | None, float | None]:
        """To ArduCopter, a place or a height of zero is the present one."""
        xy = self._point(item)
        if self._px4 and not xy:
            raise ValueError("it has no latitude and longitude")
        self._place = xy or self._place
        return xy, self._height(item) if self._px4 or _given(item.params[6]) else None

    def _point(self, item: FileItem) -> tuple[float, float] | None:
        latitude, longitude = map(_given, item.params[4:6])
        if not (latitude or longitude):
            return None
        if item.frame not in (*SEA_LEVEL, *HOME, *TERRAIN):
            raise ValueError(f"its frame, {item.frame}, is not one of latitude and longitude")
        if not (abs(latitude) <= 90 and abs(longitude) <= 180):
            raise ValueError(f"{latitude:g}, {longitude:g} is not a latitude and a longitude")
        x, y = self._origin.to_map(latitude, longitude)
        if math.hypot(x, y) > FAR:
            raise ValueError(
                f"{latitude:g}, {longitude:g} is over {FAR / 1000:g} km from the fleet's origin"
            )
        return round(x, 2), round(y, 2)

    def _height(self, item: FileItem) -> float:
        if item.frame in TERRAIN:
            raise ValueError("heights above terrain are not flown; use home or sea level")
        if item.frame not in (*SEA_LEVEL, *HOME) or math.isnan(height := item.params[6]):
            raise ValueError("it needs a height above home or above sea level")
        if item.frame in HOME:
            return round(self._home + height, 2)
        if not self._has_sea_level():
            raise ValueError(
                "for a height above sea level, give the fleet's origin its altitude "
                "and datum: sea_level"
            )
        return round(height - (self._origin.altitude or 0.0), 2)

    def _has_sea_level(self) -> bool:
        return self._origin.datum == "sea_level"


def _jump_problem(jump: Jump, targets: list[int], instant: range) -> str:
    """`instant` has the indices from which no item takes any time before the jump."""
    if len(targets) != 1:
        return f"the mission has {'several items' if targets else 'no item'} {jump.target}"
    endless = jump.repeats < 0 and targets[0] in instant
    return "it would loop for ever, with no waypoint or delay" if endless else ""


def _refusal(item: FileItem, cause: str) -> InputError:
    return InputError(f"{item.place}: item {item.number} ({command_name(item.command)}): {cause}")


def _given(value: float) -> float:
    return 0.0 if math.isnan(value) else value


def _yaw(heading: float) -> float:
    """A compass heading in degrees, as rad counter-clockwise from east."""
    return round(math.remainder(math.radians(90 - heading), math.tau), 4)

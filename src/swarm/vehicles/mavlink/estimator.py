"""Puts an autopilot's estimate in the shared frame, and judges how far it can be trusted."""

import math
import statistics
from collections import deque
from typing import Any

from swarm.messages.faults import Fault, Faults, TimedFaults
from swarm.messages.motion import Quaternion
from swarm.messages.protocol import STALE, Home
from swarm.messages.vehicle import Estimate, Vector
from swarm.vehicles.mavlink import frames
from swarm.vehicles.mavlink.connection import MavlinkConnection
from swarm.world.fleet import Fleet
from swarm.world.measurement import PoseFilter
from swarm.world.origin import Origin

JUMP_DURATION = 2.0  # s for which a jump counts as an error of position
SLOW_TIMEOUT = 1.5  # s, after which one of the slow messages is stale
CLOCK_DRIFT = 0.1  # how much slower than ours the autopilot's clock may run, as in a simulator
POSITION_RELATIVE, POSITION_ABSOLUTE = 8, 16  # the same bits in both firmwares' estimator flags
GLITCHING = 1 << 15  # in ArduPilot's. PX4 states a growing error instead
UNKNOWN = 99.0  # m; the worst accuracy
COAST = 5.0  # s without a fix, for which the error that is allowed for grows
COAST_ERROR = 0.8  # m/s² by which the estimator's acceleration may be wrong meanwhile
HOME_RADIUS = 1.5  # separations from home, within which the ground is taken to be that of home
DATUM_STEP = 0.1  # m; a smaller change of home's altitude is not news
MAX_PERIOD = 0.15  # s between positions, on a link that can be flown on
CELL = 2000  # 10⁻⁷ degrees, or 22 m; a linear projection errs by under 1 mm within it


class Estimator:
    """Outdoors it reads the global position, which no local origin or reset of one affects."""

    def __init__(self, fleet: Fleet, link: MavlinkConnection) -> None:
        self.estimate: Estimate | None = None
        self.home: Home | None = None
        self.has_fix = not fleet.origin
        """Whether the receiver has one that the autopilot trusts, or none is needed."""
        self._fleet, self._link, self._flew = fleet, link, False
        self._home_radius = HOME_RADIUS * fleet.separation(fleet.names)
        self._stood: Vector | None = None  # where it last was on the ground
        self._height_accuracy = 0.0
        self._message: Any = None
        self._boot = -math.inf  # the autopilot's clock at the newest estimate
        self.switched_on = math.inf
        """Our time at which its clock was 0."""
        self._jump = 0.0
        self._jumps = TimedFaults()
        self._poses = PoseFilter()
        self._geoid: int | None = None  # mm from the ellipsoid up to sea level
        self._cell, self._axes = (math.inf, math.inf), (0j, 0j, 0j)
        self._periods = deque([0.0], maxlen=5)
        self._fixed = -math.inf, fleet.safety.worst_accuracy  # the last fix's time and accuracy

    def take_pose(self, position: Vector, orientation: Quaternion, now: float) -> bool:
        """Take a pose from motion capture if it is a measurement. Returns whether it was."""
        return self._poses.accept(position, orientation, now)

    def update(self, now: float) -> bool:
        """Read the link's newest position. Returns whether there is a new estimate."""
        accuracy = self._fix_accuracy()
        self.has_fix = accuracy is not None or not self._fleet.origin
        if accuracy is not None:
            self._fixed, receiver = (now, accuracy), self._link.newest("GPS_RAW_INT")
            fused = getattr(self._link.newest("ESTIMATOR_STATUS"), "pos_vert_accuracy", 0.0)
            self._height_accuracy = float(min(max(receiver.v_acc / 1000, fused), UNKNOWN))
            if receiver.alt_ellipsoid:
                self._geoid = receiver.alt_ellipsoid - receiver.alt
        message = self._link.newest(self._link.position_type)
        attitude = self._link.newest("ATTITUDE", now - STALE)
        if message is self._message or not attitude or self._why_invalid(now):
            return False
        self._message, boot = message, message.time_boot_ms / 1000
        elapsed = boot - self._boot
        if -SLOW_TIMEOUT < elapsed <= 0:
            return False
        if elapsed < 0:  # the autopilot has been switched on again
            self.home = self._stood = None
        position, velocity = self._motion(message)
        angles = attitude.roll, attitude.pitch, attitude.yaw
        if not math.isfinite(sum(position) + sum(velocity) + sum(angles)):
            return False
        self.switched_on = min(
            self.switched_on + CLOCK_DRIFT * elapsed if elapsed > 0 else math.inf, now - boot
        )
        self._periods.append(elapsed if self.estimate else 0.0)
        if self.estimate and 0 < elapsed < STALE:
            self._check_jump(self.estimate, position, velocity, elapsed, now)
        self._keep_home(message, position)
        rates = frames.swap_body((attitude.rollspeed, attitude.pitchspeed, attitude.yawspeed))
        self._boot = boot
        orientation, accuracy = frames.orientation_of(*angles), self._accuracy(position, now)
        self.estimate = Estimate(
            boot + self.switched_on, position, velocity, orientation, rates, accuracy
        )
        return True

    def accuracy(self, now: float) -> float:
        """How far, in m, the drone may be from its estimate."""
        return self._accuracy(self.estimate and self.estimate.position, now)

    def height_accuracy(self, now: float) -> float:
        """The same, up or down."""
        if not self._fleet.origin:
            return self.accuracy(now)
        return self._height_accuracy + (self._jump if self._jumps.at(now) else 0.0)

    def too_slow(self) -> bool:
        """Whether positions come too seldom. PX4 slows every stream to fit its port's rate."""
        return statistics.median_low(self._periods) > MAX_PERIOD

    def faults(self, now: float) -> Faults:
        """What is wrong with the estimate."""
        if not self.estimate or now - self.estimate.time > STALE:
            return {Fault.STALE_STATE: self._why_invalid(now) or "no new position is arriving"}
        faults, worst = self._jumps.at(now), self._fleet.safety.worst_accuracy
        if not self.has_fix:
            faults[Fault.POOR_ACCURACY] = "the receiver has no fix that the autopilot trusts"
        elif not self._reported_accuracy(self.estimate.position, now) <= worst:
            faults[Fault.POOR_ACCURACY] = f"the position is not known to within {worst:g} m"
        return faults

    def _why_invalid(self, now: float) -> str:
        origin = self._fleet.origin
        if not origin and now - self._poses.time > STALE / 2:
            return "the motion-capture pose is missing or frozen"
        status = self._link.newest(self._link.estimator_type, now - SLOW_TIMEOUT)
        needed = POSITION_ABSOLUTE | (0 if origin else POSITION_RELATIVE)
        # PX4 1.15 clears these flags on any fault, such as clipping, while its position is valid.
        # In flight its stream tells instead, or indoors the distance from the motion capture.
        flags_count = not (self._link.firmware.withholds_position and self._link.armed())
        if not status or (not status.flags & needed and flags_count):
            return "the autopilot's estimator has no position"
        receiver = self._link.newest("GPS_RAW_INT")
        if origin and not receiver:
            return "the autopilot reports no satellite receiver"
        if origin and origin.datum == "ellipsoid" and self._geoid is None:
            return "the receiver gives no height above the ellipsoid; use datum: sea_level"
        return ""

    def _motion(self, message: Any) -> tuple[Vector, Vector]:
        origin = self._fleet.origin
        if not origin:
            position, velocity = (
                (message.x, message.y, message.z),
                (message.vx, message.vy, message.vz),
            )
            return frames.swap_world(position), frames.swap_world(velocity)
        x, y = self._to_map(origin, message.lat, message.lon)
        velocity = frames.swap_world((message.vx / 100, message.vy / 100, message.vz / 100))
        return (x, y, self._height(origin, message)), velocity

    def _height(self, origin: Origin, message: Any) -> float:
        """The autopilot measures from the ground that it last stood on, which may be another.

        PX4 moves that as it disarms, which may be before a heartbeat has said so.
        """
        if origin.datum != "takeoff":
            geoid = self._geoid if origin.datum == "ellipsoid" else 0
            return float((message.alt + geoid) / 1000 - (origin.altitude or 0.0))
        if self.home and not (self._link.flying() and self._stood_at_home()):
            return float(message.alt / 1000 - self.home.altitude)
        return float(message.relative_alt / 1000)

    def _stood_at_home(self) -> bool:
        if not (self.home and self._stood):
            return bool(self._stood)
        return math.dist(self.home.position[:2], self._stood[:2]) <= self._home_radius

    def _keep_home(self, message: Any, position: Vector) -> None:
        """Home is where it stood before it first armed. Standing there renews the datum."""
        self._flew, origin, home = self._link.flying(), self._fleet.origin, self.home
        self._stood = self._stood if self._flew else position
        if not (self._stood and self._stood_at_home() and (home or self._link.armed())):
            return
        (x, y, z), altitude = home.position if home else self._stood, 0.0
        if origin and origin.datum == "takeoff":
            z, altitude = 0.0, (message.alt - message.relative_alt * self._flew) / 1000
        if not home or abs(altitude - home.altitude) > DATUM_STEP:
            self.home = Home(position=(x, y, z), altitude=altitude)

    def _to_map(self, origin: Origin, latitude: int, longitude: int) -> tuple[float, float]:
        """A place in 10⁻⁷ degrees, in the shared frame. The projection is linear within a cell."""
        (row, north), (column, east) = divmod(latitude, CELL), divmod(longitude, CELL)
        if (row, column) != self._cell:
            corner, above, beside = (
                complex(*origin.to_map((row + i) * CELL / 1e7, (column + j) * CELL / 1e7))
                for i, j in ((0, 0), (1, 0), (0, 1))
            )
            self._cell, self._axes = (row, column), (corner, above - corner, beside - corner)
        place = self._axes[0] + (self._axes[1] * north + self._axes[2] * east) / CELL
        return place.real, place.imag

    def _accuracy(self, position: Vector | None, now: float) -> float:
        return self._reported_accuracy(position, now) + (self._jump if self._jumps.at(now) else 0.0)

    def _reported_accuracy(self, position: Vector | None, now: float) -> float:
        if not self._fleet.origin:
            if not (self._poses.position and position):
                return UNKNOWN
            return min(math.dist(self._poses.position, position), UNKNOWN)
        when, accuracy = self._fixed
        return min(accuracy + COAST_ERROR / 2 * min(now - when, COAST) ** 2, UNKNOWN)

    def _fix_accuracy(self) -> float | None:
        receiver = self._link.newest("GPS_RAW_INT", self._link.heard - SLOW_TIMEOUT)
        flags = getattr(self._link.newest("EKF_STATUS_REPORT"), "flags", 0)
        if not receiver or receiver.fix_type < 3 or flags & GLITCHING:
            return None
        # A receiver that states no accuracy still gives its dilution: allow 2 m for each unit.
        stated = receiver.h_acc / 1000 or 2 * receiver.eph / 100
        fused = getattr(self._link.newest("ESTIMATOR_STATUS"), "pos_horiz_accuracy", 0.0)
        return float(min(max(stated, fused), UNKNOWN))

    def _check_jump(
        self, last: Estimate, position: Vector, velocity: Vector, elapsed: float, now: float
    ) -> None:
        """A jump of height counts only in flight, since arming and disarming reset it."""
        east, north, up = (
            position[k] - last.position[k] - (last.velocity[k] + velocity[k]) / 2 * elapsed
            for k in range(3)
        )
        jump = math.hypot(east, north, up if self._flew and self._link.flying() else 0.0)
        if jump > self._fleet.safety.tracking_error / 2:
            self._jump = min(max(jump, self._jump if self._jumps.at(now) else 0.0), UNKNOWN)
            self._jumps.note(Fault.POSITION_JUMP, f"by {jump:.1f} m", now + JUMP_DURATION)

"""The client through which scripts, `swarm order` and the ground station command a fleet."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from swarm.common.errors import InputError
from swarm.dispatch.fleet_view import DroneStatus, FleetView, Transport
from swarm.dispatch.order_handle import OrderHandle
from swarm.messages import protocol
from swarm.messages.cdr import SECOND
from swarm.messages.motion import Pose
from swarm.messages.protocol import Order, Place
from swarm.onboard import orders
from swarm.onboard.orders import NO_ANSWER, PATIENCE, REPEAT, OrderWords
from swarm.world.fleet import Fleet
from swarm.world.missions.files import mission_through


class FleetClient:
    """Commands one fleet. Any thread may call it.

    Each order returns once its drones have answered, and raises `OrderError` if one refused it or
    gave no answer. An order that makes no sense raises `InputError`, and is not sent.
    """

    def __init__(self, fleet: Fleet, transport: Transport) -> None:
        self.fleet = fleet
        self.view = FleetView(transport)
        """All that is heard. None of its readings waits."""
        self._transport, self._opened = transport, transport.steady()

    def takeoff(self, *drones: str) -> OrderHandle:
        """Arm these drones, or all, and climb. It is done when they hold."""
        return self._order(OrderWords("takeoff", drones or ("all",)))

    def goto(
        self, drone: str, to: Sequence[float] | None = None, *, latlon: Place | None = None
    ) -> OrderHandle:
        """Fly one drone to a goal in m, or in degrees. It is done when the drone has arrived."""
        return self._order(OrderWords("goto", (drone,), _floats(to), latlon))

    def formation(
        self,
        drones: Sequence[str],
        to: Sequence[float] | None = None,
        *,
        latlon: Place | None = None,
        shape: str = "triangle",
        spacing: float | None = None,
    ) -> OrderHandle:
        """Form up, and fly to a goal. It is done when every member has arrived in its slot."""
        names = (drones,) if isinstance(drones, str) else drones
        return self._order(OrderWords("formation", names, _floats(to), latlon, shape, spacing))

    def load_mission(self, drone: str, mission: Path | str | Iterable[Sequence[float]]) -> None:
        """Give one drone a mission in place of its last: a file, or rows of (x, y, z)."""
        if isinstance(mission, Path | str):
            plan = self.fleet.read_mission(drone, Path(mission))
        else:
            plan = mission_through(mission)
        self.fleet.check_mission(drone, plan)
        self.deliver(orders.upload(drone, plan)).require_accepted()

    def start(self, *drones: str) -> OrderHandle:
        """Start the missions of these drones, or all. It is done when they have flown them."""
        return self._order(OrderWords("start", drones or ("all",)))

    def fly_mission(
        self, drone: str, mission: Path | str | Iterable[Sequence[float]]
    ) -> OrderHandle:
        """`load_mission`, and then `start`."""
        self.load_mission(drone, mission)
        return self.start(drone)

    def hold(self, *drones: str) -> OrderHandle:
        """Stop these drones, or all. It is done when they are at rest."""
        return self._order(OrderWords("hold", drones))

    def resume(self, *drones: str) -> OrderHandle:
        """End a hold, go on with a paused mission, or take drones back from their autopilots."""
        return self._order(OrderWords("resume", drones or ("all",)))

    def return_home(self, *drones: str) -> OrderHandle:
        """Fly these drones, or all, home. It is done when they have landed."""
        return self._order(OrderWords("return", drones or ("all",)))

    def land(self, *drones: str) -> OrderHandle:
        """Land these drones, or all, where they are. It is done when they have disarmed."""
        return self._order(OrderWords("land", drones or ("all",)))

    def excuse(self, *absent: str) -> OrderHandle:
        """Tell the others that these aircraft, which are not heard, are not in the air."""
        return self._order(OrderWords("excuse", absent))

    def status(self, *drones: str) -> dict[str, DroneStatus]:
        """The status of these drones, or all. Just after connecting, it waits to hear them."""
        names = orders.named(self.fleet, drones)
        left = self._opened + PATIENCE - self._transport.steady()
        self.view.wait(left, lambda: all(each.stamp for each in self.view.drones(names).values()))
        return self.view.drones(names)

    def sleep(self, seconds: float) -> None:
        """Let time pass. A rehearsed fleet flies only while its client waits."""
        self.view.wait(seconds)

    def give(self, words: OrderWords) -> OrderHandle:
        """Give an order in the words of `swarm order`. A refusal is only noted in the handle."""
        return self.deliver(self.compose(words))

    def compose(self, words: OrderWords) -> list[Order]:
        """The first half of `give`: the orders that these words mean. Nothing is sent."""
        return orders.from_words(self.fleet, words, self._poses)

    def deliver(self, composed: Sequence[Order]) -> OrderHandle:
        """The second half of `give`: send them, and wait for the answers."""
        answers: dict[str, str] = {}
        given = self._transport.now() / SECOND  # so that no part of an upload outranks a later hold
        for order in composed:
            heard = self.send(order, given=given)
            answers |= {name: why for name, why in heard.items() if not answers.get(name)}
            if order.part and any(answers.values()):
                break
        return OrderHandle(self.view, order, answers)

    def send(self, order: Order, patience: float = PATIENCE, given: float = 0.0) -> dict[str, str]:
        """Repeat an order until all have answered. Returns each refusal; empty is obedience."""
        transport, view = self._transport, self.view
        order = order.model_copy(update={"given": given or transport.now() / SECOND})
        for _ in range(round(patience / REPEAT)):
            transport.send(protocol.encode(transport.now(), order))
            if view.wait(REPEAT, lambda: view.answers(order.id).keys() >= set(order.drones)):
                break
        answers = view.answers(order.id)
        return {name: answers.get(name, NO_ANSWER) for name in order.drones}

    def _order(self, words: OrderWords) -> OrderHandle:
        return self.give(words).require_accepted()

    def _poses(self, names: Sequence[str]) -> dict[str, Pose]:
        self.view.wait(PATIENCE, lambda: self.view.poses().keys() >= set(names))
        return self.view.poses()


def _floats(place: Sequence[float] | None) -> tuple | None:
    try:
        return None if place is None else tuple(map(float, place))
    except (TypeError, ValueError):
        raise InputError(f"a goal is two or three numbers, not {place!r:.80}") from None

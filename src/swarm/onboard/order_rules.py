"""Which orders an aircraft refuses, and why."""

from swarm.messages.faults import NOTICES, describe
from swarm.messages.protocol import FlightMode, OrderType, Stage, VehicleStatus
from swarm.onboard.stage_state import BEFORE_FLIGHT, Conditions, StageState
from swarm.onboard.stages import PASSING, STOPPING
from swarm.world.fleet_sections import Battery

LOCKED = "a hold, return or landing outranks the topics; give the order resume"


def refusal(verb: OrderType, state: StageState, conditions: Conditions, battery: Battery) -> str:
    """Why an order cannot be carried out; empty if it can."""
    if state.stage is Stage.MANUAL:
        return _manual_refusal(verb, conditions.vehicle)
    if state.stage in BEFORE_FLIGHT and verb is OrderType.TAKEOFF:
        return describe(conditions.faults, leaving_out=PASSING | NOTICES)
    if state.stage is Stage.GROUND and not state.grounded:
        return "it has yet to hear from its autopilot"
    if state.stage in BEFORE_FLIGHT:
        return "" if verb in STOPPING else "it has not taken off"
    if verb in (OrderType.LAND, OrderType.RESUME):
        return ""
    if verb is OrderType.TAKEOFF:
        return "it is in the air"
    if state.stage is Stage.TOUCHDOWN:
        return "the autopilot is landing it"
    if state.charge <= battery.land_at:
        return "low battery: it must land"
    if verb is OrderType.RETURN and not state.home:
        return "it does not know where it took off; use goto and land"
    if state.sent_home and verb is not OrderType.RETURN:
        return "low battery: it can only return or land"
    return ""


def _manual_refusal(verb: OrderType, vehicle: VehicleStatus) -> str:
    if vehicle.mode is FlightMode.LANDING:
        return "" if verb is OrderType.LAND else "the autopilot is landing it"
    if vehicle.mode is not FlightMode.PARKED or not vehicle.airborne:
        return "it is under manual control; switch it back to Offboard or Guided"
    takes_back = verb in (OrderType.RESUME, OrderType.LAND)
    return "" if takes_back else "the autopilot holds it; give the order resume first"

"""Chooses the back end for a drone of a fleet."""

from swarm.vehicles.interface import Vehicle
from swarm.vehicles.mavlink.port import Port, open_port
from swarm.vehicles.mavlink.vehicle import MavlinkVehicle
from swarm.world.fleet import Fleet


def connect(fleet: Fleet, name: str, port: Port | None = None) -> Vehicle:
    """The drone's vehicle, on `port` or else on the connection that the fleet file gives."""
    aircraft = fleet.aircraft(name)
    return MavlinkVehicle(fleet, name, port or open_port(aircraft.connection, aircraft.baud))

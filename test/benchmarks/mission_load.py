"""The CPU time that a mission of 5,000 items takes to load, and the time that it takes to send.

    python test/benchmarks/mission_load.py

The peer is pymavlink's loader, which only parses a .waypoints file.
"""

import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
import plans
from pymavlink.mavwp import MAVWPLoader
from rehearsals import fleet_of, policy

from swarm.onboard import orders
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.world.missions.files import unpack_mission

ITEMS = 5000


def timed(label, work):
    began = time.process_time()
    result = work()
    print(f"{label}: {time.process_time() - began:.3f} s", flush=True)
    return result


def main():
    fleet = fleet_of("ardupilot", [(0, 0)], origin=plans.ORIGIN)
    items = plans.survey(plans.transects(20, 37, 60, ITEMS // 6 + 1, 0.06), 15)[:ITEMS]

    def load(path):
        fleet.check_mission("a", plan := fleet.read_mission("a", path))
        return plan

    with tempfile.TemporaryDirectory() as folder:
        for name in ("survey.plan", "survey.waypoints"):
            path = plans.write(Path(folder) / name, items)
            plan = timed(f"read and check {name}", lambda path=path: load(path))
        timed("pymavlink, to parse it", lambda: MAVWPLoader().load(str(path)))
    timed(
        "the drone, to unpack and check it",
        lambda: fleet.check_mission("a", unpack_mission(plan.packed)),
    )
    for loss in (0.0, 0.3):
        flight, parts = Rehearsal.typical(fleet, policy(), 0, loss), orders.upload("a", plan)
        flight.run(3)
        flight.ground.give(*parts)
        flight.run(600, lambda flight=flight: not flight.ground.pending)
        whole = flight.rigs["a"].progress.checksum == plan.checksum
        print(f"send {len(parts)} parts, {loss:.0%} loss: {flight.time - 3:.0f} s; whole: {whole}")


if __name__ == "__main__":
    main()

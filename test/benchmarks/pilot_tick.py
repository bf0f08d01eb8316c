"""The processor time of one drone's tick among 50 neighbors, from bytes to bytes."""

import time

import numpy as np

from swarm.messages.cdr import SECOND
from swarm.messages.flight import encode_decision
from swarm.messages.motion import decode_odometry, encode_command, encode_odometry
from swarm.onboard.cockpit import Cockpit
from swarm.onboard.pilot_config import PilotConfig
from swarm.pilot.model import Model
from swarm.pilot.policy import Policy
from swarm.pilot.warmup import warm_up
from swarm.sim.simulation import Simulation
from swarm.sim.suite import Family

NEIGHBORS = 50
SEEDS = 8


def ticks(seed):
    """Seat a second pilot in the first drone of a dense crowd, with its nearest neighbors."""
    scenario = Family("dense-crowd").scenario(seed)
    flight = Simulation([scenario], [seed], Policy(Model()))
    cockpit = Cockpit(PilotConfig(scenario, flight.roster, 0), Policy(Model()))
    names, tracks = flight.roster.names, []
    flight.run(lambda _, states: tracks.append(states.copy()))
    for tick, states in enumerate(tracks):
        now, gaps = tick * SECOND // 10, np.hypot(*(states[a] - states[a][0] for a in "xy"))
        near = np.argsort(gaps)[: NEIGHBORS + 1]
        own, *heard = (encode_odometry(now, names[k], states[k].item()[:-1]) for k in near)
        for name in cockpit.listener.motions.keys() - {names[k] for k in near}:
            cockpit.listener.forget(name)
        decode_odometry.cache_clear()
        marks = [time.thread_time()]
        for raw in heard:
            cockpit.listener.hear_traffic(raw, now)
        marks.append(time.thread_time())
        cockpit.take_odometry(own, now)
        cockpit.listener.hear_traffic(cockpit.sense(now), now)
        encode_command(cockpit.command())
        marks.append(time.thread_time())
        encode_decision(cockpit.conclude())
        yield np.diff([*marks, time.thread_time()])


def main():
    warm_up()
    times = 1e3 * np.array([row for seed in range(SEEDS) for row in ticks(seed)])
    parts = {
        "odometry to command": times[:, 1],
        "the same, with planning and the decision record": times[:, 1:].sum(axis=1),
        f"hearing {NEIGHBORS} broadcasts, between ticks": times[:, 0],
    }
    for name, values in parts.items():
        median, p99 = np.percentile(values, [50, 99])
        print(f"{name}: median {median:.3f} ms, 99th percentile {p99:.3f} ms, {len(values)} ticks")


if __name__ == "__main__":
    main()

"""The processor time of one drone's tick among 50 neighbors, from bytes to bytes."""

import time

import numpy as np

from swarm.messages.cdr import SECOND
from swarm.messages.motion import cached_odometry, encode_odometry
from swarm.onboard.adapter import AgentAdapter
from swarm.onboard.agent import Agent
from swarm.onboard.pilot_config import PilotConfig
from swarm.onboard.warmup import warm_up
from swarm.pilot.model import Model
from swarm.pilot.policy import Policy
from swarm.sim.simulation import Simulation
from swarm.sim.suite import Family

NEIGHBORS = 50
SEEDS = 8


def ticks(seed):
    """Put a second agent in the first drone of a dense crowd, with its nearest neighbors."""
    scenario, sent = Family("dense-crowd").scenario(seed), {}
    flight = Simulation([scenario], [seed], Policy(Model()))
    agent = Agent.of(PilotConfig(scenario, flight.roster, 0), Policy(Model()))
    adapter = AgentAdapter(
        agent, lambda topic, raw: sent.update({topic: (time.thread_time(), raw)})
    )
    names, tracks, inputs = flight.roster.names, [], adapter.inputs
    flight.run(lambda _, states: tracks.append(states.copy()))
    for tick, states in enumerate(tracks):
        now, gaps = tick * SECOND // 10, np.hypot(*(states[a] - states[a][0] for a in "xy"))
        near = np.argsort(gaps)[: NEIGHBORS + 1]
        own, *heard = (encode_odometry(now, names[k], states[k].item()[:-1]) for k in near)
        for name in inputs.neighbors.motions.keys() - {names[k] for k in near}:
            inputs.neighbors.forget(name)
        cached_odometry.cache_clear()
        marks = [time.thread_time()]
        for raw in heard:
            inputs.on_traffic(raw, now)
        marks.append(time.thread_time())
        inputs.on_odometry(own, now)
        adapter.tick(now)
        inputs.on_traffic(sent["broadcast"][1], now)
        yield np.diff([*marks, sent["cmd_vel"][0], time.thread_time()])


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

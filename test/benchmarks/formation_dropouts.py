"""Takes each follower of a formation out in turn, and counts what becomes of the rest."""

from itertools import product

from swarm.common import documents
from swarm.sim.pilots import PilotChoice
from swarm.world.scenario import Scenario, load_scenario
from swarm.world.slots import SHAPES

LINKS = {"perfect": {}, "0.1 to 0.2 s late": {"delay": 0.1, "jitter": 0.1}}
TIMES = (5, 11, 17)  # s


def fly(close_up, fault, link, name, time):
    data = load_scenario("formation").model_dump(exclude_unset=True) | {"time_limit": 80}
    data["link"], data["formation"]["close_up"] = dict(link), close_up
    if fault == "stops dead":
        data["formation"]["freeze_at"] = {name: time}
    else:
        data["link"]["blackouts"] = [{"drone": name, "start": time}]
    scenario = documents.validate(data, Scenario, "dropout")
    return PilotChoice("rules").simulation([scenario], [0]).run().summary()


def main():
    names = load_scenario("formation").names
    for close_up, fault, link in product((True, False), ("goes silent", "stops dead"), LINKS):
        flights = [fly(close_up, fault, LINKS[link], *case) for case in product(names, TIMES)]
        whole = sum(len(flight["not_arrived"]) == 1 for flight in flights)
        collisions = sum(flight["collisions"] for flight in flights)
        least = min(flight["min_separation"] for flight in flights)
        print(
            f"{'lanes' if close_up else 'rigid'}, {fault}, link {link}: "
            f"the rest arrived in {whole} of {len(flights)}, "
            f"{collisions} collisions, least distance {least:.2f} m"
        )


def stopping_spacing(speed, delay):
    """The manual's formula, for the default radius and acceleration."""
    cruise = 0.85 * speed
    return 3.09 + cruise * (delay + 0.1) + cruise**2 / (2 * 5)


def stop_dead(shape, speed, delay, spacing, name):
    """Whether a flight in open air is free of collisions when this follower stops at full speed."""
    formation = {"start": [0, 0], "goal": [30 * speed, 0], "count": 5, "shape": shape}
    formation |= {"spacing": spacing, "freeze_at": {name: 12.05}}
    data = {"vehicle": {"max_speed": speed}, "link": {"delay": delay}, "time_limit": 20}
    scenario = documents.validate(data | {"formation": formation}, Scenario, "stop")
    return not PilotChoice("rules").simulation([scenario], [0]).run().summary()["collisions"]


def spacings():
    for speed, delay in product((3, 5, 8, 15), (0, 0.2)):
        enough = stopping_spacing(speed, delay)
        cases = list(product(SHAPES, ("f1", "f2", "f3")))
        safe = [
            sum(stop_dead(shape, speed, delay, spacing, name) for shape, name in cases)
            for spacing in (enough, 5)
        ]
        print(
            f"{speed} m/s, {delay} s late: of {len(cases)}, {safe[0]} safe at a spacing of "
            f"{enough:.1f} m, and {safe[1]} at 5 m"
        )


if __name__ == "__main__":
    main()
    spacings()

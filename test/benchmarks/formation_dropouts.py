"""Takes each follower of the shipped formation out in turn, and counts what becomes of the rest."""

from itertools import product

from swarm.common import documents
from swarm.sim.pilots import PilotChoice
from swarm.world.scenario import Scenario, load_scenario

LINKS = {"perfect": {}, "0.1 to 0.2 s late": {"delay": 0.1, "jitter": 0.1}}
TIMES = (5, 11, 17)  # s


def fly(fault, link, name, time):
    data = load_scenario("formation").model_dump(exclude_unset=True) | {"time_limit": 80}
    data["link"] = dict(link)
    if fault == "stops dead":
        data["formation"]["freeze_at"] = {name: time}
    else:
        data["link"]["blackouts"] = [{"drone": name, "start": time}]
    scenario = documents.validate(data, Scenario, "dropout")
    return PilotChoice("rules").simulation([scenario], [0]).run().summary()


def main():
    names = load_scenario("formation").names
    for fault, link in product(("goes silent", "stops dead"), LINKS):
        flights = [fly(fault, LINKS[link], *case) for case in product(names, TIMES)]
        whole = sum(len(flight["not_arrived"]) == 1 for flight in flights)
        collisions = sum(flight["collisions"] for flight in flights)
        least = min(flight["min_separation"] for flight in flights)
        print(
            f"{fault}, link {link}: the rest arrived in {whole} of {len(flights)}, "
            f"{collisions} collisions, least distance {least:.2f} m"
        )


if __name__ == "__main__":
    main()

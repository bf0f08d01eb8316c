// Turns the ground station's states into frames for the map and the drone panel.
import {isPlaced} from "view/geometry";

const TRAIL = 30000, STEP = 300; // ms of track that are kept, and between its points

export class LiveFleet {
  #drones; #connection;
  #kept; // for each drone: its trail, and the route of its mission

  // `drones` have what never changes.
  constructor(drones, connection) {
    [this.#drones, this.#connection] = [drones, connection];
    this.#kept = drones.map(() => ({trail: [], plan: 0, route: undefined}));
  }

  frame({drones, marks, clock}) {
    return {marks, drones: drones.map((drone, row) => {
      const kept = this.#kept[row], here = isPlaced(drone) ? [[drone.x, drone.y]] : [];
      extend(kept.trail, drone, 1000 * clock);
      if (kept.plan !== drone.plan) this.#fetchRoute(drone, kept);
      return {
        ...this.#drones[row], ...kept.route && {route: kept.route}, ...drone,
        behind: () => [...kept.trail, ...here],
        ahead: () => drone.goal && !drone.stale ? [...here, drone.goal] : [],
      };
    })};
  }

  async #fetchRoute({name, plan}, kept) {
    Object.assign(kept, {plan, route: undefined});
    const route = await this.#connection.request(`routes/${name}/${plan}`).catch(() => null);
    if (kept.plan === plan) Object.assign(kept, route ? {route} : {plan: null}); // null asks again
  }
}

// A trail has rows of [x, y, time]. That of a lost drone stays, to show where it was going.
function extend(trail, drone, now) {
  if (drone.stale || !isPlaced(drone) || now - trail.at(-1)?.[2] < STEP) return;
  trail.push([drone.x, drone.y, now]);
  while (now - trail[0][2] > TRAIL) trail.shift();
}

// Distances in meters. A point is [x, y]; a drone or a mark is an object with x, y and z.

export const isPlaced = drone => Number.isFinite(drone?.x);
export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y, a.z - (b.z ?? a.z)); // an aircraft may state no height

// The item with the least cost, if that is under `limit`.
export function least(items, cost, limit = Infinity) {
  let best;
  for (const item of items) {
    const value = cost(item);
    if (value < limit) [best, limit] = [item, value];
  }
  return best;
}

// The drone or the other aircraft of a frame that is nearest to a drone.
export function nearestTraffic(drone, {drones, marks}) {
  const others = [...drones, ...marks.filter(({kind}) => kind === "aircraft")];
  return least(others.filter(other => other !== drone && isPlaced(other)), other => distance(drone, other));
}

// The point of a zone's outline that is nearest to a drone, seen from above.
export function nearestOn(zone, {x, y}) {
  if (zone.center) {
    const [cx, cy] = zone.center, angle = Math.atan2(y - cy, x - cx);
    return [cx + zone.radius * Math.cos(angle), cy + zone.radius * Math.sin(angle)];
  }
  const feet = zone.polygon.map(([ax, ay], index) => {
    const [bx, by] = zone.polygon.at(index - 1), dx = bx - ax, dy = by - ay;
    const share = Math.min(Math.max(((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy || 1), 0), 1);
    return [ax + share * dx, ay + share * dy];
  });
  return least(feet, ([px, py]) => Math.hypot(px - x, py - y));
}

// The zone that is nearest to a drone, its height counted.
export function nearestZone(zones, drone) {
  return least(zones, zone => {
    const [x, y] = nearestOn(zone, drone);
    const rise = Math.max((zone.base ?? -Infinity) - drone.z, drone.z - (zone.top ?? Infinity), 0);
    return Math.hypot(x - drone.x, y - drone.y, rise);
  });
}

// Says why a drone flies as it does, from its pilot's `reason` and the `cause` that it names.
import {isPlaced, nearestOn, nearestTraffic, nearestZone} from "view/geometry";

// One that speaks of a neighbor or an obstacle takes its name.
const REASONS = {
  none: () => "No safeguard is acting.",
  traffic: name => `The safety filter turns or brakes it, to stay clear of ${name}.`,
  obstacle: name => `The safety filter turns or brakes it, to stay clear of ${name}.`,
  fence: () => "The safety filter turns or brakes it, to stay inside the fence.",
  too_close: name => `It is moving away from ${name}, which is too close.`,
  making_way: name => `It is making way for ${name}.`,
  intruder: name => `It is dodging ${name}, which does not yield.`,
  waiting: name => `It waits for ${name}, which is in its way.`,
  unseen: () => "It slows, to be able to stop short of what its map does not show.",
  no_link: () => "It brakes: its radio is down, or it has yet to hear everyone.",
  bad_command: () => "It brakes: its guidance gave a command that is not a number.",
  held: () => "It holds: an order or a failsafe has stopped it.",
  no_odometry: () => "It brakes: it does not know where it is.",
};

// Returns a sentence, and a line from the drone to what it is avoiding, if that is on the map.
export function explain(drone, {drones, marks}, airspace) {
  const {reason, passing} = drone;
  if (!isPlaced(drone) || drone.stale || drone.phase === "landed") return {};
  const lineTo = point => point && [[drone.x, drone.y], point];
  const placeOf = name => {
    const other = [...drones, ...marks].find(each => each.name === name);
    return isPlaced(other) ? [other.x, other.y] : undefined;
  };
  const giving = drone.faults?.find(({name}) => name === "giving way")?.detail.match(/^to (.*?): /)?.[1];
  if (giving) return {text: `It is giving way to ${giving}.`, line: lineTo(placeOf(giving))};
  const say = REASONS[reason] ?? (() => reason ? `A safeguard is acting: ${reason.replaceAll("_", " ")}.` : "");
  if (reason === "obstacle") {
    // A pilot's map does not name its obstacles, and has the outside of a polygon fence among them.
    const fence = airspace.fence ? [{polygon: airspace.fence.polygon, name: "the fence"}] : [];
    const zone = nearestZone([...airspace.zones, ...fence], drone);
    return {text: say(zone ? `an obstacle (the nearest is ${zone.name})` : "an obstacle"), line: lineTo(zone && nearestOn(zone, drone))};
  }
  if (passing && (reason ?? "none") === "none") {
    return {text: `${say()} It is passing ${passing.name}: ${passing.text}.`.trim(), line: lineTo(placeOf(passing.name))};
  }
  if (drone.cause || !say.length) return {text: say(drone.cause), line: lineTo(placeOf(drone.cause))};
  const {name} = nearestTraffic(drone, {drones, marks}) ?? {}; // not every safeguard names its neighbor
  return {text: say(name ? `a neighbor (the nearest is ${name})` : "a neighbor"), line: lineTo(placeOf(name))};
}

// The drone panel: all that is known of one drone at one moment, live or recorded.
import {element, render} from "view/dom";
import {explain} from "view/explain";
import {bearing, fixed, meters, place} from "view/format";
import {distance, isPlaced, nearestTraffic} from "view/geometry";

const STEADY = 0.05; // m/s of climb, or of speed, that count as none

// Shows the first chosen drone of a frame. Returns the line to what it is avoiding, for the map.
export function showPanel(box, frame, airspace) {
  const drone = frame.drones.find(({name}) => name === frame.chosen[0]);
  const why = drone ? explain(drone, frame, airspace) : {};
  const shown = drone && {name: drone.name, color: drone.color, why: why.text, facts: facts(drone, frame), faults: drone.faults};
  render(box, shown ?? null, build);
  return why.line;
}

// Of a fault or an alert, which has the levels of ROS's diagnostics.
export const isError = ({level}) => level >= 2;

// In a recording, the detail is that at the time `since`.
export function faultItem(fault) {
  const {name, detail, remedy, since} = fault, onset = since === undefined ? "" : ` (at ${fixed(since)} s)`;
  const advice = remedy ? [element("small", {}, `Remedy: ${remedy}.`)] : [];
  return element("li", {className: isError(fault) ? "error" : ""}, element("strong", {}, name), onset, detail ? `: ${detail}` : "", ...advice);
}

function build(shown) {
  if (!shown) return [element("p", {className: "hint"}, "Choose a drone to see what it is doing, and why.")];
  const pairs = shown.facts.map(([name, text]) => element("div", {}, element("dt", {}, name), element("dd", {}, text)));
  return [
    element("h3", {}, element("span", {className: "swatch", style: `background: ${shown.color}`}), shown.name),
    element("p", {className: "why"}, shown.why ?? ""),
    element("dl", {}, ...pairs),
    element("ul", {className: "faults"}, ...(shown.faults ?? []).map(faultItem)),
  ];
}

// Pairs of a name and its text. What is not known is left out.
function facts(drone, frame) {
  const state = [["stage", drone.stage], ["phase", drone.phase !== drone.stage && drone.phase]];
  const rest = [
    ["goal", drone.goal && place(drone.goal)],
    ["mission", drone.mission],
    ["battery", Number.isFinite(drone.battery) && `${fixed(drone.battery, 0)}%`],
    ["link", drone.link],
  ];
  return [...state, ...isPlaced(drone) ? motion(drone, frame) : [], ...rest].filter(([, text]) => text);
}

function motion(drone, frame) {
  const position = [drone.stale ? "last at" : "position", place([drone.x, drone.y])];
  if (drone.stale) return [position, ["height", meters(drone.z)]];
  const nearest = nearestTraffic(drone, frame);
  const slot = frame.marks.find(({kind, name}) => kind === "slot" && name === drone.name);
  return [
    ["speed", `${fixed(drone.speed)} m/s` + change(drone.acceleration, 0.2, "speeding up", "braking", "m/s²")],
    ["height", meters(drone.z) + change(drone.climb, STEADY, "climbing", "sinking", "m/s")],
    ["course", drone.speed > STEADY && bearing(drone.course) + change(drone.turn, 2, "turning left", "turning right", "°/s")],
    position,
    ["nearest", nearest && `${nearest.name}, ${meters(distance(drone, nearest))}`],
    ["slot", slot && `${meters(distance(drone, slot))} away`],
  ];
}

function change(rate, threshold, rising, falling, unit) {
  return Math.abs(rate) > threshold ? `, ${rate > 0 ? rising : falling} at ${fixed(Math.abs(rate))} ${unit}` : "";
}

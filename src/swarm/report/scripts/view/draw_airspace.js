// Draws what never moves: the fence, the zones and the pads.
import {GRAY} from "view/sheet";

const LABELED = 40; // zones in view
const LABEL = "#555555";
const SOLID = {fill: "#bbbbbb"}, RAISED = {fill: "#bbbbbb55", stroke: "#999999", dash: [3, 3]};

export function drawAirspace(sheet, {fence, zones, pads}) {
  if (fence) sheet.outside(fence.polygon, "#eef0f2");
  for (const zone of zones) {
    const style = zone.base === null ? SOLID : RAISED;
    if (!zone.center) sheet.line(zone.polygon, style, true);
    else if (sheet.shows(zone.center, zone.radius)) sheet.circle(zone.center, zone.radius * sheet.scale, style);
  }
  if (fence) sheet.line(fence.polygon, {stroke: GRAY, width: 1.5, dash: [6, 4]}, true);
  for (const pad of pads) sheet.circle(pad, 9, {fill: "#eeeeee", stroke: "#aaaaaa"});
}

// The name, the floor and the ceiling of each zone that has them, and the heights of the fence.
export function labelAirspace(sheet, {fence, zones}) {
  if (fence && heights(fence)) sheet.label(fence.anchor, `fence: ${heights(fence)}`, 5, LABEL);
  const words = zone => [zone.named && zone.name.slice(0, 32), heights(zone)].filter(Boolean).join(", ");
  const labeled = zones.filter(zone => sheet.shows(zone.anchor) && words(zone));
  for (const zone of labeled.length <= LABELED ? labeled : []) sheet.label(zone.anchor, words(zone), -4, LABEL);
}

function heights({base, top}) {
  if (base === null) return top === null ? "" : `up to ${top} m`;
  return top === null ? `from ${base} m up` : `${base} to ${top} m`;
}

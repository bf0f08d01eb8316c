// The lanes under the slider: broken rules, orders, faults, unobserved spans and safeguards.
import {element, freshContext} from "view/dom";
import {least} from "view/geometry";
import {ALARM, GRAY, INK} from "view/sheet";

const REACH = 8; // pixels within which a click goes to a mark

export function showTimeline(box, state, recordings) {
  const events = test => recordings.flatMap(recording => recording.eventsOf(state.only).filter(test));
  const lanes = [
    ["violations", ALARM, () => events(event => event.bad)],
    ["orders", INK, () => events(event => event.kind === "order")],
    ["faults", "#E69F00", () => events(event => event.kind === "fault")],
    ["unobserved", GRAY, () => events(event => event.kind === "unobserved")],
  ].filter(([, , marks]) => marks().length);
  if (recordings.some(recording => recording.explained)) {
    lanes.push(["safeguards", "#0072B2", () => recordings.flatMap(recording => safeguards(recording, state.chosen[0]))]);
  }
  for (const [name, color, marks] of lanes) {
    const canvas = element("canvas", {className: "lane", role: "img", ariaLabel: `When there were ${name}`});
    box.append(element("span", {}, name), canvas);
    connectLane(canvas, state, color, marks);
  }
}

// The spans in which a safeguard acted on one drone, other than to hold it.
function safeguards(recording, name) {
  return recording.changes.spans(recording.rows.get(name), "reason").filter(({value}) => value && !["none", "held"].includes(value));
}

// `marks` returns objects with a time and perhaps an end.
function connectLane(canvas, state, color, marks) {
  const [start, end] = state.span, pixel = time => (Math.min(time, end) - start) / (end - start || 1) * canvas.clientWidth;
  const draw = () => {
    const pen = Object.assign(freshContext(canvas), {fillStyle: color});
    for (const {time, end} of marks()) {
      pen.fillRect(pixel(time) - 1, 0, pixel(end ?? time) - pixel(time) + 2, canvas.clientHeight);
    }
  };
  canvas.addEventListener("click", ({offsetX}) => {
    const mark = least(marks(), ({time}) => Math.abs(pixel(time) - offsetX), REACH);
    state.seek(mark?.time ?? start + offsetX / canvas.clientWidth * (end - start));
  });
  state.addEventListener("choice", draw);
  new ResizeObserver(draw).observe(canvas);
}

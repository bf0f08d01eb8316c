// Draws what moves: drones with their goals and tracks, other aircraft, and a formation's slots.
import {fixed} from "view/format";
import {isPlaced} from "view/geometry";
import {ALARM, GRAY, INK} from "view/sheet";

const DETAILED = 400, LABELED = 60; // drones in view
const SQUARE = [[1, 1], [1, -1], [-1, -1], [-1, 1]];
const DART = [[1.4, 0], [-1, 1], [-0.4, 0], [-1, -1]];
const LOOK_AHEAD = 30; // s of another aircraft's course that are drawn
const EDGE = 28; // pixels from the edge of the map, where an aircraft beyond it is drawn

const MARKS = {aircraft: drawAircraft, leader: drawSlot, slot: drawSlot, pin: drawPin};

const at = ({x, y}) => [x, y];
const colorOf = drone => drone.stale ? GRAY : drone.color;

export function drawTraffic(sheet, {drones, marks, chosen, cause}, region) {
  const seen = drones.filter(drone => isPlaced(drone) && sheet.shows(at(drone), 4 * drone.radius));
  const isChosen = drone => chosen.includes(drone.name), sparse = seen.length <= DETAILED;
  for (const drone of new Set([...sparse ? nearView(sheet, drones) : [], ...drones.filter(isChosen)])) {
    sheet.pen.globalAlpha = chosen.length && !isChosen(drone) ? 0.5 : 1;
    drawPaths(sheet, drone);
  }
  sheet.pen.globalAlpha = 1;
  for (const mark of marks) MARKS[mark.kind](sheet, mark);
  if (cause) sheet.line(cause, {stroke: INK, width: 1.5, dash: [4, 3]});
  for (const drone of sparse ? seen : []) drawRegion(sheet, drone, region);
  for (const drone of seen) drawBody(sheet, drone, sparse ? 5 : 1.5, isChosen(drone));
  const urgent = [...seen.filter(isChosen), ...seen.filter(drone => drone.stale)];
  for (const drone of new Set([...urgent, ...seen.length <= LABELED ? seen : []])) {
    const state = drone.stale ? "  not heard" : drone.phase === "landed" ? "" : `  ${fixed(drone.z)} m`;
    const text = drone.name.slice(0, 24) + state;
    sheet.label(at(drone), text, Math.max(drone.radius * sheet.scale, 5) + 9, drone.stale ? ALARM : INK);
  }
}

// The drones whose goals and tracks are drawn: all, or of a crowd those nearest to the view.
function nearView(sheet, drones) {
  if (drones.length <= DETAILED) return drones;
  const away = point => Math.hypot(point?.[0] - sheet.x, point?.[1] - sheet.y) || Infinity;
  return drones.map(drone => [Math.min(away(at(drone)), away(drone.goal)), drone])
    .sort((a, b) => a[0] - b[0]).slice(0, DETAILED).map(([, drone]) => drone);
}

function drawPaths(sheet, drone) {
  const stroke = colorOf(drone);
  if (drone.route) sheet.line(drone.route, {stroke: `${stroke}44`, width: 4});
  if (drone.goal) sheet.shape(drone.goal, SQUARE, 5 / sheet.scale, 0, {stroke, width: 1.5});
  sheet.line(drone.ahead(), {stroke, width: 1.5, dash: [2, 5]});
  sheet.line(drone.behind(), {stroke, width: 1.5});
}

// `region` is the outline of the conflict region, in radii.
function drawRegion(sheet, drone, region) {
  if (drone.stale || drone.phase === "landed") return;
  sheet.shape(at(drone), region, drone.radius, drone.course, {fill: `${drone.color}38`, stroke: drone.color});
}

// `least` is its smallest radius, in pixels.
function drawBody(sheet, drone, least, chosen) {
  const color = colorOf(drone), size = Math.max(drone.radius * sheet.scale, least);
  sheet.circle(at(drone), size, drone.stale ? {fill: "#ffffff", stroke: color, width: 2} : {fill: color});
  if (chosen) sheet.circle(at(drone), size + 2, {stroke: INK, width: 1.5});
  if (drone.alarm) sheet.circle(at(drone), size + 6, {stroke: ALARM, width: 2.5});
}

function drawSlot(sheet, mark) {
  const leader = mark.kind === "leader";
  sheet.shape(at(mark), SQUARE, (leader ? 4 : 7) / sheet.scale, Math.PI / 4, leader ? {fill: INK} : {stroke: INK});
  if (leader) sheet.label(at(mark), "leader", -20);
}

// A goal that has yet to be confirmed.
function drawPin(sheet, mark) {
  sheet.circle(at(mark), 10, {stroke: INK, width: 2, dash: [4, 3]});
  sheet.circle(at(mark), 2, {fill: INK});
}

// One that is out of view is drawn hollow at the edge of the map, in its direction.
function drawAircraft(sheet, aircraft) {
  const {x, y, course, speed} = aircraft, reach = speed * LOOK_AHEAD, color = aircraft.stale ? GRAY : ALARM;
  sheet.line([[x, y], [x + reach * Math.cos(course), y + reach * Math.sin(course)]], {stroke: color, dash: [8, 5]});
  const [dx, dy] = [x - sheet.x, y - sheet.y];
  const room = (pixels, offset) => pixels / sheet.scale / Math.abs(offset);
  const share = Math.min(1, room(sheet.width / 2 - 2 * EDGE, dx), room(sheet.height / 2 - EDGE, dy));
  const point = [sheet.x + share * dx, sheet.y + share * dy];
  sheet.shape(point, DART, 8 / sheet.scale, course, share < 1 ? {stroke: color, width: 1.5} : {fill: color});
  const state = aircraft.stale ? "not heard" : aircraft.z === null ? "height unknown" : `${fixed(aircraft.z, 0)} m`;
  sheet.label(point, `${aircraft.name.slice(0, 24)}  ${state}`, 14, color);
  if (share < 1) sheet.label(point, `${fixed(Math.hypot(dx, dy), 0)} m away`, -23, color);
}

// The animated map. Positions are in meters from `flight.origin`, and times in seconds.
"use strict";
const flight = JSON.parse(document.getElementById("flight").textContent);
const [map, slider, clock, play, speed] = ["map", "time", "clock", "play", "speed"]
  .map(id => document.getElementById(id));
const rows = [...document.querySelectorAll("#events tbody tr")];
const separation = document.querySelector("#separation .plot");
const pen = map.getContext("2d");
const TRAIL = 30, DETAILED = 400, NAMED = 30; // seconds; drones in view; drones in view

function unpack(text) {
  const raw = atob(text), bytes = new Uint8Array(raw.length);
  for (let i = 0; i < raw.length; i++) bytes[i] = raw.charCodeAt(i);
  return new Float32Array(bytes.buffer);
}
for (const key of ["discs", "radii", "goals", "starts", "times", "x", "y", "z", "course"]) {
  flight[key] = unpack(flight[key]);
}
flight.polygons = flight.polygons.map(unpack);

// `x` and `y` are at the middle of the map, and `width` meters at least are in view.
const view = {x: 0, y: 0, width: 1, height: 1, time: flight.span[0], chosen: [], pointer: null, playing: null};
const scale = () => Math.min(map.clientWidth / view.width, map.clientHeight / view.height);
const colorOf = drone => flight.colors[drone % flight.colors.length];

// Where a drone is at a time, with the index of its sample before; null while it is absent.
function poseAt(drone, time) {
  const t = Math.fround(time - flight.span[0]), {times, x, y, z, course} = flight;
  let low = flight.starts[drone], high = flight.starts[drone + 1] - 1;
  if (high < low) return null;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (times[middle] <= t) low = middle; else high = middle;
  }
  if (t >= times[high]) low = high; else if (t <= times[low]) high = low;
  const share = high > low ? (t - times[low]) / (times[high] - times[low]) : 0;
  const mix = values => values[low] + share * (values[high] - values[low]);
  return isNaN(mix(x)) ? null : {drone, index: low, x: mix(x), y: mix(y), z: mix(z), course: course[high]};
}

function draw() {
  const width = map.clientWidth, height = map.clientHeight, k = scale();
  map.width = width * devicePixelRatio;
  map.height = height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  const at = (x, y) => [width / 2 + (x - view.x) * k, height / 2 - (y - view.y) * k];
  const seen = flight.names.map((_, drone) => poseAt(drone, view.time)).filter(pose => {
    const room = pose && 4 * flight.radii[pose.drone];
    return pose && Math.abs(pose.x - view.x) < width / 2 / k + room && Math.abs(pose.y - view.y) < height / 2 / k + room;
  });
  drawAirspace(at, k);
  const alarmed = new Set(flight.rows.flatMap(row => row.bad && Math.abs(row.time - view.time) < 0.5 ? row.drones : []));
  for (const pose of seen) {
    const chosen = view.chosen.includes(pose.drone);
    pen.globalAlpha = chosen || !view.chosen.length ? 1 : 0.35;
    pen.fillStyle = pen.strokeStyle = colorOf(pose.drone);
    if (seen.length <= DETAILED) drawDetail(pose, at);
    drawBody(pose, at, k, alarmed.has(pose.drone), chosen || seen.length <= NAMED);
  }
  pen.globalAlpha = 1;
  drawLegend(seen, at, k, height);
}

function circle([left, top], radius) {
  pen.beginPath();
  pen.arc(left, top, radius, 0, 2 * Math.PI);
}

function drawAirspace(at, k) {
  const {discs, polygons, fence} = flight;
  pen.fillStyle = "#bbb";
  for (let i = 0; i < discs.length; i += 3) {
    circle(at(discs[i], discs[i + 1]), discs[i + 2] * k);
    pen.fill();
  }
  for (const corners of polygons) {
    pen.beginPath();
    for (let i = 0; i < corners.length; i += 2) pen.lineTo(...at(corners[i], corners[i + 1]));
    pen.fill();
  }
  if (!fence) return;
  const [[x0, y0], [x1, y1]] = fence;
  pen.strokeStyle = "#777";
  pen.setLineDash([6, 4]);
  pen.strokeRect(...at(x0, y1), (x1 - x0) * k, (y1 - y0) * k);
  pen.setLineDash([]);
}

// The track from a drone onward (`step` 1) or back (-1), as far as TRAIL or a gap.
function drawTrack({drone, x, y}, first, step, at) {
  pen.beginPath();
  pen.moveTo(...at(x, y));
  for (let i = first; i >= flight.starts[drone] && i < flight.starts[drone + 1] && !isNaN(flight.x[i]); i += step) {
    pen.lineTo(...at(flight.x[i], flight.y[i]));
    if (Math.abs(flight.span[0] + flight.times[i] - view.time) > TRAIL) break;
  }
  pen.stroke();
}

// The goal, the track and the conflict region.
function drawDetail(pose, at) {
  const {drone, x, y, course} = pose, radius = flight.radii[drone];
  const [left, top] = at(flight.goals[2 * drone], flight.goals[2 * drone + 1]);
  pen.strokeRect(left - 4, top - 4, 8, 8);
  pen.setLineDash([2, 5]);
  drawTrack(pose, pose.index + 1, 1, at);
  pen.setLineDash([]);
  drawTrack(pose, pose.index, -1, at);
  const cos = radius * Math.cos(course), sin = radius * Math.sin(course);
  pen.beginPath();
  for (const [ahead, port] of flight.hexagon) pen.lineTo(...at(x + cos * ahead - sin * port, y + sin * ahead + cos * port));
  pen.closePath();
  pen.stroke();
  pen.fillStyle = colorOf(drone) + "38";
  pen.fill();
  pen.fillStyle = colorOf(drone);
}

function drawBody({drone, x, y}, at, k, alarmed, named) {
  const [left, top] = at(x, y), size = Math.max(flight.radii[drone] * k, 1.5);
  circle([left, top], size);
  pen.fill();
  if (alarmed) {
    circle([left, top], size + 5);
    pen.strokeStyle = flight.alarm;
    pen.lineWidth = 2.5;
    pen.stroke();
    pen.lineWidth = 1;
  }
  if (!named) return;
  pen.fillStyle = "#222";
  pen.textAlign = "center";
  pen.fillText(flight.names[drone], left, top - size - 8);
}

// The scale bar, and the position of the drone under the pointer.
function drawLegend(seen, at, k, height) {
  const meters = 10 ** Math.floor(Math.log10(200 / k));
  pen.fillStyle = "#222";
  pen.textAlign = "left";
  pen.fillRect(10, height - 12, meters * k, 2);
  pen.fillText(`${+meters.toPrecision(1)} m`, 10, height - 17);
  const pointed = view.pointer && seen.find(pose => {
    const [left, top] = at(pose.x, pose.y);
    return Math.hypot(left - view.pointer[0], top - view.pointer[1]) < Math.max(flight.radii[pose.drone] * k, 8);
  });
  if (!pointed) return;
  const place = [pointed.x + flight.origin[0], pointed.y + flight.origin[1], pointed.z];
  pen.fillText(`${flight.names[pointed.drone]} at (${place.map(value => value.toFixed(1)).join(", ")}) m`, 10, 18);
}

function show(time) {
  slider.value = view.time = Math.min(Math.max(time, flight.span[0]), flight.span[1]);
  clock.value = `${view.time.toFixed(1)} s`;
  draw();
  if (separation?.layout && !view.playing) {
    const line = {color: "#777", width: 1};
    Plotly.relayout(separation, {shapes: [{type: "line", x0: view.time, x1: view.time, yref: "paper", y0: 0, y1: 1, line}]});
  }
}

function choose(index) {
  rows.forEach((row, i) => i === index ? row.setAttribute("aria-current", "true") : row.removeAttribute("aria-current"));
  view.chosen = flight.rows[index]?.drones ?? [];
}

function jump(index) {
  const {time, drones} = flight.rows[index];
  const poses = drones.map(drone => poseAt(drone, time)).filter(Boolean);
  choose(index);
  if (poses.length) {
    for (const axis of "xy") view[axis] = poses.reduce((sum, pose) => sum + pose[axis], 0) / poses.length;
    view.width = view.height = 24 * Math.max(...drones.map(drone => flight.radii[drone]));
  }
  pause(time);
  map.scrollIntoView({block: "nearest"});
}

function fit() {
  const [[x0, y0], [x1, y1]] = flight.extent;
  Object.assign(view, {x: (x0 + x1) / 2, y: (y0 + y1) / 2, width: x1 - x0, height: y1 - y0});
  choose(-1);
  draw();
}

function pause(time = view.time) {
  cancelAnimationFrame(view.playing);
  view.playing = null;
  play.textContent = "Play";
  show(time);
}

function start() {
  let before = null;
  if (view.time >= flight.span[1]) view.time = flight.span[0];
  play.textContent = "Pause";
  view.playing = requestAnimationFrame(function step(now) {
    show(view.time + (now - (before ?? now)) / 1000 * speed.value);
    before = now;
    if (view.time < flight.span[1]) view.playing = requestAnimationFrame(step); else pause();
  });
}

// Aircraft begin on the ground, where they are not drawn: the page opens once all have been seen.
function opening() {
  let latest = 0;
  flight.names.forEach((_, drone) => {
    let first = flight.starts[drone];
    while (first < flight.starts[drone + 1] && isNaN(flight.x[first])) first++;
    if (first < flight.starts[drone + 1]) latest = Math.max(latest, flight.times[first]);
  });
  return flight.span[0] + latest;
}

view.time = opening();
[slider.min, slider.max] = flight.span;
slider.oninput = () => pause(+slider.value);
play.onclick = () => view.playing ? pause() : start();
document.getElementById("fit").onclick = fit;
rows.forEach((row, index) => {
  row.onclick = () => jump(index);
  row.onkeydown = event => event.key === "Enter" && jump(index);
});
map.onpointermove = event => {
  const before = view.pointer;
  view.pointer = [event.offsetX, event.offsetY];
  if (event.buttons && before) {
    view.x -= (event.offsetX - before[0]) / scale();
    view.y += (event.offsetY - before[1]) / scale();
  }
  draw();
};
map.onpointerleave = () => { view.pointer = null; };
map.onwheel = event => {
  event.preventDefault();
  const factor = Math.exp(event.deltaY / 500), shift = (1 - factor) / scale();
  view.x += (event.offsetX - map.clientWidth / 2) * shift;
  view.y -= (event.offsetY - map.clientHeight / 2) * shift;
  view.width *= factor;
  view.height *= factor;
  draw();
};
separation?.on("plotly_click", event => pause(event.points[0].x));
addEventListener("resize", draw);
fit();
slider.value = view.time;
clock.value = `${view.time.toFixed(1)} s`;

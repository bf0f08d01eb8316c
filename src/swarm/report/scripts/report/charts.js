// The charts over time: the separation of the nearest pair, and the drones' heights.
import {element} from "view/dom";
import {least} from "view/geometry";

const SNAP = 4; // pixels either side of a click, in which the lowest point is meant
const HEIGHT_POINTS = 10000, CHOSEN_POINTS = 4000; // of all drones together, and of a chosen one
const PLOTTED = 300; // drones, evenly picked, whose heights are drawn unless they are chosen

// `jump` is called with a time and the rows of the drones that matter at it.
export function connectSeparation(plot, state, jump) {
  plot.on("plotly_click", ({points: [{x: clicked}]}) => {
    const {x, y, customdata} = plot.data[0], scale = pixelsPerSecond(plot);
    const near = [...x.keys()].filter(i => y[i] !== null && Math.abs(x[i] - clicked) * scale <= SNAP);
    const lowest = least(near, i => y[i]);
    jump({time: x[lowest], drones: customdata[lowest]});
  });
  addCursor(plot, state);
}

export function connectHeights(plot, state, recording, jump) {
  const {drones, tracks} = recording, step = Math.ceil(drones.length / PLOTTED);
  const line = (row, count, width) => {
    const points = tracks.heights(row, count), name = asText(drones[row].name);
    return {
      x: points.map(([time]) => time), y: points.map(([, height]) => height), meta: {row, name},
      mode: "lines", line: {color: drones[row].color, width}, showlegend: false,
      hovertemplate: "%{y:.1f} m at %{x:.1f} s<br>%{meta.name}<extra></extra>",
    };
  };
  const rows = [...drones.keys()].filter(row => row % step === 0);
  const all = rows.map(row => line(row, HEIGHT_POINTS / rows.length, 1));
  let shown;
  state.addEventListener("choice", () => {
    if (shown === state.chosen) return;
    const chosen = (shown = state.chosen).map(name => recording.rows.get(name)).filter(row => row !== undefined);
    const others = all.map(trace => ({...trace, opacity: chosen.length ? 0.25 : 1}));
    Plotly.react(plot, [...others, ...chosen.map(row => line(row, CHOSEN_POINTS, 2.5))], plot.layout);
  });
  plot.on("plotly_click", ({points: [{x, data}]}) => jump({time: x, drones: [data.meta.row]}));
  addCursor(plot, state);
}

// Plotly reads tags in its text.
const asText = text => element("span", {}, text).innerHTML;

function pixelsPerSecond({layout: {margin, xaxis: {range}}, clientWidth}) {
  return (clientWidth - margin.l - margin.r) / (range[1] - range[0]);
}

// The cursor is an element over the plot, since plotly is too slow to redraw on every frame.
function addCursor(plot, state) {
  const {margin} = plot.layout;
  const cursor = element("div", {className: "cursor", style: `top: ${margin.t}px; bottom: ${margin.b}px`});
  const move = () => {
    const [start, end] = plot.layout.xaxis.range;
    cursor.hidden = state.time < start || state.time > end;
    cursor.style.left = `${margin.l + (state.time - start) * pixelsPerSecond(plot)}px`;
  };
  plot.append(cursor);
  plot.on("plotly_afterplot", move);
  state.addEventListener("time", move);
}

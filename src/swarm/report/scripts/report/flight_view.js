// One flight of a report: its map, drone panel, events and charts.
import {connectHeights, connectSeparation} from "report/charts";
import {showEvents} from "report/event_list";
import {isPlaced} from "view/geometry";
import {FleetMap} from "view/map";
import {showPanel} from "view/panel";

const CLOSE_UP = 12; // radii round the drones of an event that are brought into view

// Returns the map.
export function showFlight(box, state, recording) {
  const part = name => box.querySelector(`.${name}`);
  const map = new FleetMap(part("map"), recording.airspace);
  const draw = () => {
    const frame = recording.frame(state.time, state.chosen);
    const followed = state.following && frame.drones[recording.rows.get(state.chosen[0])];
    if (isPlaced(followed)) map.view = {x: followed.x, y: followed.y};
    map.show({...frame, cause: showPanel(part("panel"), frame, recording.airspace)});
  };
  const jump = ({time, drones: rows}) => {
    const names = rows.map(row => recording.drones[row].name), kept = names.includes(state.only);
    const chosen = kept ? [...new Set([state.only, ...names])] : names;
    state.seek(time);
    state.choose({chosen, following: false, only: kept ? state.only : null});
    const {drones} = recording.frame(time, []), placed = rows.map(row => drones[row]).filter(isPlaced);
    if (placed.length) map.fit(boxRound(placed));
    part("map").scrollIntoView({block: "nearest"});
  };
  map.addEventListener("pick", ({detail: {drone}}) => state.choose(drone
    ? {chosen: [drone.name], only: state.only && drone.name}
    : {chosen: [], following: false, only: null}));
  map.addEventListener("drag", () => state.choose({following: false}));
  state.addEventListener("time", draw);
  state.addEventListener("choice", draw);
  showEvents(part("events"), state, recording, jump);
  if (part("separation")) connectSeparation(part("separation .plot"), state, jump);
  connectHeights(part("heights .plot"), state, recording, jump);
  return map;
}

function boxRound(drones) {
  const room = CLOSE_UP * Math.max(...drones.map(drone => drone.radius));
  const corner = (pick, sign) => ["x", "y"].map(axis => pick(...drones.map(drone => drone[axis])) + sign * room);
  return [corner(Math.min, -1), corner(Math.max, 1)];
}

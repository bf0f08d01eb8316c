// The page of one recorded flight, or of two side by side on one clock.
import {connectClock, connectSearch} from "report/controls";
import {showFlight} from "report/flight_view";
import {Recording} from "report/recording";
import {State} from "report/state";
import {showTimeline} from "report/timeline";
import {byId, embedded} from "view/dom";

const recordings = embedded("flights").map(data => new Recording(data));
const [first] = recordings;
const span = [first.span[0], Math.max(...recordings.map(recording => recording.span[1]))];
export const state = new State(span, first.opening);
export const maps = [...document.querySelectorAll(".flight")].map((box, i) => showFlight(box, state, recordings[i]));

// Two maps show the same place, except while each follows its own drone.
let moving = false;
for (const map of maps) {
  map.addEventListener("move", () => {
    if (moving || state.following) return;
    moving = true;
    for (const other of maps) if (other !== map) other.view = map.view;
    moving = false;
  });
}

function showAll() {
  state.choose({chosen: [], following: false, only: null});
  maps[0].fit();
}

connectClock(state, first.epoch);
connectSearch(state, first.drones.map(({name}) => name));
showTimeline(byId("timeline"), state, recordings);
byId("fit").addEventListener("click", showAll);
showAll();
state.seek();

// The ground station's page.
import {Connection} from "ground/connection";
import {connectTable} from "ground/fleet_table";
import {GoalForm} from "ground/goal_form";
import {showHeadline} from "ground/headline";
import {LiveFleet} from "ground/live_fleet";
import {showAlerts, showOrders} from "ground/logs";
import {OrderBar} from "ground/order_bar";
import {Selection} from "ground/selection";
import {byId, embedded} from "view/dom";
import {FleetMap} from "view/map";
import {showPanel} from "view/panel";

const CHECK_PERIOD = 100; // ms between two checks that data is still coming

const setup = embedded("setup"), names = setup.drones.map(({name}) => name);
const connection = new Connection(setup), selection = new Selection(names);
const fleet = new LiveFleet(setup.drones, connection);
const showRows = connectTable(byId("fleet").firstElementChild, setup.drones, selection);
const goal = new GoalForm(byId("goal"), selection, (verb, to) => orderBar.give(verb, {to}));
const orderBar = new OrderBar(connection, selection, () => goal.open());
export const map = new FleetMap(document.querySelector(".map"), setup.airspace);
let state = {drones: [], alerts: []}, frame = {drones: [], marks: []};

function draw() {
  const shown = {drones: frame.drones, marks: [...frame.marks, ...goal.marks], chosen: selection.chosen};
  map.show({...shown, cause: showPanel(document.querySelector(".panel"), shown, setup.airspace)});
}

function show(next) {
  frame = fleet.frame(state = next);
  draw();
  showRows(frame.drones);
  showAlerts(byId("alerts"), state.alerts);
  showOrders(byId("given"), state.orders);
  orderBar.show(state);
}

map.addEventListener("pick", ({detail: {drone, point}}) => {
  if (drone) selection.set([drone.name]);
  else if (!setup.takes_orders) selection.set(names);
  else if (selection.names.length) goal.open(point, map.sheet.scale);
});
byId("fit").addEventListener("click", () => map.fit());
selection.addEventListener("change", draw);
goal.addEventListener("change", draw);
map.fit();
selection.set(names);
connection.watch(show);
setInterval(() => showHeadline(setup, state, connection.stoppedFor), CHECK_PERIOD);

// The alerts, and the orders with their answers.
import {element, render} from "view/dom";
import {isError} from "view/panel";

export function showAlerts(list, alerts) {
  render(list, alerts, () => alerts.length ? alerts.map(alertItem) : [none()]);
}

export function showOrders(list, orders) {
  const item = order => element("li", {}, timeOf(order.time), element("span", {}, ...outcomeOf(order)));
  render(list, orders, () => orders.length ? orders.map(item) : [none()]);
}

export const alertText = ({sources, name, detail}) => [sources, name, detail].filter(Boolean).join(": ");

// An order in words, and then who has answered what. `failure` is why the station did not take it.
export function outcomeOf({text, accepted, waiting, refusals = [], failure}) {
  const refused = ({drones, why}) => why === "no answer" ? `No answer from ${drones}` : `Refused by ${drones}: ${why}`;
  const parts = [
    ["refused", failure && `Failed: ${failure}`],
    ...refusals.map(refusal => ["refused", refused(refusal)]),
    ["accepted", accepted && `Accepted by ${accepted}`],
    ["waiting", waiting && `Waiting for ${waiting}`],
  ];
  const said = parts.filter(([, words]) => words).map(([className, words]) => element("span", {className}, ` ${words}.`));
  return [element("strong", {}, `${text}.`), ...said];
}

function alertItem(alert) {
  const note = alert.cleared ? `Cleared at ${timeOf(alert.cleared).textContent}.` : alert.remedy && `Remedy: ${alert.remedy}.`;
  return element("li", {className: alert.cleared ? "cleared" : isError(alert) ? "error" : ""},
    timeOf(alert.since), element("span", {}, alertText(alert), element("small", {}, note)));
}

const none = () => element("li", {className: "none"}, "None.");
const timeOf = seconds => element("time", {}, new Date(1000 * seconds).toTimeString().slice(0, 8));

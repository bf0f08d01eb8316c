// What an operator must see at a glance: the gravest alert, and whether the data has stopped.
import {alertText} from "ground/logs";
import {byId, setText} from "view/dom";
import {isError} from "view/panel";

// `stoppedFor` is in seconds, and 0 while states are coming.
export function showHeadline({title, takes_orders}, {drones, alerts, verdict}, stoppedFor) {
  if (verdict) return showVerdict(title, verdict);
  const active = alerts.filter(alert => !alert.cleared), banner = byId("banner");
  const more = active.length > 1 ? ` (and ${active.length - 1} more)` : "";
  const stopped = takes_orders
    ? "No data from the ground station. The drones go on with their last orders."
    : "No data: the flight's program has stopped.";
  document.body.classList.toggle("stopped", stoppedFor > 0);
  banner.hidden = !stoppedFor && !active.length;
  banner.classList.toggle("error", stoppedFor > 0 || active.some(isError));
  setText(banner, stoppedFor ? stopped : active.length ? alertText(active[0]).slice(0, 120) + more : "");
  setText(byId("summary"), stoppedFor ? `No data for ${Math.ceil(stoppedFor)} s` : summary(drones));
  document.title = (stoppedFor ? "(no data) " : active.length ? `(${active.length}) ` : "") + title;
}

function showVerdict(title, verdict) {
  const banner = byId("banner");
  document.body.classList.remove("stopped");
  [banner.hidden, banner.className] = [false, verdict.startsWith("SAFE") ? "safe" : "error"];
  setText(banner, verdict);
  setText(byId("summary"), "The flight has ended");
  document.title = title;
}

function summary(drones) {
  const counts = {"flying": 0, "on the ground": 0, "not heard": 0, "starting": 0};
  for (const {stage, phase} of drones) counts[["not heard", "starting"].includes(stage) ? stage : phase === "landed" ? "on the ground" : "flying"]++;
  return Object.entries(counts).filter(([, count]) => count).map(([what, count]) => `${count} ${what}`).join(", ");
}

// The table of events. It is one stop for Tab; the arrow keys move within it.
import {element, setText} from "view/dom";
import {fixed, timeOfDay} from "view/format";

// `jump` is called with the event of a row that is chosen.
export function showEvents(box, state, recording, jump) {
  const body = box.querySelector("tbody"), count = box.querySelector(".count");
  let listed = [], filter;
  const list = () => {
    if (filter === state.only) return;
    const events = recording.eventsOf(filter = state.only);
    listed = events.slice(0, recording.listed).sort((a, b) => a.time - b.time);
    body.replaceChildren(...listed.map((event, index) => row(event, index, recording.epoch)));
    const collision = body.querySelector(".contact"); // the first is brought into view, under the header
    box.querySelector(".rows").scrollTop = collision ? collision.offsetTop - body.offsetTop : 0;
    const total = filter === null ? recording.event_count : events.length, whose = filter === null ? "" : ` of ${filter}`;
    const share = listed.length < total ? `The gravest ${listed.length} of ` : "";
    setText(count, `${share}${total.toLocaleString("en")} ${total === 1 ? "event" : "events"}${whose}.`);
  };
  const choose = target => {
    body.querySelector("[aria-current]")?.removeAttribute("aria-current");
    target.ariaCurrent = "true";
    jump(listed[target.sectionRowIndex]);
  };
  body.addEventListener("click", event => choose(event.target.closest("tr")));
  body.addEventListener("focusin", ({target}) => {
    body.querySelector("[tabindex='0']").tabIndex = -1;
    target.tabIndex = 0;
  });
  body.addEventListener("keydown", event => {
    const {target, key} = event, next = {ArrowDown: target.nextSibling, ArrowUp: target.previousSibling}[key];
    if (next) next.focus(); else if (key === "Enter") choose(target); else return;
    event.preventDefault();
  });
  state.addEventListener("choice", list);
}

function row({time, outcome, text, distance, bad, contact}, index, epoch) {
  const day = epoch === null ? [] : [element("small", {}, timeOfDay(epoch + time))];
  return element("tr", {tabIndex: index ? -1 : 0, className: contact ? "contact" : ""},
    element("td", {}, fixed(time), ...day),
    element("td", {className: bad ? "bad" : ""}, outcome),
    element("td", {}, text),
    element("td", {}, distance === undefined ? "" : fixed(distance, 2)));
}

// A row for each drone. A click on one chooses that drone alone; its box adds it to the others.
import {byId, element, render, setText} from "view/dom";
import {fixed, meters} from "view/format";
import {isPlaced} from "view/geometry";
import {faultItem} from "view/panel";

// Returns the function that shows a frame's drones.
export function connectTable(table, drones, selection) {
  const rows = drones.map(drone => buildRow(drone, selection)), all = table.querySelector("#all");
  table.append(...rows.map(row => row.body));
  all.addEventListener("change", () => selection.set(all.checked ? drones.map(({name}) => name) : []));
  selection.addEventListener("change", () => {
    all.checked = selection.whole;
    all.indeterminate = !selection.whole && selection.names.length > 0;
    rows.forEach(({body, box}, i) => {
      box.checked = selection.names.includes(drones[i].name);
      body.classList.toggle("chosen", selection.chosen.includes(drones[i].name));
    });
    const [first] = selection.chosen, pane = table.parentElement;
    if (selection.chosen.length === 1 && pane.scrollHeight > pane.clientHeight) byId(`row-${first}`).scrollIntoView({block: "nearest"});
  });
  return present => {
    const remedied = new Set(); // a fault that all share would crowd the table with one remedy
    const once = fault => remedied.has(fault.name) ? {...fault, remedy: ""} : remedied.add(fault.name) && fault;
    present.forEach((drone, i) => showRow(rows[i], {...drone, faults: drone.faults.map(once)}));
  };
}

function buildRow({name, color}, selection) {
  const box = element("input", {type: "checkbox", ariaLabel: name});
  const cells = Object.fromEntries(["stage", "height", "battery", "link"].map(className => [className, element("td", {className})]));
  const swatch = element("span", {className: "swatch", style: `background: ${color}`});
  const notes = element("td", {colSpan: document.body.matches(".watching") ? 4 : 5}); // less the battery's column
  const body = element("tbody", {id: `row-${name}`},
    element("tr", {className: "facts"}, element("th", {scope: "row"}, box, swatch, name), ...Object.values(cells)),
    element("tr", {className: "notes"}, notes));
  cells.battery.classList.add("orders"); // a simulation has none
  body.addEventListener("click", ({target}) => {
    const others = target === box ? selection.names.filter(other => other !== name) : [];
    selection.set(target === box && !box.checked ? others : [...others, name]);
  });
  return {body, box, cells, notes};
}

function showRow({body, cells, notes}, drone) {
  body.classList.toggle("stale", drone.stale);
  cells.battery.classList.toggle("low", drone.faults.some(({name}) => name === "low battery"));
  setText(cells.stage, drone.stage);
  setText(cells.height, isPlaced(drone) ? meters(drone.z) : "–");
  setText(cells.battery, drone.battery === null ? "–" : `${fixed(drone.battery, 0)}%`);
  setText(cells.link, drone.link);
  render(notes, [drone.mission, drone.faults], ([mission, faults]) => [
    ...mission ? [element("p", {className: "mission"}, `Mission ${mission}`)] : [],
    element("ul", {className: "faults"}, ...faults.map(faultItem)),
  ]);
}

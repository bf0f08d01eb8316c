// The goal that an operator has clicked or typed. Nothing is sent until it is confirmed.
import {setText} from "view/dom";

// Event: "change". `send` is given an order's verb and its goal.
export class GoalForm extends EventTarget {
  #form; #opener = null;

  constructor(form, selection, send) {
    super();
    this.#form = form;
    const formation = () => selection.names.length > 1;
    form.addEventListener("input", () => this.dispatchEvent(new Event("change")));
    form.addEventListener("reset", () => this.#close());
    form.addEventListener("submit", event => {
      event.preventDefault();
      send(formation() ? "formation" : "goto", ["x", "y", "z"].map(axis => form.elements[axis].value).filter(Boolean));
      form.reset();
    });
    addEventListener("keydown", ({key}) => key === "Escape" && form.reset());
    selection.addEventListener("change", () => {
      if (!selection.names.length) form.reset();
      setText(form.querySelector(".primary"), `Send ${selection}${formation() ? " in formation" : ""}`);
    });
  }

  // The goal as marks for the map: one, or none.
  get marks() {
    const [x, y] = ["x", "y"].map(axis => this.#form.elements[axis].valueAsNumber);
    return this.#form.hidden || Number.isNaN(x + y) ? [] : [{kind: "pin", x, y}];
  }

  // Opens at a point of the map, which has `scale` pixels a meter; or else empty, for typing.
  open(point, scale) {
    const {x, y} = this.#form.elements, digits = scale > 20 ? 2 : 1;
    if (point) [x.value, y.value] = point.map(value => value.toFixed(digits));
    if (!this.#form.contains(document.activeElement)) this.#opener = document.activeElement;
    this.#form.hidden = false;
    (point ? this.#form.querySelector(".primary") : x).focus();
    this.dispatchEvent(new Event("change"));
  }

  #close() {
    if (this.#form.contains(document.activeElement)) this.#opener?.focus({preventScroll: true});
    this.#form.hidden = true;
    this.dispatchEvent(new Event("change"));
  }
}

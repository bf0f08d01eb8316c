// The buttons that give orders, the question before a take-off, and the answer to the last order.
import {outcomeOf} from "ground/logs";
import {byId, render, setText} from "view/dom";

// The orders that ask first, each with its question and the word that confirms it.
const QUESTIONS = {
  takeoff: whom => [`Arm ${whom}, and take off? Everyone must stand clear.`, "Yes, take off"],
  start: whom => [`Start the mission of ${whom}? A drone on the ground arms and takes off.`, "Yes, start"],
  excuse: whom => [`Are you sure that ${whom} is not in the air? The others will stop keeping clear of it.`, "Yes, excuse it"],
};

export class OrderBar {
  #connection; #selection; #last = null; #orders = []; #asking = null;

  // `openGoal` is called by the button "Go to".
  constructor(connection, selection, openGoal) {
    [this.#connection, this.#selection] = [connection, selection];
    const actions = {goto: openGoal, mission: () => byId("file").click()};
    for (const button of document.querySelectorAll("[data-verb]")) {
      const {verb} = button.dataset;
      button.addEventListener("click", actions[verb] ?? (() => verb in QUESTIONS ? this.#ask(button) : this.give(verb)));
    }
    byId("file").addEventListener("change", async ({target}) => {
      if (target.files.length) await this.give("mission", {file: target.files[0]});
      target.value = ""; // or the same file could not be chosen again
    });
    this.#connectQuestion();
    this.#connectHoldAll();
    byId("unlock").addEventListener("submit", event => {
      event.preventDefault();
      connection.unlock(byId("token").value);
      event.target.reset();
    });
    selection.addEventListener("change", () => this.#address());
  }

  // Gives an order to the selected drones, unless it names others.
  async give(verb, options = {}, drones = this.#selection.whole ? ["all"] : this.#selection.names) {
    this.#dismiss();
    const last = this.#last = {text: `${verb} ${drones.join(", ")}`, waiting: "the ground station"};
    this.#answer();
    try {
      last.id = await this.#connection.order(verb, drones, options);
    } catch ({message}) {
      Object.assign(last, {waiting: "", failure: message});
    }
    this.#answer();
  }

  show({authorized, orders, drones}) {
    const [name, ...more] = this.#selection.names;
    this.#orders = orders;
    byId("unlock").hidden = authorized;
    document.querySelector("[data-verb=excuse]").hidden =
      more.length > 0 || drones.length < 2 || drones.find(drone => drone.name === name)?.stage !== "not heard";
    this.#answer();
  }

  #answer() {
    const order = this.#orders.find(({id}) => id === this.#last?.id) ?? this.#last;
    render(byId("answer"), order, () => order ? outcomeOf(order) : []);
  }

  #address() {
    const count = this.#selection.names.length;
    this.#dismiss();
    setText(byId("whom"), count ? `Orders for ${this.#selection}` : "Choose a drone to give orders");
    for (const button of byId("verbs").children) button.disabled = button.dataset.verb === "mission" ? count !== 1 : !count;
  }

  // The question is no modal dialog, which would put "Hold all" out of reach.
  #ask(button) {
    const form = byId("question"), [question, yes] = QUESTIONS[button.dataset.verb](this.#selection);
    this.#asking = button;
    setText(byId("asked"), question);
    setText(form.querySelector(".primary"), yes);
    form.hidden = false;
    form.querySelector("[type=reset]").focus(); // so that a key that is held down confirms nothing
  }

  #dismiss() {
    const form = byId("question");
    if (form.contains(document.activeElement)) this.#asking?.focus();
    [form.hidden, this.#asking] = [true, null];
  }

  #connectQuestion() {
    const form = byId("question");
    form.addEventListener("submit", event => {
      event.preventDefault();
      this.give(this.#asking.dataset.verb);
    });
    form.addEventListener("reset", () => this.#dismiss());
    addEventListener("keydown", ({key}) => key === "Escape" && this.#dismiss());
  }

  #connectHoldAll() {
    byId("hold-all").addEventListener("click", () => this.give("hold", {}, ["all"]));
    addEventListener("keydown", event => {
      if (!event.altKey || event.code !== "KeyH" || event.repeat) return;
      event.preventDefault();
      byId("hold-all").click();
    });
  }
}

// The drones that orders go to. At first, all of them.

const NAMED = 4; // more are only counted

// Event: "change".
export class Selection extends EventTarget {
  #all;

  constructor(names) {
    super();
    this.#all = this.names = names;
  }

  get whole() {
    return this.names.length === this.#all.length;
  }

  // The drones to single out on the map and in the panel.
  get chosen() {
    return this.whole && this.#all.length > 1 ? [] : this.names;
  }

  set(names) {
    this.names = this.#all.filter(name => names.includes(name));
    this.dispatchEvent(new Event("change"));
  }

  toString() {
    const count = this.names.length;
    if (count > 1 && this.whole) return `all ${count} drones`;
    return count > NAMED ? `${count} drones` : this.names.join(", ");
  }
}

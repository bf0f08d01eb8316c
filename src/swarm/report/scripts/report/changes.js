// What each drone said of itself through a recorded flight: its stage, reason, goal and so on.
import {lastUpTo, unpack} from "report/series";

export class Changes {
  #fields = new Map(); // by drone, then by field: the times, and the value from each on

  // Change i gives drones[i] the [field, value] that is table[entries[i]]. They are in order of time.
  constructor({table, ...packed}) {
    const [times, drones, entries] = [packed.times, packed.drones, packed.entries].map(unpack);
    times.forEach((time, i) => {
      const [field, value] = table[entries[i]];
      if (!this.#fields.has(drones[i])) this.#fields.set(drones[i], {});
      const series = this.#fields.get(drones[i])[field] ??= {times: [], values: []};
      series.times.push(time);
      series.values.push(value);
    });
  }

  // A drone's fields at a time.
  at(drone, time) {
    const found = {};
    for (const [field, {times, values}] of Object.entries(this.#fields.get(drone) ?? {})) {
      const index = lastUpTo(times, time + 1e-6);
      if (index >= 0) found[field] = values[index];
    }
    return found;
  }

  // Each {time, end, value} that one field of a drone had.
  spans(drone, field) {
    const {times = [], values} = this.#fields.get(drone)?.[field] ?? {};
    return times.map((time, i) => ({time, end: times[i + 1] ?? Infinity, value: values[i]}));
  }
}

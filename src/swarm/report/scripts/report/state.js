// What a report's reader has chosen: the time and the drones. Every part of the page follows it.

// Events: "time", and "choice".
export class State extends EventTarget {
  speed = 1;
  chosen = []; // names; the panel shows the first
  following = false; // whether the map keeps the first chosen drone at its middle
  only = null; // the name of the drone whose events alone are listed
  #request = null;

  constructor(span, time) {
    super();
    Object.assign(this, {span, time});
  }

  get playing() {
    return this.#request !== null;
  }

  choose(changes) {
    Object.assign(this, changes);
    this.dispatchEvent(new Event("choice"));
  }

  // Stops playing, at a time.
  seek(time = this.time) {
    cancelAnimationFrame(this.#request);
    this.#request = null;
    this.#move(time);
  }

  play() {
    let before = null;
    const step = now => {
      const time = this.time + (now - (before ?? now)) / 1000 * this.speed;
      before = now;
      if (time >= this.span[1]) return this.seek(time);
      this.#request = requestAnimationFrame(step);
      this.#move(time);
    };
    this.#request = requestAnimationFrame(step);
    this.#move(this.time >= this.span[1] ? this.span[0] : this.time);
  }

  #move(time) {
    this.time = Math.min(Math.max(time, this.span[0]), this.span[1]);
    this.dispatchEvent(new Event("time"));
  }
}

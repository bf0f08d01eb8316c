// The page's link to the ground station: it asks for each state in turn, and posts orders.
//
// It asks only once it has shown the last state, so a slow page skips states and never lags.

const PERIOD = 100; // ms between two requests
const STOPPED = 700; // ms after which a state no longer counts as the present
const PATIENCE = 5000; // ms for a reply

export class Connection {
  #session; #maxFile; #seen = null; #shown = performance.now();

  // `session` names the run of the ground station that wrote this page, and `max_file` is in bytes.
  constructor({session, max_file}) {
    [this.#session, this.#maxFile] = [session, max_file];
    const takeToken = () => {
      if (!location.hash.includes("token=")) return;
      this.unlock(location.hash);
      history.replaceState(null, "", location.pathname);
    };
    addEventListener("hashchange", takeToken);
    takeToken();
  }

  // Takes a token, or a link that ends in one. It is kept for this tab alone.
  unlock(text) {
    sessionStorage.token = text.split("token=").at(-1).replace(/[^\w-]/g, "");
  }

  // Seconds since the state on show was asked for, once that is too long ago; otherwise 0.
  get stoppedFor() {
    const age = performance.now() - this.#shown;
    return age > STOPPED ? age / 1000 : 0;
  }

  // Shows each state, up to that of a flight that has ended.
  async watch(show) {
    for (;;) {
      const asked = performance.now(), state = await this.request("state").catch(() => null);
      if (state && state.session !== this.#session) return location.reload(); // it may have another fleet
      try {
        if (state) {
          show(state);
          [this.#shown, this.#seen] = [asked, state.clock];
          if (state.verdict) return;
        }
      } catch (error) {
        reportError(error); // and the page looks stopped
      }
      await new Promise(resume => setTimeout(resume, asked + PERIOD - performance.now()));
    }
  }

  // Returns the order's id. Throws, with the cause, unless the ground station has taken it.
  async order(verb, drones, {to = [], file} = {}) {
    // The station would hang up on it, which looks like no answer.
    if (file?.size > this.#maxFile) throw new Error(`${file.name}: larger than the limit of ${this.#maxFile / 1e6} MB`);
    const body = new FormData();
    for (const [key, values] of Object.entries({verb: [verb], drones, to, file: file ? [file] : [], seen: [this.#seen ?? 0]})) {
      for (const value of values) body.append(key, value);
    }
    return (await this.request("orders", {method: "POST", body})).id;
  }

  async request(path, options = {}) {
    const headers = {Authorization: `Bearer ${sessionStorage.token ?? ""}`};
    const response = await fetch(path, {...options, headers, signal: AbortSignal.timeout(PATIENCE)})
      .catch(() => { throw new Error("the ground station did not answer"); });
    const reply = await response.json();
    if (!response.ok) throw new Error(reply.error);
    return reply;
  }
}

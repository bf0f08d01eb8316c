// A recorded flight, as frames for the map and the drone panel.
import {Changes} from "report/changes";
import {Tracks} from "report/tracks";
import {fixed} from "view/format";
import {least} from "view/geometry";

const ALARM_TIME = 0.5; // s either side of a broken rule, for which its drones are ringed
const APPROACH = 8, PARTING = 2; // s before and after a closest approach that count as passing

export class Recording {
  constructor(data) {
    Object.assign(this, data);
    this.tracks = new Tracks(data.tracks);
    this.markTracks = new Tracks(data.mark_tracks);
    this.changes = new Changes(data.changes);
    this.rows = new Map(this.drones.map(({name}, row) => [name, row]));
  }

  // Aircraft begin on the ground, where they are not drawn. This is when all have been seen.
  get opening() {
    return this.drones.reduce((latest, _, row) => Math.max(latest, this.tracks.firstSeen(row)), this.span[0]);
  }

  // The events of one drone, or all of them, gravest first.
  eventsOf(name) {
    const row = this.rows.get(name);
    return row === undefined ? this.events : this.events.filter(({drones}) => drones.includes(row));
  }

  frame(time, chosen) {
    time = Math.min(Math.max(time, this.span[0]), this.span[1]);
    const broken = this.events.filter(event => event.bad && Math.abs(event.time - time) < ALARM_TIME);
    const alarmed = new Set(broken.flatMap(event => event.drones));
    const drones = this.drones.map((drone, row) => {
      const pose = this.tracks.at(row, time);
      return {
        ...drone, ...this.changes.at(row, time), ...pose,
        phase: pose && this.phases[pose.phase], alarm: alarmed.has(row),
        behind: () => this.tracks.trail(row, time, -1), ahead: () => this.tracks.trail(row, time, 1),
      };
    });
    const row = this.rows.get(chosen[0]);
    if (row !== undefined) Object.assign(drones[row], this.#particulars(drones[row], row, time));
    const marks = this.marks.flatMap((mark, index) => {
      const pose = this.markTracks.at(index, time);
      return pose ? [{...mark, ...pose}] : [];
    });
    return {drones, marks, chosen};
  }

  // What only the panel shows, and so is worked out for one drone alone.
  #particulars(drone, row, time) {
    const events = this.eventsOf(drone.name);
    const present = kind => events.filter(event => event.kind === kind && event.time <= time && time <= event.end);
    const faults = present("fault").map(event => ({...event.fault, since: event.time}));
    if (!drone.phase) return {faults, phase: present("unobserved").length ? "not observed" : "not in the air"};
    const near = events.filter(event => event.encounter && event.time - APPROACH < time && time < event.time + PARTING);
    const pass = least(near, event => Math.abs(event.time - time));
    return {faults, passing: pass && {
      name: this.drones[pass.drones.find(other => other !== row)].name,
      text: `${pass.encounter}, ${fixed(pass.distance, 2)} m apart at the closest`,
    }};
  }
}

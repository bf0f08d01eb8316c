// The sampled tracks of a recorded flight. Track i has the samples from starts[i] to starts[i + 1].
import {lastUpTo, unpack} from "report/series";

const TRAIL = 30; // s of track that are drawn either way
const SLACK = 1e-3; // s; times are packed in single precision

export class Tracks {
  constructor({origin, start, columns}) {
    Object.assign(this, {origin, start});
    for (const [name, packed] of Object.entries(columns)) this[name] = unpack(packed);
  }

  // Where a track is at a time, between its samples; null while it is absent.
  at(track, time) {
    const {times, starts} = this, t = time - this.start, end = starts[track + 1] - 1;
    const low = lastUpTo(times, t + SLACK, starts[track], end + 1);
    if (low < starts[track]) return null;
    const next = Math.min(low + 1, end), span = times[next] - times[low];
    const share = t - times[low] > SLACK && span ? (t - times[low]) / span : 0;
    const mix = values => share ? values[low] + share * (values[next] - values[low]) : values[low];
    if (Number.isNaN(mix(this.x))) return null;
    const turned = (this.course[next] - this.course[low] + 54000) % 36000 - 18000;
    const rate = span && !Number.isNaN(this.x[next]) ? 0.01 / span : 0; // packed in hundredths
    return {
      x: this.origin[0] + mix(this.x), y: this.origin[1] + mix(this.y), z: mix(this.z),
      course: (this.course[low] + share * turned) * Math.PI / 18000,
      speed: mix(this.speed) / 100, climb: mix(this.climb) / 100, phase: this.phase[low],
      acceleration: (this.speed[next] - this.speed[low]) * rate, turn: turned * rate,
    };
  }

  // The points of a track for TRAIL seconds after a time (`way` 1) or before it (-1).
  trail(track, time, way) {
    const {times, starts, x, y, origin} = this, t = time - this.start, now = this.at(track, time);
    const points = now ? [[now.x, now.y]] : [];
    let i = lastUpTo(times, t, starts[track], starts[track + 1]) + (way > 0);
    for (; i >= starts[track] && i < starts[track + 1] && Math.abs(times[i] - t) <= TRAIL; i += way) {
      points.push([origin[0] + x[i], origin[1] + y[i]]);
    }
    return points;
  }

  // The time at which a track is first seen, or the start if it never is.
  firstSeen(track) {
    for (let i = this.starts[track]; i < this.starts[track + 1]; i++) {
      if (!Number.isNaN(this.x[i])) return this.start + this.times[i];
    }
    return this.start;
  }

  // Rows of [time, height], about `count` at most. The height is null while it is absent.
  heights(track, count) {
    const first = this.starts[track], last = this.starts[track + 1] - 1, rows = [];
    const step = Math.ceil((last - first + 1) / count);
    const row = i => [this.start + this.times[i], Number.isNaN(this.x[i]) ? null : this.z[i]];
    for (let i = first; i < last; i += step) rows.push(row(i));
    return last < first ? rows : [...rows, row(last)];
  }
}

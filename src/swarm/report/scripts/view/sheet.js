// One drawing of the map: a canvas, and the shapes that it draws at places in the world.
import {freshContext} from "view/dom";

export const ALARM = "#D55E00", INK = "#222222", GRAY = "#777777";

export class Sheet {
  #labels = [];

  // (x, y) is at the middle of the canvas, and `scale` is in pixels a meter.
  constructor(canvas, x, y, scale) {
    Object.assign(this, {x, y, scale, width: canvas.clientWidth, height: canvas.clientHeight});
    this.pen = freshContext(canvas);
    this.pen.lineJoin = "round";
  }

  pixel([x, y]) {
    return [this.width / 2 + (x - this.x) * this.scale, this.height / 2 - (y - this.y) * this.scale];
  }

  // Whether a place is in view, or within `margin` meters of it.
  shows([x, y], margin = 0) {
    return Math.abs(x - this.x) < this.width / 2 / this.scale + margin
      && Math.abs(y - this.y) < this.height / 2 / this.scale + margin;
  }

  // A style has any of `fill`, `stroke`, `width` and `dash`. A point that is NaN breaks the line.
  line(points, style, closed = false) {
    this.pen.beginPath();
    let joined = false;
    for (const point of points) {
      const known = !Number.isNaN(point[0]);
      if (known) this.pen[joined ? "lineTo" : "moveTo"](...this.pixel(point));
      joined = known;
    }
    if (closed) this.pen.closePath();
    this.#paint(style);
  }

  circle(center, pixels, style) {
    this.pen.beginPath();
    this.pen.arc(...this.pixel(center), pixels, 0, 2 * Math.PI);
    this.#paint(style);
  }

  // A polygon of [ahead, left] corners, turned to `course`. One unit is `size` meters.
  shape([x, y], corners, size, course, style) {
    const cos = size * Math.cos(course), sin = size * Math.sin(course);
    this.line(corners.map(([a, b]) => [x + cos * a - sin * b, y + sin * a + cos * b]), style, true);
  }

  // Fills all that lies outside a polygon.
  outside(points, fill) {
    this.line(points, {}, true);
    this.pen.rect(0, 0, this.width, this.height);
    this.pen.fillStyle = fill;
    this.pen.fill("evenodd");
  }

  // Text centered `rise` pixels over a place, or else under it, if it would cover no earlier label.
  label(point, text, rise, color = INK) {
    const [left, level] = this.pixel(point), half = this.pen.measureText(text).width / 2;
    const free = top => !this.#labels.some(([l, t, h]) => Math.abs(l - left) < h + half + 4 && Math.abs(t - top) < 12);
    const top = [level - rise, level + rise + 8].find(free);
    if (top === undefined) return;
    this.#labels.push([left, top, half]);
    Object.assign(this.pen, {textAlign: "center", lineWidth: 3, strokeStyle: "#ffffffcc", fillStyle: color});
    this.pen.setLineDash([]);
    this.pen.strokeText(text, left, top);
    this.pen.fillText(text, left, top);
  }

  #paint({fill, stroke, width = 1, dash = []}) {
    Object.assign(this.pen, {fillStyle: fill, strokeStyle: stroke, lineWidth: width});
    this.pen.setLineDash(dash);
    if (fill) this.pen.fill();
    if (stroke) this.pen.stroke();
  }
}

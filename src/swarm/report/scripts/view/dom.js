// Builds and changes elements. Text is always set as text, never parsed as HTML.

export const byId = id => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Leaves an element that already has the text alone, so that a selection in it survives.
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

// Fills an element with what `build` makes of `value`, unless it already shows that value.
const shown = new WeakMap();
export function render(target, value, build) {
  const key = JSON.stringify(value);
  if (shown.get(target) === key) return;
  shown.set(target, key);
  target.replaceChildren(...build(value));
}

// The value of a <script type="application/json">.
export const embedded = id => JSON.parse(byId(id).textContent);

// Clears a canvas, sizes it to its box, and returns a context that draws in CSS pixels.
export function freshContext(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  return pen;
}

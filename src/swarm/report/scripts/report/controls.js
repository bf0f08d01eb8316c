// The bar of a report: play, the slider and the clock, and the search for a drone.
import {byId, element, setText} from "view/dom";
import {fixed, timeOfDay} from "view/format";

const SUGGESTED = 50; // names

// `epoch` is the seconds since 1970 at which the flight's clock read 0, or null.
export function connectClock(state, epoch) {
  const [play, slider, clock, speed] = ["play", "time", "clock", "speed"].map(byId);
  [slider.min, slider.max] = state.span;
  slider.addEventListener("input", () => state.seek(+slider.value));
  slider.addEventListener("keydown", event => {
    const way = {ArrowLeft: -1, ArrowRight: 1}[event.key];
    if (!way || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    state.seek(state.time + way * (event.shiftKey ? 1 : 0.1));
  });
  speed.addEventListener("change", () => { state.speed = +speed.value; });
  play.addEventListener("click", () => state.playing ? state.seek() : state.play());
  state.addEventListener("time", () => {
    slider.value = state.time;
    setText(play, state.playing ? "Pause" : "Play");
    setText(clock, `${fixed(state.time)} s` + (epoch === null ? "" : `, ${timeOfDay(epoch + state.time)} UTC`));
  });
}

export function connectSearch(state, names) {
  const [search, follow, only] = ["search", "follow", "only"].map(byId);
  const matches = () => names.filter(name => name.toLowerCase().includes(search.value.toLowerCase()));
  const suggest = () => search.list.replaceChildren(...matches().slice(0, SUGGESTED).map(value => element("option", {value})));
  const find = name => state.choose({chosen: name ? [name] : [], following: !!name, only: name ?? null});
  search.addEventListener("input", () => {
    suggest();
    if (names.includes(search.value) || !search.value) find(search.value || undefined);
  });
  search.addEventListener("keydown", event => {
    if (event.key !== "Enter" || names.includes(search.value) || !search.value) return;
    find(matches()[0]);
    search.value = state.chosen[0] ?? search.value;
  });
  follow.addEventListener("change", () => state.choose({following: follow.checked}));
  only.addEventListener("change", () => state.choose({only: only.checked ? state.chosen[0] : null}));
  state.addEventListener("choice", () => {
    if (document.activeElement !== search) search.value = state.chosen[0] ?? "";
    [follow.checked, only.checked] = [state.following, state.only !== null];
    follow.disabled = only.disabled = !state.chosen.length;
  });
  suggest();
}

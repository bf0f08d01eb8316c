// The map of a fleet, live or recorded. Leaflet pans and zooms it, and a canvas shows it.
//
// It is given frames of {drones, marks, chosen, cause}. A drone has name, color and radius; x, y,
// z and course unless it is absent; behind() and ahead(), which give its track; and perhaps goal,
// route, alarm and stale. A mark is an aircraft, a leader, a slot or a pin. `chosen` lists names,
// and `cause` is a line from a drone to what it is avoiding.
import {element, setText} from "view/dom";
import {drawAirspace, labelAirspace} from "view/draw_airspace";
import {drawTraffic} from "view/draw_traffic";
import {place} from "view/format";
import {isPlaced, least} from "view/geometry";
import {Sheet} from "view/sheet";

const REACH = matchMedia("(pointer: coarse)").matches ? 24 : 12; // pixels within which a drone is hit

// Events: "pick", with the point and any drone there as its detail; "drag"; and "move".
export class FleetMap extends EventTarget {
  #airspace; #leaflet; #pointer = null;
  #frame = {drones: [], marks: [], chosen: []};
  #canvas = element("canvas");
  #reading = element("output", {className: "reading", ariaLive: "off"});

  constructor(box, airspace) {
    super();
    this.#airspace = airspace;
    box.append(this.#canvas, this.#reading);
    const map = this.#leaflet = L.map(box, {
      crs: L.CRS.Simple, center: [0, 0], zoom: 0, minZoom: -14, maxZoom: 12, zoomSnap: 0,
      zoomAnimation: false, doubleClickZoom: false, attributionControl: false, trackResize: false,
    });
    map.zoomControl.setPosition("topright");
    L.control.scale({imperial: false}).addTo(map);
    map.on("move zoom", () => { this.#draw(); this.dispatchEvent(new Event("move")); });
    map.on("dragstart", () => this.dispatchEvent(new Event("drag")));
    map.on("mousemove", event => this.#point(event.containerPoint));
    map.on("mouseout", () => this.#point(null));
    map.on("click", event => this.#pick(event.containerPoint));
    box.addEventListener("keydown", event => {
      if (event.key === "Enter" && event.target === box) this.#pick(map.getSize().divideBy(2));
    });
    new ResizeObserver(() => map.invalidateSize()).observe(box);
  }

  show(frame) {
    this.#frame = frame;
    this.#draw();
  }

  // Brings a box of [low corner, high corner] into view.
  fit(corners = this.#airspace.extent) {
    this.#leaflet.fitBounds(corners.map(([x, y]) => [y, x]), {animate: false, padding: [16, 16]});
  }

  // The point at the middle of the map, and the zoom: the scale is 2 ** zoom pixels a meter.
  get view() {
    const {lng, lat} = this.#leaflet.getCenter();
    return {x: lng, y: lat, zoom: this.#leaflet.getZoom()};
  }

  set view({x, y, zoom = this.#leaflet.getZoom()}) {
    this.#leaflet.setView([y, x], zoom, {animate: false});
  }

  #draw() {
    const {x, y, zoom} = this.view, sheet = this.sheet = new Sheet(this.#canvas, x, y, 2 ** zoom);
    drawAirspace(sheet, this.#airspace);
    drawTraffic(sheet, this.#frame, this.#airspace.region);
    labelAirspace(sheet, this.#airspace);
    this.#point(this.#pointer);
  }

  // The point under a pixel, and the nearest drone if one is there.
  #under(pixel) {
    const {lng: x, lat: y} = this.#leaflet.containerPointToLatLng(pixel);
    const away = drone => Math.hypot(drone.x - x, drone.y - y);
    const hit = this.#frame.drones.filter(drone =>
      isPlaced(drone) && away(drone) < Math.max(drone.radius, REACH / this.sheet.scale));
    return {point: [x, y], drone: least(hit, away)};
  }

  #point(pixel) {
    this.#pointer = pixel;
    if (!pixel) return setText(this.#reading, "");
    const {point, drone} = this.#under(pixel);
    setText(this.#reading, drone ? `${drone.name} at ${place([drone.x, drone.y, drone.z])}` : place(point));
  }

  #pick(pixel) {
    this.#point(pixel);
    this.dispatchEvent(new CustomEvent("pick", {detail: this.#under(pixel)}));
  }
}

// The maps together, with what they share: a camera, tools, a legend and a scale.
import { h } from "./dom.js";
import { RAMPS, actionColour, swatch } from "./palette.js";
import { Camera } from "./camera.js";
import { Streets } from "./streets.js";
import { RunMap } from "./map.js";

export class Atlas {
  camera = new Camera();
  maps = [];
  pointedAt = -1; // a person to ring, while the pointer is on them in a panel

  /** Without `onArea`, no area can be drawn. */
  constructor(basemap, onPick, onArea) {
    Object.assign(this, { onPick, onArea });
    this.streets = new Streets(basemap);
    const tool = (text, title, onclick) => h("button", { title, ariaLabel: title, onclick }, text);
    const zoom = h(
      ".zoom",
      {},
      tool("+", "Zoom in", () => this.camera.zoom(1.6)),
      tool("−", "Zoom out", () => this.camera.zoom(1 / 1.6)),
      tool("Fit", "Fit the map", () => this.fit()),
    );
    const options = Object.keys(RAMPS).map((name) => h("option", { value: name }, name));
    this.shading = h("select", { ariaLabel: "Shade tiles by" }, options);
    this.showPeople = h("input", { type: "checkbox", checked: true });
    // People would hide the very tiles that they fill.
    this.shading.onchange = () => (this.showPeople.checked = this.shading.value !== "occupancy");
    this.showStreets = h("input", { type: "checkbox" });
    this.showStreets.onchange = () => this.element.classList.toggle("with-streets", this.showStreets.checked);
    [this.panes, this.actions, this.ramp, this.ruler] = [".panes", ".actions", ".ramp", ".ruler"].map((c) => h(c));
    const warning = `Fetches images from ${this.streets.host}, which learns the area that you look at`;
    const layers = h(
      ".layers",
      {},
      h("label", {}, "Tiles by", this.shading),
      this.ramp,
      h("label", {}, this.showPeople, "People"),
      h("label", { title: warning }, this.showStreets, "Streets (online)"),
    );
    this.sketcher = h("button.sketcher", { hidden: !onArea, onclick: () => this.sketch(!this.sketching) });
    this.sketcher.onkeydown = ({ key }) => key === "Escape" && this.sketch(false);
    const view = h(".view", {}, this.panes, zoom, this.sketcher, this.ruler, h(".credit", {}, this.streets.credit));
    this.element = h(".atlas", {}, view, h(".legend", {}, this.actions, layers));
    this.sketch(false);
  }

  sketch(on) {
    this.sketching = this.element.classList.toggle("sketching", on);
    this.sketcher.textContent = on ? "Drag a box on the map, or click here to cancel" : "Close an area";
  }

  stage(scenes) {
    if (String(scenes[0].view) !== String(this.scenes?.[0].view)) this.camera.moved = false;
    this.scenes = scenes;
    this.seen = new Set();
    const onResize = () => this.camera.moved || this.fit();
    const onArea = (area) => (this.sketch(false), this.onArea(area));
    const areas = scenes.flatMap((scene) => scene.areas);
    this.maps = scenes.map((scene, side) => {
      const onPick = (index) => this.onPick(side, index);
      return new RunMap(scene, side, scenes.length > 1, this.camera, { onPick, onResize, onArea, areas });
    });
    this.panes.replaceChildren(...this.maps.map((map) => map.element));
  }

  fit() {
    this.camera.fit(this.scenes[0].view, this.maps[0].layers.people);
  }

  update(sides, milliseconds) {
    const known = this.seen.size;
    this.maps.forEach((map, side) => {
      map.update(sides[side], milliseconds);
      map.crowd.byAction.forEach((people, action) => people.length && this.seen.add(action));
    });
    if (this.seen.size === known) return;
    const names = this.scenes[0].actions.filter((_, action) => this.seen.has(action));
    this.actions.replaceChildren(...names.map((name) => h("span", {}, swatch(actionColour(name)), name.replace("_", " "))));
  }

  draw() {
    const shading = this.shading.value;
    const ranges = this.maps.map((map) => map.tiles.range[shading]);
    const range = [Math.min(...ranges.map((r) => r[0])), Math.max(...ranges.map((r) => r[1]))];
    const streets = this.showStreets.checked ? this.streets : null;
    for (const map of this.maps) {
      map.draw({ shading, range, streets, showPeople: this.showPeople.checked, pointedAt: this.pointedAt });
    }
    const key = String([shading, range, this.camera.version]);
    if (key === this.keyed) return;
    this.keyed = key;
    const [low, high] = range.map((end) => end.toLocaleString("en", { maximumSignificantDigits: 3 }));
    this.ramp.replaceChildren(low, h("span", { title: "On a logarithmic scale" }, RAMPS[shading].map(swatch)), high);
    const { text, pixels } = this.camera.ruler();
    this.ruler.textContent = text;
    this.ruler.style.width = `${pixels}px`;
  }
}

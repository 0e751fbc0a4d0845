// The maps together, with what they share: a camera, tools, a legend and a scale.
import { h, unpack } from "./dom.js";
import { Camera } from "./camera.js";
import { Streets } from "./streets.js";
import { Legend } from "./legend.js";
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
      tool("Fit", "Fit the map", () => (this.camera.steered++, this.fit())),
    );
    this.legend = new Legend(this.streets, (on) => this.element.classList.toggle("with-streets", on));
    [this.panes, this.ruler] = [h(".panes"), h(".ruler")];
    // A click that a key made has no count of presses.
    this.sketcher = h("button.sketcher", { hidden: !onArea, onclick: ({ detail }) => this.sketch(!this.sketching, !detail) });
    const view = h(".view", {}, this.panes, zoom, this.sketcher, this.ruler, h(".credit", {}, this.streets.credit));
    this.element = h(".atlas", {}, view, this.legend.element);
    view.addEventListener("keydown", ({ key }) => key === "Escape" && this.sketching && this.sketch(false));
    this.sketch(false);
  }

  sketch(on, byKeys = false) {
    if (!on && this.panes.contains(document.activeElement)) this.sketcher.focus();
    this.sketching = this.element.classList.toggle("sketching", on);
    const how = byKeys ? "Move the map under the box with the arrows, + and −, then press Enter" : "Drag a box on the map, or click here to cancel";
    this.sketcher.textContent = on ? how : "Close an area";
    if (on && byKeys) this.panes.querySelector(".sketch").focus();
  }

  stage(scenes) {
    if (String(scenes[0].view) !== String(this.scenes?.[0].view)) this.camera.moved = false;
    const wholeDays = (some) => some?.some((scene) => scene.whole_days);
    if (wholeDays(scenes) !== wholeDays(this.scenes)) this.legend.colouring.value = wholeDays(scenes) ? "purpose" : "action";
    this.scenes = scenes;
    this.seen = { action: new Set(), purpose: new Set() };
    this.legend.offerChange(false);
    const onResize = () => this.camera.moved || this.fit();
    const onArea = (area) => (this.sketch(false), this.onArea(area));
    this.areas = scenes.flatMap((scene) => scene.areas);
    this.maps = scenes.map((scene, side) => {
      const onPick = (index) => this.onPick(side, index);
      return new RunMap(scene, side, scenes.length > 1, this.camera, { onPick, onResize, onArea, areas: this.areas });
    });
    this.panes.replaceChildren(...this.maps.map((map) => map.element));
  }

  fit() {
    this.camera.fit(this.scenes[0].view, this.maps[0].layers.people);
  }

  update({ sides, selected }, milliseconds) {
    if (selected !== this.selected) Object.assign(this, { selected, following: this.camera.steered });
    this.maps.forEach((map, side) => {
      map.update(sides[side], milliseconds);
      const { action, finalPurpose, names } = map.crowd;
      for (const kind of action) this.seen.action.add(kind);
      for (const kind of finalPurpose) this.seen.purpose.add(kind);
      names.purpose.forEach((name, kind) => unpack(Float32Array, sides[side].doing[name]).some(Boolean) && this.seen.purpose.add(kind));
      if (this.scenes[side].whole_days) names.purpose.forEach((_, kind) => this.seen.purpose.add(kind));
    });
  }

  /** Shade the what-if's map by each tile's visits there, less those in the baseline. */
  showChange(bytes) {
    this.maps[1].tiles.setChange(unpack(Float64Array, bytes));
    this.legend.offerChange(true);
  }

  /** `side` is the run whose selected person is kept in view, until the viewer moves the map. */
  draw(side) {
    const { legend, camera, maps } = this;
    const [shading, by] = [legend.shading.value, legend.colouring.value];
    const { person, crowd, layers } = maps[side];
    if (person && this.following === camera.steered) camera.keep(crowd.at[2 * person.index], crowd.at[2 * person.index + 1], layers.people);
    const rangeOf = (name) => {
      const ranges = maps.map((map) => map.tiles.range[name]).filter(Boolean);
      return [Math.min(...ranges.map((r) => r[0])), Math.max(...ranges.map((r) => r[1]))];
    };
    const streets = legend.showStreets.checked ? this.streets : null;
    for (const map of maps) {
      const own = map.tiles[shading] ? shading : "relevance"; // a baseline has no change
      const showPeople = legend.showPeople.checked && own !== "change";
      map.draw({ shading: own, range: rangeOf(own), by, streets, showPeople, pointedAt: this.pointedAt });
    }
    const kinds = crowd.names[by].map((name, kind) => [name, crowd.colours[by][kind]]).filter((_, kind) => this.seen[by].has(kind));
    legend.show({ kinds, marks: this.marks(person), shading, range: rangeOf(shading) });
    if (camera.version === this.ruled) return;
    this.ruled = camera.version;
    const { text, pixels } = camera.ruler();
    this.ruler.textContent = text;
    this.ruler.style.width = `${pixels}px`;
  }

  marks(person) {
    return [
      person && ["person", `person ${person.uid}`],
      person && ["home", "home"],
      person && ["trail", "last stays"],
      person && ["place", "most visited"],
      person?.household?.length && ["housemate", "household"],
      person?.friends.length && ["friend", "friends"],
      this.areas.some((area) => area.closed) && ["closed", "closed"],
      this.areas.some((area) => !area.closed) && ["changed", "other intervention"],
      this.areas.length && ["idle", "not in force"],
    ].filter(Boolean);
  }
}

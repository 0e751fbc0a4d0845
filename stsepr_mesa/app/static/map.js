// One run's map: streets, tiles and people on three canvases, each redrawn only when it changes.
import { Surface, disc, h, nearest } from "./dom.js";
import { SIDE_NAMES } from "./palette.js";
import { Tiles } from "./tiles.js";
import { Crowd } from "./crowd.js";
import { paintAreas, sketchSheet } from "./areas.js";

export class RunMap {
  drawn = {};

  constructor(scene, side, paired, camera, { onPick, onResize, onArea, areas }) {
    Object.assign(this, { camera, areas, ownAreas: scene.areas });
    this.tiles = new Tiles(scene);
    this.crowd = new Crowd(scene, this.tiles);
    const resized = () => {
      this.drawn = {};
      onResize();
    };
    this.layers = Object.fromEntries(["streets", "tiles", "people"].map((n) => [n, new Surface(n, resized)]));
    const badge = paired && h(`b.side.side-${side}`, {}, SIDE_NAMES[side]);
    const canvases = Object.values(this.layers).map((layer) => layer.canvas);
    const nameplate = h(".nameplate", { title: scene.label }, badge, scene.label);
    this.element = h(".map", {}, canvases, sketchSheet(camera, onArea), nameplate);
    Object.assign(this.layers.people.canvas, { role: "application", ariaLabel: `Map of ${scene.label}. The arrows move it, and plus and minus zoom.` });
    camera.listen(this.layers.people.canvas, (event) => {
      const { left, top, scale } = camera.on(this.layers.people);
      const { at, count } = this.crowd;
      onPick(nearest(event, count, (i) => left + at[2 * i] * scale, (i) => top - at[2 * i + 1] * scale));
    });
  }

  update(side, milliseconds) {
    this.crowd.update(side, milliseconds);
    this.person = side.person;
    this.drawn.people = null;
  }

  draw({ shading, range, by, showPeople, streets, pointedAt }) {
    this.crowd.by = by;
    if (!this.layers.people.width) return;
    const { camera, crowd } = this;
    const onWhite = this.element.classList.toggle("on-white", shading === "change");
    if (crowd.glide()) this.drawn.people = null;
    this.redraw("streets", [streets?.version], (surface) => (streets ? streets.draw(surface, camera) : surface.clear()));
    this.redraw("tiles", [shading, range, shading === "occupancy" && crowd.tick], (surface) =>
      this.tiles.draw(surface, camera, shading, range),
    );
    this.redraw("people", [showPeople, pointedAt, by, onWhite], (surface) => {
      const context = surface.clear();
      const view = camera.on(surface);
      context.globalAlpha = this.person ? 0.78 : 0.92;
      if (showPeople) crowd.draw(context, view, surface);
      context.globalAlpha = 1;
      const inForce = (area) => this.ownAreas.includes(area) && area.ticks[0] <= crowd.tick && crowd.tick < area.ticks[1];
      paintAreas(context, view, this.areas, inForce, onWhite);
      const where = (i) => [view.left + crowd.at[2 * i] * view.scale, view.top - crowd.at[2 * i + 1] * view.scale];
      if (this.person && !onWhite) this.drawPerson(context, view, where);
      context.lineWidth = 2.5;
      if (pointedAt >= 0 && pointedAt < crowd.count) disc(context, ...where(pointedAt), 11, null, "#ffe14d");
    });
  }

  redraw(name, inputs, draw) {
    const key = String([this.camera.version, inputs]);
    if (this.drawn[name] !== key) draw(this.layers[name]);
    this.drawn[name] = key;
  }

  drawPerson(context, { left, top, scale }, where) {
    const { person, crowd } = this;
    const on = (tile) => [left + crowd.place(person.index, tile, 0) * scale, top - crowd.place(person.index, tile, 1) * scale];
    const here = where(person.index);
    const line = (from, to, colour) => {
      context.beginPath();
      context.moveTo(...from);
      context.lineTo(...to);
      Object.assign(context, { strokeStyle: colour }).stroke();
    };
    context.lineWidth = 1;
    context.setLineDash([3, 4]);
    for (const { index } of person.friends) line(here, where(index), "#ffffff66");
    context.setLineDash([]);
    for (const { index } of person.friends) disc(context, ...where(index), 4, crowd.colour(index), "#fff");
    context.lineWidth = 2;
    for (const { index } of person.household ?? []) {
      const [x, y] = where(index);
      const diamond = new Path2D(`M${x} ${y - 7}l7 7l-7 7l-7 -7z`);
      Object.assign(context, { fillStyle: crowd.colour(index), strokeStyle: "#fff" }).fill(diamond);
      context.stroke(diamond);
    }
    context.lineWidth = 1;

    const most = person.places[0]?.visits;
    for (const { tile, visits } of person.places) {
      disc(context, ...on(tile), 6 + 12 * Math.sqrt(visits / most), "#ffffff1c", "#ffffff77");
    }
    const trail = [...person.trail.slice(0, -1).map(on), here];
    context.lineWidth = 2;
    trail.slice(1).forEach((to, i) => line(trail[i], to, `rgb(255 255 255 / ${0.25 + (0.75 * (i + 2)) / trail.length})`));

    const [x, y] = on(person.home);
    const house = new Path2D(`M${x} ${y - 11}l11 10h-3v10h-16v-10h-3z`);
    Object.assign(context, { fillStyle: "#fff", strokeStyle: "#111925", lineWidth: 1.5 }).fill(house);
    context.stroke(house);
    context.lineWidth = 2.5;
    disc(context, ...here, 6.5, crowd.colour(person.index), "#ffe14d");
  }
}

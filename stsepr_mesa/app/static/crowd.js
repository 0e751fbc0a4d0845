// Everyone's place on the map, gliding from one frame of the model to the next.
import { unpack } from "./dom.js";
import { actionColour } from "./palette.js";

export class Crowd {
  constructor(scene, tiles) {
    this.count = scene.people;
    this.tiles = tiles;
    this.colours = scene.actions.map(actionColour);
    [this.at, this.from, this.to] = [0, 0, 0].map(() => new Float64Array(2 * this.count));
    // Each person has their own spot on any tile, so that a crowd does not hide in one dot.
    this.spot = new Float32Array(2 * this.count);
    for (let i = 0; i < this.count; i++) {
      const [radius, angle] = [0.95 * Math.sqrt((i * 0.7548776662) % 1), i * 0.569840291 * 2 * Math.PI];
      this.spot.set([radius * Math.cos(angle), radius * Math.sin(angle)], 2 * i);
    }
    this.progress = 1;
  }

  /** Where a person stands when on a tile, along axis 0 or 1. */
  place(person, tile, axis) {
    return this.tiles.centres[2 * tile + axis] + this.spot[2 * person + axis] * this.tiles.room[tile];
  }

  update(side, milliseconds) {
    if (side.tick === this.tick) return;
    const first = this.tick === undefined;
    this.tick = side.tick;
    this.tile = unpack(Int32Array, side.tiles);
    this.action = unpack(Uint8Array, side.actions);
    this.byAction = this.colours.map(() => []);
    for (let i = 0; i < this.count; i++) {
      this.to[2 * i] = this.place(i, this.tile[i], 0);
      this.to[2 * i + 1] = this.place(i, this.tile[i], 1);
      this.byAction[this.action[i]].push(i);
    }
    if (first) this.at.set(this.to);
    this.from.set(this.at);
    Object.assign(this, { began: performance.now(), milliseconds, progress: 0 });
    this.tiles.count(this.tile);
  }

  /** Move everyone to where they are by now, and say whether that may have changed anything. */
  glide() {
    if (this.progress === 1) return false;
    const t = (this.progress = Math.min(1, (performance.now() - this.began) / this.milliseconds));
    const remaining = 1 - t * t * (3 - 2 * t);
    const { at, from, to } = this;
    for (let i = 0; i < at.length; i++) at[i] = to[i] + (from[i] - to[i]) * remaining;
    return true;
  }

  draw(context, { left, top, scale }, { width, height }) {
    const { at } = this;
    const visible = (i) => {
      const [x, y] = [left + at[2 * i] * scale, top - at[2 * i + 1] * scale];
      return x > -5 && y > -5 && x < width + 5 && y < height + 5;
    };
    const groups = this.byAction.map((people) => people.filter(visible));
    const shown = groups.reduce((sum, people) => sum + people.length, 0);
    const radius = Math.max(0.7, Math.min(4.5, 0.12 * Math.sqrt((width * height) / (shown + 1))));
    groups.forEach((people, action) => {
      context.fillStyle = this.colours[action];
      for (const i of people) {
        const x = left + at[2 * i] * scale;
        const y = top - at[2 * i + 1] * scale;
        if (radius < 1.6) {
          context.fillRect(x - radius, y - radius, 2 * radius, 2 * radius); // too small to tell from a disc
        } else {
          context.beginPath();
          context.arc(x, y, radius, 0, 2 * Math.PI);
          context.fill();
        }
      }
    });
  }
}

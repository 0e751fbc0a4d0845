// Everyone's place and activity on the map, as the hours between two frames of the model go by.
import { unpack } from "./dom.js";
import { actionColour, activityColour } from "./palette.js";

const TRIP_COLUMNS = {
  person: Int32Array,
  origin: Int32Array,
  destination: Int32Array,
  before: Uint8Array,
  departure: Float32Array,
  arrival: Float32Array,
};

export class Crowd {
  constructor(scene, tiles) {
    this.count = scene.people;
    this.tiles = tiles;
    this.names = { action: scene.actions, purpose: scene.activities };
    this.colours = { action: scene.actions.map(actionColour), purpose: scene.activities.map(activityColour) };
    this.travel = scene.activities.indexOf("travel");
    [this.at, this.to] = [0, 0].map(() => new Float64Array(2 * this.count));
    // Each person has their own spot on any tile, so that a crowd does not hide in one dot.
    this.spot = new Float32Array(2 * this.count);
    for (let i = 0; i < this.count; i++) {
      const [radius, angle] = [0.95 * Math.sqrt((i * 0.7548776662) % 1), i * 0.569840291 * 2 * Math.PI];
      this.spot.set([radius * Math.cos(angle), radius * Math.sin(angle)], 2 * i);
    }
    this.progress = 1;
    this.by = "purpose"; // or "action"
  }

  /** Where a person stands when on a tile, along axis 0 or 1. */
  place(person, tile, axis) {
    return this.tiles.centres[2 * tile + axis] + this.spot[2 * person + axis] * this.tiles.room[tile];
  }

  colour(person) {
    return this.colours[this.by][this[this.by][person]];
  }

  update(side, milliseconds) {
    if (side.tick === this.tick) return;
    const first = this.tick === undefined;
    this.tick = side.tick;
    this.hours = side.tick - side.since;
    const tile = unpack(Int32Array, side.tiles);
    this.action = unpack(Uint8Array, side.actions);
    this.finalPurpose = unpack(Uint8Array, side.purposes);
    this.trips = Object.fromEntries(Object.entries(TRIP_COLUMNS).map(([name, Type]) => [name, unpack(Type, side.trips[name])]));
    for (let i = 0; i < this.count; i++) {
      this.to[2 * i] = this.place(i, tile[i], 0);
      this.to[2 * i + 1] = this.place(i, tile[i], 1);
    }
    Object.assign(this, { began: performance.now(), milliseconds, progress: first ? 1 : 0 });
    this.goTo(this.hours * this.progress);
    this.tiles.count(tile);
  }

  /** Let time pass, and say whether that may have changed anything. */
  glide() {
    if (this.progress === 1) return false;
    this.progress = Math.min(1, (performance.now() - this.began) / this.milliseconds);
    this.goTo(this.hours * this.progress);
    return true;
  }

  /** From where everyone ends up, undo the trips that are not over by that hour, latest first. */
  goTo(hour) {
    const { person, origin, destination, before, departure, arrival } = this.trips;
    this.at.set(this.to);
    this.purpose = this.finalPurpose.slice();
    for (let trip = person.length - 1; trip >= 0; trip--) {
      // A model without travel moves people in an instant, which is drawn as a glide through that hour.
      const instant = departure[trip] === arrival[trip];
      const begins = instant ? Math.floor(departure[trip]) : departure[trip];
      const done = (hour - begins) / (instant ? 1 : arrival[trip] - begins);
      if (done >= 1) continue;
      const who = person[trip];
      for (let axis = 0; axis < 2; axis++) {
        const from = this.place(who, origin[trip], axis);
        this.at[2 * who + axis] = from + Math.max(done, 0) * (this.place(who, destination[trip], axis) - from);
      }
      if (done <= 0) this.purpose[who] = before[trip];
      else if (!instant) this.purpose[who] = this.travel;
    }
  }

  draw(context, { left, top, scale }, { width, height }) {
    const { at } = this;
    const [kinds, groups] = [this[this.by], this.colours[this.by].map(() => [])];
    let shown = 0;
    for (let i = 0; i < this.count; i++) {
      const x = left + at[2 * i] * scale;
      const y = top - at[2 * i + 1] * scale;
      if (x < -5 || y < -5 || x > width + 5 || y > height + 5) continue;
      groups[kinds[i]].push(x, y);
      shown++;
    }
    const radius = Math.max(0.7, Math.min(4.5, 0.14 * Math.sqrt((width * height) / (shown + 1))));
    groups.forEach((points, kind) => {
      context.fillStyle = this.colours[this.by][kind];
      for (let i = 0; i < points.length; i += 2) {
        if (radius < 1.6) {
          context.fillRect(points[i] - radius, points[i + 1] - radius, 2 * radius, 2 * radius); // too small to tell from a disc
        } else {
          context.beginPath();
          context.arc(points[i], points[i + 1], radius, 0, 2 * Math.PI);
          context.fill();
        }
      }
    });
  }
}

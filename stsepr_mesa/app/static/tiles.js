// A run's tiles, shaded by relevance, by how many people are on them, or by a what-if's change in visits.
import { unpack } from "./dom.js";
import { CHANGE_RAMP, EMPTY_TILE, RAMPS } from "./palette.js";

const OUTLINED_PIXELS = 7; // a smaller tile is drawn as its bounding box, which is much faster

export class Tiles {
  constructor(scene) {
    for (const name of ["centres", "room", "relevance", "boxes", "corners"]) {
      this[name] = unpack(Float64Array, scene[name]);
    }
    this.firstCorner = unpack(Int32Array, scene.first_corner);
    this.firstRing = unpack(Int32Array, scene.first_ring);
    this.occupancy = new Float64Array(this.room.length);
    const positive = this.relevance.filter((value) => value > 0).sort();
    this.range = { relevance: [positive[0], positive.at(-1)], occupancy: [1, 10] };
  }

  count(tileOfPerson) {
    this.occupancy.fill(0);
    // The scale only grows, in steps, so that a colour keeps its meaning from hour to hour.
    const range = this.range.occupancy;
    for (const tile of tileOfPerson) if (++this.occupancy[tile] > range[1]) range[1] *= 2;
  }

  /** The scale ends where most gains do, as the losses of a closed area are far larger. */
  setChange(change) {
    const sizes = (sign) => change.map((value) => sign * value).filter((size) => size > 0).sort();
    const scale = [sizes(1), sizes(-1)].find((some) => some.length) ?? [];
    this.change = change;
    this.range.change = [0, Math.max(2, scale[Math.floor(0.95 * scale.length)] ?? 0)];
  }

  draw(surface, camera, shading, [low, high]) {
    const context = surface.clear();
    const { left, top, scale } = camera.on(surface);
    const { boxes, corners, firstCorner, firstRing } = this;
    const ramp = RAMPS[shading];
    const logarithmic = (value) => ramp[Math.min(ramp.length - 1, Math.floor((ramp.length * Math.log(value / low)) / (Math.log(high / low) || 1)))];
    const diverging = (value) => CHANGE_RAMP[2 + Math.sign(value) * (Math.abs(value) < high ? 1 : 2)];
    const colour = shading === "change" ? diverging : (value) => (value ? logarithmic(value) : EMPTY_TILE);
    this[shading].forEach((value, tile) => {
      const x = left + boxes[4 * tile] * scale;
      const y = top - boxes[4 * tile + 3] * scale;
      const width = (boxes[4 * tile + 2] - boxes[4 * tile]) * scale;
      const height = (boxes[4 * tile + 3] - boxes[4 * tile + 1]) * scale;
      if (x > surface.width || y > surface.height || x + width < 0 || y + height < 0) return;
      context.fillStyle = colour(value);
      if (width < OUTLINED_PIXELS) return context.fillRect(x, y, Math.max(width, 1), Math.max(height, 1));
      context.beginPath();
      for (let ring = firstRing[tile]; ring < firstRing[tile + 1]; ring++) {
        for (let corner = firstCorner[ring]; corner < firstCorner[ring + 1]; corner++) {
          const draw = corner === firstCorner[ring] ? "moveTo" : "lineTo";
          context[draw](left + corners[2 * corner] * scale, top - corners[2 * corner + 1] * scale);
        }
      }
      context.fill("evenodd");
    });
  }
}

// The street basemap. Nothing is fetched until `draw` is called, which takes a tick in its box.
import { h } from "./dom.js";
import { EARTH_RADIUS } from "./camera.js";

const EQUATOR = 2 * Math.PI * EARTH_RADIUS;
const KEPT_IMAGES = 400;

export class Streets {
  images = new Map();
  version = 0;

  constructor(template) {
    this.template = template;
    this.host = template.split("/")[2];
    const link = h("a", { href: "https://www.openstreetmap.org/copyright", target: "_blank", rel: "noreferrer" }, "OpenStreetMap");
    this.credit = this.host.endsWith("openstreetmap.org") ? ["© ", link, " contributors"] : [`Streets: ${this.host}`];
  }

  draw(surface, camera) {
    const context = surface.clear();
    const { left, top, scale } = camera.on(surface);
    const zoom = Math.max(0, Math.min(19, Math.round(Math.log2((EQUATOR * scale) / 256))));
    const count = 2 ** zoom;
    const size = (EQUATOR * scale) / count;
    const [west, north] = [left - (EQUATOR * scale) / 2, top - (EQUATOR * scale) / 2];
    for (let x = Math.floor(-west / size); west + x * size < surface.width; x++) {
      for (let y = Math.max(0, Math.floor(-north / size)); y < count && north + y * size < surface.height; y++) {
        const image = this.image(zoom, ((x % count) + count) % count, y);
        if (image.naturalWidth) context.drawImage(image, west + x * size, north + y * size, size + 0.5, size + 0.5);
      }
    }
  }

  image(z, x, y) {
    const src = this.template.replace("{z}", z).replace("{x}", x).replace("{y}", y);
    if (!this.images.has(src)) {
      if (this.images.size >= KEPT_IMAGES) this.images.delete(this.images.keys().next().value);
      this.images.set(src, Object.assign(new Image(), { src, onload: () => this.version++ }));
    }
    return this.images.get(src);
  }
}

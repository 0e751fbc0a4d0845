// Where the maps look, in Web Mercator metres. Maps side by side share one camera.

export const EARTH_RADIUS = 6378137;

const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const ZOOM_KEYS = { "+": 1.3, "=": 1.3, "-": 1 / 1.3 };
const KEY_PIXELS = 50;

export class Camera {
  x = 0;
  y = 0;
  scale = 1; // pixels a metre
  version = 0;
  moved = false; // by the viewer, since the last fit
  steered = 0; // how often the viewer has moved it

  fit([[west, east], [south, north]], { width, height }) {
    this.x = (west + east) / 2;
    this.y = (south + north) / 2;
    this.scale = 0.94 * Math.min(width / Math.max(east - west, 100), height / Math.max(north - south, 100));
    this.moved = false;
    this.version++;
  }

  pan(right, down) {
    this.x -= right / this.scale;
    this.y += down / this.scale;
    this.moved = true;
    this.steered++;
    this.version++;
  }

  /** Come a little nearer to having a point well inside the view. */
  keep(x, y, { width, height }) {
    const beyond = (pixels, size) => Math.sign(pixels) * Math.max(0, Math.abs(pixels) - 0.4 * size);
    const [right, up] = [beyond((x - this.x) * this.scale, width), beyond((y - this.y) * this.scale, height)];
    if (!width || Math.hypot(right, up) < 1) return;
    this.x += right / this.scale / 3;
    this.y += up / this.scale / 3;
    this.moved = true;
    this.version++;
  }

  /** About a point, given in pixels from the middle. */
  zoom(factor, right = 0, down = 0) {
    this.pan(-right, -down);
    this.scale = Math.min(8, Math.max(2e-5, this.scale * factor));
    this.pan(right, down);
  }

  /** A point is drawn at (left + x * scale, top - y * scale). */
  on({ width, height }) {
    return { left: width / 2 - this.x * this.scale, top: height / 2 + this.y * this.scale, scale: this.scale };
  }

  /** A round distance on the ground, and its length in pixels. */
  ruler() {
    const metresPerPixel = 1 / (this.scale * Math.cosh(this.y / EARTH_RADIUS));
    const power = 10 ** Math.floor(Math.log10(100 * metresPerPixel));
    const metres = power * [5, 2, 1].find((step) => step * power <= 100 * metresPerPixel);
    return { text: metres < 1000 ? `${metres} m` : `${metres / 1000} km`, pixels: metres / metresPerPixel };
  }

  /** Let the arrow keys, + and − move the camera while an element has the focus. */
  listenToKeys(element) {
    element.tabIndex = 0;
    element.addEventListener("keydown", (event) => {
      const [arrow, factor] = [ARROWS[event.key], ZOOM_KEYS[event.key]];
      if (!(arrow || factor) || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      if (arrow) this.pan(arrow[0] * KEY_PIXELS, arrow[1] * KEY_PIXELS);
      else this.zoom(factor);
    });
  }

  /** Let keys, dragging, pinching and the wheel move the camera. A press that does not drag is a click. */
  listen(element, onClick) {
    const presses = new Map();
    let dragged = false;
    this.listenToKeys(element);
    element.onpointerdown = ({ pointerId, offsetX: x, offsetY: y }) => {
      dragged = presses.set(pointerId, { x, y }).size > 1;
      element.setPointerCapture(pointerId);
    };
    element.onpointermove = ({ pointerId, offsetX: x, offsetY: y }) => {
      const press = presses.get(pointerId);
      if (!press || (!dragged && Math.hypot(x - press.x, y - press.y) < 4)) return;
      const other = [...presses.values()].find((each) => each !== press);
      const apart = (from) => Math.hypot(from.x - other.x, from.y - other.y) || 1;
      if (other) this.zoom(apart({ x, y }) / apart(press), other.x - element.clientWidth / 2, other.y - element.clientHeight / 2);
      else this.pan(x - press.x, y - press.y);
      presses.set(pointerId, { x, y });
      dragged = true;
    };
    element.onpointerup = (event) => {
      if (presses.delete(event.pointerId) && !dragged) onClick(event);
    };
    element.onpointercancel = ({ pointerId }) => void presses.delete(pointerId);
    element.onwheel = (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      const [right, down] = [event.offsetX - element.clientWidth / 2, event.offsetY - element.clientHeight / 2];
      this.zoom(Math.exp(-pixels / 400), right, down);
    };
  }
}

// Where the maps look, in Web Mercator metres. Maps side by side share one camera.

export const EARTH_RADIUS = 6378137;

export class Camera {
  x = 0;
  y = 0;
  scale = 1; // pixels a metre
  version = 0;
  moved = false; // by the viewer, since the last fit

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

  /** Let dragging and the wheel on an element move the camera. A press that does not drag is a click. */
  listen(element, onClick) {
    let press = null;
    element.onpointerdown = (event) => {
      press = { x: event.clientX, y: event.clientY, dragged: false };
      element.setPointerCapture(event.pointerId);
    };
    element.onpointermove = ({ clientX: x, clientY: y }) => {
      if (!press || (!press.dragged && Math.hypot(x - press.x, y - press.y) < 4)) return;
      this.pan(x - press.x, y - press.y);
      press = { x, y, dragged: true };
    };
    element.onpointerup = (event) => {
      if (press && !press.dragged) onClick(event);
      press = null;
    };
    element.onpointercancel = () => (press = null);
    element.onwheel = (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      const [right, down] = [event.offsetX - element.clientWidth / 2, event.offsetY - element.clientHeight / 2];
      this.zoom(Math.exp(-pixels / 400), right, down);
    };
  }
}

// Small helpers for elements, canvases and binary arrays.

/** An element from "tag.class.class". Strings among the children become text, never markup. */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag || "div"), properties);
  element.classList.add(...classes);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

/** A typed array of a widget's bytes. They are copied, as they may not be aligned. */
export function unpack(Type, view) {
  return new Type(view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength));
}

export const grouped = (number) => number.toLocaleString("en");

/** A canvas that follows its size on the page and is drawn on in CSS pixels. */
export class Surface {
  constructor(name, onResize) {
    this.canvas = h(`canvas.${name}`);
    this.context = this.canvas.getContext("2d");
    this.width = this.height = 0;
    new ResizeObserver(([{ contentRect }]) => {
      this.ratio = window.devicePixelRatio;
      this.width = contentRect.width;
      this.height = contentRect.height;
      this.canvas.width = Math.round(this.width * this.ratio);
      this.canvas.height = Math.round(this.height * this.ratio);
      if (this.width) onResize();
    }).observe(this.canvas);
  }

  clear() {
    this.context.setTransform(this.ratio, 0, 0, this.ratio, 0, 0);
    this.context.clearRect(0, 0, this.width, this.height);
    this.context.font = '11px Roboto, system-ui, sans-serif';
    this.context.lineJoin = "round";
    return this.context;
  }
}

export function disc(context, x, y, radius, fill, stroke) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  if (fill) Object.assign(context, { fillStyle: fill }).fill();
  if (stroke) Object.assign(context, { strokeStyle: stroke }).stroke();
}

/** The index of the point nearest to a pointer event, or -1 if none is within reach. */
export function nearest(event, count, xOf, yOf) {
  let best = -1;
  let reach = 14 ** 2;
  const { offsetX, offsetY } = event;
  for (let i = 0; i < count; i++) {
    const distance = (xOf(i) - offsetX) ** 2 + (yOf(i) - offsetY) ** 2;
    if (distance < reach) [best, reach] = [i, distance];
  }
  return best;
}

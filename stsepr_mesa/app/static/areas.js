// The areas of interventions: painting them, and drawing a new one with the pointer or the keys.
import { h } from "./dom.js";
import { EARTH_RADIUS } from "./camera.js";

const LEAST_PIXELS = 6; // a smaller box was a slip of the hand

/** An area is filled while it is in force, and otherwise dashed, as it always is on the other run's map. The map of change outlines it. */
export function paintAreas(context, { left, top, scale }, areas, inForce, onWhite) {
  context.save();
  for (const area of areas) {
    const [path, active] = [new Path2D(), onWhite || inForce(area)];
    let [west, north] = [Infinity, Infinity];
    for (const ring of area.rings) {
      ring.forEach(([x, y], corner) => {
        [x, y] = [left + x * scale, top - y * scale];
        [west, north] = [Math.min(west, x), Math.min(north, y)];
        path[corner ? "lineTo" : "moveTo"](x, y);
      });
    }
    const colour = onWhite ? "#1d2733" : !active ? "#d5deea" : area.closed ? "#ff6b5e" : "#ffe14d";
    if (active && !onWhite) Object.assign(context, { fillStyle: `${colour}33` }).fill(path, "evenodd");
    context.setLineDash(active ? [] : [5, 4]);
    Object.assign(context, { strokeStyle: colour, lineWidth: active ? 2 : 1.2 }).stroke(path);
    if (!active) continue;
    Object.assign(context, { font: "bold 12px Roboto, system-ui, sans-serif", strokeStyle: onWhite ? "#fff" : "#111925", lineWidth: 4 });
    context.strokeText(area.label, west, north - 6);
    Object.assign(context, { fillStyle: colour }).fillText(area.label, west, north - 6);
  }
  context.restore();
}

/** A sheet over a map. A box dragged on it is reported as west, south, east and north, in degrees. */
export function sketchSheet(camera, onArea) {
  const [band, middle] = [h(".band", { hidden: true }), h(".band.middle")];
  const sheet = h(".sketch", { role: "application", ariaLabel: "Area to close: arrows, plus and minus, then Enter" }, band, middle);
  let first = null;
  const boxTo = ({ offsetX: x, offsetY: y }) => [
    [Math.min(x, first.x), Math.min(y, first.y)],
    [Math.abs(x - first.x), Math.abs(y - first.y)],
  ];
  const degrees = (x, y) => {
    const { left, top, scale } = camera.on({ width: sheet.clientWidth, height: sheet.clientHeight });
    const [east, north] = [x - left, top - y].map((pixels) => pixels / scale / EARTH_RADIUS);
    const radians = [Math.atan2(Math.sin(east), Math.cos(east)), Math.atan(Math.sinh(north))];
    return radians.map((angle) => +((angle * 180) / Math.PI).toFixed(5));
  };
  const drop = () => ([first, band.hidden] = [null, true]);
  sheet.onpointerdown = (event) => {
    first = { x: event.offsetX, y: event.offsetY };
    sheet.setPointerCapture(event.pointerId);
  };
  sheet.onpointermove = (event) => {
    if (!first) return;
    const [left, top, width, height] = boxTo(event).flat().map((pixels) => `${pixels}px`);
    Object.assign(band.style, { left, top, width, height });
    band.hidden = false;
  };
  sheet.onpointerup = (event) => {
    if (!first) return;
    const [[x, y], [width, height]] = boxTo(event);
    drop();
    // A sheet that was put away in mid-drag has no width.
    if (!sheet.clientWidth || Math.min(width, height) < LEAST_PIXELS) return;
    onArea([...degrees(x, y + height), ...degrees(x + width, y)]);
  };
  camera.listenToKeys(sheet);
  sheet.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault(); // or it would press the button that gets the focus
    const { offsetLeft: x, offsetTop: y, offsetWidth: width, offsetHeight: height } = middle;
    onArea([...degrees(x, y + height), ...degrees(x + width, y)]);
  });
  sheet.onlostpointercapture = drop;
  return sheet;
}

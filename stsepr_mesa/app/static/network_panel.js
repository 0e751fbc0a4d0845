// The friendship network. Its dots are the map's people, in the same colours.
import { Surface, disc, grouped, h, nearest } from "./dom.js";
import { INK, MUTED } from "./palette.js";

export class NetworkPanel {
  title = "Network";
  marked = -1; // the dot that the pointer or the keys are on

  constructor({ ask, pointAt, model }) {
    this.ask = ask;
    this.surface = new Surface("graph", () => this.draw());
    this.caption = h("p.aside");
    this.element = h(".network", {}, this.surface.canvas, this.caption);
    const nodeAt = (event) => nearest(event, this.points?.length ?? 0, (i) => this.points[i][0], (i) => this.points[i][1]);
    const { canvas } = this.surface;
    const follow = (node) => node >= 0 && ask({ ask: "select", uid: this.network.uids[node] });
    const mark = (node) => {
      this.marked = node;
      canvas.title = this.network?.uids[node] ?? "";
      pointAt(this.network?.people[node] ?? -1);
      this.draw();
    };
    Object.assign(canvas, { tabIndex: 0, role: "application", ariaLabel: "Friendships. The arrows go from person to person, and Enter follows one." });
    canvas.addEventListener("click", (event) => follow(nodeAt(event)));
    canvas.addEventListener("pointermove", (event) => mark(nodeAt(event)));
    for (const name of ["pointerleave", "blur"]) canvas.addEventListener(name, () => mark(-1));
    canvas.addEventListener("keydown", (event) => {
      const [step, count] = [{ ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key], this.points?.length];
      if (event.key === "Enter") follow(this.marked);
      if (!step || !count) return;
      event.preventDefault();
      mark((this.marked + step + count) % count);
    });
    this.model = model;
  }

  update({ frame, side, crowd }) {
    const key = JSON.stringify([frame.run, side, frame.selected, frame.sides[side].graph]);
    if (key !== this.asked) this.ask({ ask: "network", side, key });
    Object.assign(this, { asked: key, crowd, selected: frame.selected });
    const network = this.model.get("network");
    if (network.key !== key) return;
    this.network = network;
    const around = network.uids.length > 1 ? "with friends and friends of friends" : "who has no friends";
    const who =
      network.centre === null
        ? `All ${crowd.count} people.`
        : `Person ${network.centre}, ${around}: ${network.uids.length} of ${grouped(crowd.count)} people.`;
    this.caption.textContent = `${who} Point at a dot to ring that person on the map, or click to follow them.`;
    this.draw();
  }

  draw() {
    if (!this.network || !this.surface.width) return;
    const { positions, edges, people, uids } = this.network;
    const context = this.surface.clear();
    const [across, down] = [this.surface.width, this.surface.height].map((size, axis) => {
      const values = positions.map((position) => position[axis]);
      const [low, high] = [Math.min(...values), Math.max(...values)];
      const extent = Math.min(size - 24, 60 * Math.sqrt(values.length)); // a few people stay close together
      return (value) => size / 2 + extent * (high > low ? (value - low) / (high - low) - 0.5 : 0);
    });
    const points = (this.points = positions.map(([x, y]) => [across(x), down(y)]));
    const chosen = uids.indexOf(this.selected);
    const degree = people.map(() => 0);
    for (const edge of edges) for (const node of edge) degree[node]++;
    for (const own of [false, true]) {
      context.beginPath();
      for (const [a, b] of edges.filter((edge) => edge.includes(chosen) === own)) {
        context.moveTo(...points[a]);
        context.lineTo(...points[b]);
      }
      Object.assign(context, { strokeStyle: own ? INK : "#c9d1db", lineWidth: 1 }).stroke();
    }
    const colour = (node) => this.crowd.colour(people[node]);
    points.forEach((point, node) => disc(context, ...point, Math.min(9, 2.8 + Math.sqrt(degree[node])), colour(node), MUTED));
    context.lineWidth = 2.5;
    if (points[this.marked]) disc(context, ...points[this.marked], 12, null, MUTED);
    if (chosen >= 0) disc(context, ...points[chosen], 9, colour(chosen), INK);
  }
}

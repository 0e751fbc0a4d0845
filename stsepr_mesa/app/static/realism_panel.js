// Real against synthetic for each measure, asked for no more often than Python can afford.
import { Surface, h } from "./dom.js";
import { MUTED, REAL, SIDE_NAMES, sideColour, swatch } from "./palette.js";

class MeasureChart {
  constructor({ title, unit, meaning }) {
    this.surface = new Surface("plot", () => this.draw());
    this.grades = h("span.grades");
    [this.meaning, this.explanation] = [meaning, h("p.aside")];
    const caption = h("summary", {}, h("span", {}, title, h("small", {}, unit)), this.grades);
    this.element = h("figure.measure", {}, h("details", {}, caption, this.explanation), this.surface.canvas);
  }

  show(sides) {
    this.sides = sides;
    const badge = (measure, side) =>
      measure &&
      h(
        `span.grade.grade-${measure.grade.replaceAll(" ", "-")}`,
        { title: measure.direction },
        sides.length > 1 && `${SIDE_NAMES[side]}: `,
        measure.grade,
      );
    const direction = (measure, side) => measure?.direction && `${sides.length > 1 ? SIDE_NAMES[side] : "Synthetic"}: ${measure.direction}`;
    this.explanation.replaceChildren(...[this.meaning, ...sides.map(direction)].filter(Boolean).map((text) => h("div", {}, text)));
    this.grades.replaceChildren(...sides.map(badge).filter(Boolean));
    this.draw();
  }

  draw() {
    if (!this.sides || !this.surface.width) return;
    const { real, labels, dots } = this.sides.find(Boolean);
    const curves = this.sides.map((measure) => measure?.synthetic ?? []);
    const tallest = real.map((share, bin) => Math.max(share, ...curves.map((curve) => curve[bin] ?? 0)));
    if (dots) return this.drawDots(real, curves, Math.max(...tallest));
    const visible = (share) => share > Math.max(...tallest) / 100;
    const [first, last] = labels.length < 5 ? [0, labels.length - 1] : [tallest.findIndex(visible), tallest.findLastIndex(visible)];
    const context = this.surface.clear();
    if (!tallest.some(Boolean)) return;
    const { width } = this.surface;
    const lower = this.surface.height - 16;
    const x = (bin) => ((bin - first) / (last + 1 - first)) * width;
    const y = (share) => lower - (share / Math.max(...tallest)) * (lower - 3);
    const steps = (shares) => {
      context.beginPath();
      context.moveTo(0, lower);
      for (let bin = first; bin <= last; bin++) for (const end of [bin, bin + 1]) context.lineTo(x(end), y(shares[bin]));
      context.lineTo(width, lower);
    };
    steps(real);
    Object.assign(context, { fillStyle: REAL }).fill();
    curves.forEach((curve, side) => {
      if (!curve.some(Boolean)) return;
      steps(curve);
      Object.assign(context, { strokeStyle: sideColour(side, curves.length), lineWidth: 1.6 }).stroke();
    });
    context.fillStyle = MUTED;
    Object.assign(context, { textAlign: "left" }).fillText(labels[first], 0, lower + 13);
    if (last > first) Object.assign(context, { textAlign: "right" }).fillText(labels[last], width, lower + 13);
    const middle = Math.floor((first + last) / 2);
    const across = (bin) => context.measureText(labels[bin]).width;
    const clear = Math.min(x(middle + 0.5) - across(first), width - across(last) - x(middle + 0.5));
    if (last - first > 3 && clear > across(middle) / 2 + 5) {
      Object.assign(context, { textAlign: "center" }).fillText(labels[middle], x(middle + 0.5), lower + 13);
    }
  }

  // Zones have no order, so each is a dot: its real share across, and its synthetic share up.
  drawDots(real, curves, most) {
    const context = this.surface.clear();
    if (!most) return;
    const { width } = this.surface;
    const lower = this.surface.height - 16;
    const at = (across, up) => [3 + Math.sqrt(across / most) * (width - 6), lower - Math.sqrt(up / most) * (lower - 3)];
    context.beginPath();
    context.moveTo(...at(0, 0));
    context.lineTo(...at(most, most));
    Object.assign(context, { strokeStyle: REAL, lineWidth: 1.6 }).stroke();
    curves.forEach((curve, side) => {
      if (!curve.some(Boolean)) return;
      context.fillStyle = sideColour(side, curves.length);
      real.forEach((share, cell) => {
        const [x, y] = at(share, curve[cell]);
        if (share || curve[cell]) context.fillRect(x - 1, y - 1, 2.5, 2.5);
      });
    });
    Object.assign(context, { fillStyle: MUTED, textAlign: "center" }).fillText("on the line is as real", width / 2, lower + 13);
  }
}

export class RealismPanel {
  title = "Realism";
  forBoth = true;
  charts = new Map();

  constructor({ ask, model, redraw }) {
    Object.assign(this, { ask, model, redraw });
    [this.summary, this.grid, this.notes] = [h(".summary"), h(".measures"), h(".caveats")];
    this.element = h(".realism", {}, this.summary, this.grid, this.notes);
  }

  update({ frame }) {
    if (frame.run !== this.run) {
      Object.assign(this, { run: frame.run, asked: null, waiting: false, resting: false });
      this.charts.clear();
      for (const part of [this.grid, this.notes]) part.replaceChildren();
      this.summary.replaceChildren(h("p.hint", {}, "Measuring…"));
    }
    const realism = this.model.get("realism");
    if (this.waiting && realism.key === this.asked) {
      this.show(realism);
      Object.assign(this, { waiting: false, resting: true });
      // Resting four times as long as it took leaves most of the time to the model.
      // The first answer may also have waited for a held-out trial, hence the limit.
      const rest = Math.min(Math.max(800, 4 * (performance.now() - this.askedAt)), 10_000);
      setTimeout(() => ((this.resting = false), this.redraw()), rest);
    }
    const key = String([frame.run, frame.sides.map((side) => side.tick)]);
    if (this.waiting || this.resting || key === this.asked) return;
    Object.assign(this, { asked: key, askedAt: performance.now(), waiting: true });
    if (realism.key === key) this.update({ frame });
    else this.ask({ ask: "realism", key });
  }

  show({ sides, problem = "This scenario has no real data to compare with." }) {
    const measured = sides.filter(Boolean);
    if (!measured.length) return this.summary.replaceChildren(h("p.hint", {}, problem));
    const name = (side) => (sides.length > 1 ? SIDE_NAMES[side] : "Synthetic");
    this.summary.replaceChildren(
      ...sides.flatMap((run, side) => (run?.trial ? [h("p.trial", {}, sides.length > 1 && `${name(side)}: `, run.trial)] : [])),
      h("p", {}, swatch(REAL), h("b", {}, "Real"), ", whole period."),
      ...sides.map((run, side) =>
        h("p", {}, run && [swatch(sideColour(side, sides.length)), h("b", {}, name(side)), `, to ${run.until}. ${run.headline}`]),
      ),
      h("p.aside", {}, measured[0].notes.length > 0 && "Read the grades with the notes below the charts."),
    );
    for (const [key, measure] of measured.flatMap((run) => Object.entries(run.measures))) {
      if (this.charts.has(key)) continue;
      this.charts.set(key, new MeasureChart(measure));
      this.grid.append(this.charts.get(key).element);
    }
    for (const [key, chart] of this.charts) chart.show(sides.map((run) => run?.measures[key]));
    this.notes.replaceChildren(...measured[0].notes.map((note) => h("p.aside", {}, note)));
  }
}

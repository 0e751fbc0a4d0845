// What everyone did in the latest week, and the collector's counts, hour by hour.
import { Surface, h, unpack } from "./dom.js";
import { SIDE_NAMES, actionColour, activityColour, keyed, sideColour } from "./palette.js";

const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const [GRID, LABEL] = ["#2c3a50", "#a9b6c6"]; // on the map's dark ground, where travel's white shows

/** A round number, no less than `value`, whose half is round too. */
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 2)));
  const rounds = [10, 12, 16, 20, 30, 40, 60, 80, 100].map((step) => (step * power) / 10);
  return rounds.find((round) => round >= Math.max(value, 2));
}

class TimeChart {
  constructor(title, unit = "") {
    this.unit = unit;
    this.surface = new Surface("plot", () => this.draw());
    this.element = h("figure.chart", {}, h("figcaption", {}, title), this.surface.canvas);
  }

  /** Areas are drawn in order, so a stack lists its tallest first. */
  show(data) {
    this.data = data;
    this.draw();
  }

  draw() {
    if (!this.data || !this.surface.width) return;
    const { areas = [], lines = [], top, weekHour, moment } = this.data;
    const context = this.surface.clear();
    const [left, right, upper, lower] = [38, this.surface.width - 4, 7, this.surface.height - 17];
    const hours = (areas[0] ?? lines[0]).values.length;
    const span = Math.max(24, hours);
    const x = (hour) => left + (hour / span) * (right - left);
    const y = (value) => lower - (value / top) * (lower - upper);
    context.textAlign = "right";
    for (const value of [0, top / 2, top]) {
      Object.assign(context, { fillStyle: GRID }).fillRect(left, Math.round(y(value)), right - left, 1);
      const text = value >= 1000 ? `${value / 1000}k` : `${value}${this.unit}`;
      Object.assign(context, { fillStyle: LABEL }).fillText(text, left - 5, y(value) + 4);
    }
    context.textAlign = "left";
    for (let hour = 0; hour < span; hour++) {
      const ofWeek = (((weekHour - hours + hour) % 168) + 168) % 168;
      if (ofWeek % (x(6) - left > 45 ? 6 : 24)) continue;
      Object.assign(context, { fillStyle: GRID }).fillRect(Math.round(x(hour)), upper, 1, lower - upper + 4);
      const text = ofWeek % 24 ? `${ofWeek % 24}:00` : WEEKDAYS[ofWeek / 24].slice(0, x(24) - left > 30 ? 3 : 1);
      if (x(hour) + 8 * text.length < right) Object.assign(context, { fillStyle: LABEL }).fillText(text, x(hour) + 2, lower + 13);
    }
    if (!hours) {
      Object.assign(context, { fillStyle: "#fff", font: "14px Roboto, system-ui, sans-serif", textAlign: "center" }).fillText("Press Play to start the day.", (left + right) / 2, y(0.7 * top));
      return;
    }
    const trace = (values) => {
      context.beginPath();
      context.moveTo(left, y(values[0]));
      values.forEach((value, hour) => context.lineTo(x(hour + moment), y(value)));
    };
    for (const { values, colour } of areas) {
      trace(values);
      context.lineTo(x(hours - 1 + moment), lower);
      context.lineTo(left, lower);
      Object.assign(context, { fillStyle: colour }).fill();
    }
    // Of two lines the first is wide, so that it shows on both sides of the second where they agree.
    lines.forEach(({ values, colour }, at) => {
      trace(values);
      Object.assign(context, { strokeStyle: colour, lineWidth: at < lines.length - 1 ? 4.5 : 1.5 }).stroke();
    });
  }
}

const CHARTS = { doing: "What everyone is doing", moves: "Moves an hour, by action", at_home: "People at home", corrections: "Corrections an hour" };

export class Charts {
  choice = h("select", { ariaLabel: "Chart", onchange: () => (this.arrange(), this.update(this.sides)) },
    Object.entries(CHARTS).map(([value, text]) => h("option", { value }, text)));
  key = h(".keys");
  period = h("b.period");
  plots = h(".plots");
  element = h(".charts", {}, h(".keys", {}, this.choice, this.period, this.key), this.plots);

  stage(scenes) {
    const wholeDays = (some) => some?.some((scene) => scene.whole_days);
    if (wholeDays(scenes) !== wholeDays(this.scenes)) this.choice.value = wholeDays(scenes) ? "doing" : "moves";
    this.scenes = scenes;
    this.arrange();
  }

  /** A stack for each run, or one chart with a line for each. */
  arrange() {
    const { scenes } = this;
    const name = (side) => scenes.length > 1 && [h(`b.side.side-${side}`, {}, SIDE_NAMES[side]), h("span", {}, scenes[side].label)];
    const unit = ["doing", "at_home"].includes(this.choice.value) ? "%" : "";
    this.stacked = ["doing", "moves"].includes(this.choice.value);
    const titles = scenes.map((_, side) => name(side));
    this.charts = (this.stacked ? titles : [titles.flat()]).map((title) => new TimeChart(title, unit));
    this.plots.replaceChildren(...this.charts.map((chart) => chart.element));
  }

  update(sides) {
    this.sides = sides;
    this.period.textContent = sides[0].charted && `The week ${sides[0].charted}`;
    const [chosen, used] = [this.choice.value, new Map()];
    const inPercent = this.charts[0].unit === "%";
    const series = (side, bytes) => unpack(Float32Array, bytes).map((v) => (inPercent ? (100 * v) / this.scenes[side].people : v));
    const top = inPercent ? 100 : ceiling(Math.max(...sides.flatMap((run, side) => [...series(side, run.series[chosen])])));
    const stack = (side) => {
      const { actions, activities } = this.scenes[side];
      // Home goes on top, so that the day's waves rise from the axis.
      const [names, source, colourOf] =
        chosen === "doing" ? [[...activities.slice(1), activities[0]], sides[side].doing, activityColour] : [actions, sides[side].series, actionColour];
      const areas = [];
      for (const name of names.filter((each) => each in source)) {
        const values = series(side, source[name]);
        if (values.some(Boolean)) used.set(name, colourOf(name));
        areas.unshift({ values: values.map((v, hour) => v + (areas[0]?.values[hour] ?? 0)), colour: colourOf(name) });
      }
      return { areas };
    };
    const lines = () => ({ lines: sides.map((run, side) => ({ values: series(side, run.series[chosen]), colour: sideColour(side, sides.length) })) });
    const moment = inPercent ? 1 : 0.5; // people are counted as an hour ends, and moves throughout it
    this.charts.forEach((chart, side) => chart.show({ ...(this.stacked ? stack(side) : lines()), top, moment, weekHour: sides[side].week_hour }));
    this.key.replaceChildren(...[...used].map(([name, colour]) => keyed(name, colour)));
  }
}

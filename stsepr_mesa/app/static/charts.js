// The collector's counts for the latest week, hour by hour.
import { Surface, h, unpack } from "./dom.js";
import { MUTED, RULE, SIDE_COLOURS, SIDE_NAMES, actionColour } from "./palette.js";

const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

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
    const { areas = [], lines = [], top, weekHour } = this.data;
    const context = this.surface.clear();
    const [left, right, upper, lower] = [38, this.surface.width - 4, 7, this.surface.height - 17];
    const hours = (areas[0] ?? lines[0]).values.length;
    const span = Math.max(48, hours);
    const x = (hour) => left + (hour / span) * (right - left);
    const y = (value) => lower - (value / top) * (lower - upper);
    context.textAlign = "right";
    for (const value of [0, top / 2, top]) {
      Object.assign(context, { fillStyle: RULE }).fillRect(left, Math.round(y(value)), right - left, 1);
      const text = value >= 1000 ? `${value / 1000}k` : `${value}${this.unit}`;
      Object.assign(context, { fillStyle: MUTED }).fillText(text, left - 5, y(value) + 4);
    }
    context.textAlign = "left";
    for (let hour = 0; hour < span; hour++) {
      const ofWeek = (((weekHour - hours + hour) % 168) + 168) % 168;
      if (ofWeek % 24) continue;
      Object.assign(context, { fillStyle: RULE }).fillRect(Math.round(x(hour)), upper, 1, lower - upper + 4);
      const day = WEEKDAYS[ofWeek / 24].slice(0, x(24) - left > 30 ? 3 : 1);
      if (x(hour) + 8 * day.length < right) Object.assign(context, { fillStyle: MUTED }).fillText(day, x(hour) + 2, lower + 13);
    }
    const trace = (values) => {
      context.beginPath();
      values.forEach((value, hour) => context.lineTo(x(hour + 0.5), y(value)));
    };
    for (const { values, colour } of areas) {
      trace(values);
      context.lineTo(x(hours - 0.5), lower);
      context.lineTo(x(0.5), lower);
      Object.assign(context, { fillStyle: colour }).fill();
    }
    for (const { values, colour } of lines) {
      trace(values);
      Object.assign(context, { strokeStyle: colour, lineWidth: 1.6 }).stroke();
    }
  }
}

export class Charts {
  element = h(".charts");

  stage(scenes) {
    this.scenes = scenes;
    const paired = scenes.length > 1;
    const tag = (side) => paired && h(`b.side.side-${side}`, {}, SIDE_NAMES[side]);
    this.moves = scenes.map((_, side) => new TimeChart([tag(side), paired ? "Moves an hour" : "Moves an hour, by action"]));
    this.atHome = new TimeChart(["People at home", tag(0), tag(1)], "%");
    this.corrections = new TimeChart(["Corrections", tag(0), tag(1)]);
    this.element.replaceChildren(...[...this.moves, this.atHome, this.corrections].map((chart) => chart.element));
  }

  update(sides) {
    const series = (side, name) => unpack(Float32Array, sides[side].series[name]);
    const lines = (name, scale = () => 1) =>
      sides.map((_, side) => ({ values: series(side, name).map((v) => v * scale(side)), colour: SIDE_COLOURS[side] }));
    const highest = (name) => ceiling(Math.max(...lines(name).flatMap(({ values }) => [...values])));
    const weekHour = sides[0].week_hour;
    this.moves.forEach((chart, side) => {
      const areas = [];
      for (const name of this.scenes[side].actions.filter((action) => action in sides[side].series)) {
        const values = series(side, name);
        if (areas.length && !values.some(Boolean)) continue;
        areas.unshift({ values: values.map((v, hour) => v + (areas[0]?.values[hour] ?? 0)), colour: actionColour(name) });
      }
      chart.show({ areas, top: highest("moves"), weekHour: sides[side].week_hour });
    });
    this.atHome.show({ lines: lines("at_home", (side) => 100 / this.scenes[side].people), top: 100, weekHour });
    this.corrections.show({ lines: lines("corrections"), top: highest("corrections"), weekHour });
  }
}

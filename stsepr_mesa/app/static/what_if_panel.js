// What the interventions changed, in figures, once both runs have finished.
import { h } from "./dom.js";
import { CHANGE_RAMP } from "./palette.js";

/** To three figures of its row's largest value, and at most two decimals. */
function amount(value, largest, signDisplay = "auto") {
  const digits = largest >= 100 ? 0 : largest >= 10 ? 1 : 2;
  return value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay }).replace("-", "−");
}

function differences({ title, unit, rows, note }) {
  const most = unit && Math.max(...rows.map(([, a, b]) => Math.abs(b - a))); // only rows of one unit compare
  const counts = rows.every(([, a, b]) => Number.isInteger(a) && Number.isInteger(b));
  const line = ([label, a, b, per]) => {
    const largest = counts ? Infinity : Math.max(a, b);
    const change = h("td.change", {}, amount(b - a, largest, "exceptZero"));
    if (most) change.style.setProperty("--bar", `${CHANGE_RAMP[b > a ? 3 : 1]} ${(100 * Math.abs(b - a)) / most}%`);
    return h("tr", {}, h("th", { scope: "row" }, label, per && h("small", {}, per)), [a, b].map((value) => h("td", {}, amount(value, largest))), change);
  };
  const head = h("tr", {}, h("td"), ["Baseline", "What if", "Change"].map((name) => h("th", { scope: "col" }, name)));
  return [h("h3", {}, title, h("small", {}, unit)), h("table", {}, head, rows.map(line)), ...(note ? [h("p.aside", {}, note)] : [])];
}

export class WhatIfPanel {
  title = "What if";
  forBoth = true;
  element = h(".answer");

  constructor({ model }) {
    this.model = model;
  }

  update({ frame }) {
    const answer = this.model.get("answer");
    const running = frame.sides.some((side) => side.running);
    const shown = String([frame.run, answer.run, running]);
    if (shown === this.shown) return;
    this.shown = shown;
    if (answer.run !== frame.run) {
      const hint = running ? "Press Finish, or play to the end, to see what changes and where the visits go." : "Measuring…";
      return this.element.replaceChildren(h("p.hint", {}, hint));
    }
    this.element.replaceChildren(
      h("p.verdict", { role: "status" }, answer.headline),
      h("p.aside", {}, `${answer.period}, with one seed. For intervals over many seeds, download the scenario file and run `, h("code", {}, "stsepr whatif"), "."),
      ...answer.tables.flatMap(differences),
    );
  }
}

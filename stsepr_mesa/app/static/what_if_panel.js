// What the interventions changed, in figures, once both runs have finished.
import { h } from "./dom.js";
import { CHANGE_RAMP } from "./palette.js";

function amount(value, signDisplay = "auto") {
  const digits = Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3, maximumFractionDigits: 3, roundingPriority: "lessPrecision" };
  return value.toLocaleString("en", { ...digits, signDisplay }).replace("-", "−");
}

function differences({ title, unit, rows }) {
  const most = unit && Math.max(...rows.map(([, a, b]) => Math.abs(b - a))); // only rows of one unit compare
  const line = ([label, a, b]) => {
    const change = h("td.change", {}, amount(b - a, "exceptZero"));
    if (most) change.style.setProperty("--bar", `${CHANGE_RAMP[b > a ? 3 : 1]} ${(100 * Math.abs(b - a)) / most}%`);
    return h("tr", {}, h("th", { scope: "row" }, label), h("td", {}, amount(a)), h("td", {}, amount(b)), change);
  };
  const head = h("tr", {}, h("td"), ["Baseline", "What if", "Change"].map((name) => h("th", { scope: "col" }, name)));
  return [h("h3", {}, title, h("small", {}, unit)), h("table", {}, head, rows.map(line))];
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
      h("p.aside", {}, `${answer.period}, with one seed. For intervals over many seeds, give the scenario file to stsepr whatif.`),
      ...answer.tables.flatMap(differences),
    );
  }
}

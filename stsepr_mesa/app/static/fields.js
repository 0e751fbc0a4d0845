// The browser's own inputs. Each kind takes `report`, for the user's values, and gives { element, show(field) }.
import { h } from "./dom.js";

const QUIET = 250; // milliseconds; arrow keys move a slider many times, and each value costs a new run

const caption = (name, label, aside) => name.replaceChildren(label, aside ? h("small", {}, aside) : "");

function choice(report) {
  let values = [];
  const [name, select] = [h("span.name"), h("select", { onchange: () => report(values[select.selectedIndex]) })];
  function show({ label, aside, value, options }) {
    caption(name, (select.ariaLabel = label), aside);
    const listed = JSON.stringify(options);
    if (listed !== select.listed) select.replaceChildren(...options.map(([, text]) => h("option", {}, text)));
    [select.listed, values] = [listed, options.map(([each]) => each)];
    select.selectedIndex = values.indexOf(value);
  }
  return { element: h("label.field", {}, name, select), show };
}

function toggle(report) {
  const [name, input] = [h("span.name"), h("input", { type: "checkbox", role: "switch", onchange: () => report(input.checked) })];
  const show = ({ label, value }) => ([name.textContent, input.checked] = [label, Boolean(value)]);
  return { element: h("label.switch", {}, input, name), show };
}

function entry(report) {
  let typing = false;
  const [name, input] = [h("span.name"), h("input", { type: "text", spellcheck: false })];
  input.addEventListener("input", () => (typing = true));
  input.addEventListener("blur", () => (typing = false));
  input.addEventListener("change", () => ((typing = false), report(input.value.trim() || null)));
  function show({ label, aside, value, placeholder }) {
    caption(name, (input.ariaLabel = label), aside);
    input.placeholder = placeholder;
    if (!typing && input.value !== value) input.value = value;
  }
  return { element: h("label.field", {}, name, input), show };
}

function slider(report) {
  let [stops, held, timer] = [[], false, null];
  const [name, origin, figure] = [h("span.name"), h("span.origin"), h("output.figure", { ariaHidden: true })];
  const input = h("input", { type: "range", min: 0 });
  const undo = h("button.undo", { onclick: () => (input.focus(), release(null)) }, "↺");
  const tell = (value, from) => {
    [figure.textContent, origin.textContent] = [value.toLocaleString("en", { maximumFractionDigits: 6 }), from];
    input.ariaValueText = [figure.textContent, from].filter(Boolean).join(", ");
  };
  function release(value = stops[input.value]) {
    clearTimeout(timer);
    [held, timer] = [false, null];
    report(value);
  }
  // While it is held, its stops stay as they are, whatever Python says of an earlier move.
  input.addEventListener("input", () => (clearTimeout(timer), (held = true), tell(stops[input.value], "")));
  for (const name of ["change", "pointerup"]) {
    input.addEventListener(name, () => held && (clearTimeout(timer), (timer = setTimeout(release, QUIET))));
  }
  input.addEventListener("blur", () => held && release());
  function show(field) {
    name.textContent = input.ariaLabel = field.label;
    Object.assign(undo, { hidden: !field.changed, title: `Restore ${field.label}`, ariaLabel: `Restore ${field.label}` });
    if (held) return;
    stops = field.stops;
    Object.assign(input, { max: stops.length - 1, value: stops.indexOf(field.value) });
    tell(field.value, field.origin);
  }
  return { element: h(".slider", {}, h(".heading", {}, name, undo, origin, figure), input), show };
}

export const FIELDS = { choice, switch: toggle, entry, slider };

// Choosing files, seeing what was understood of them, correcting that, and applying it.
import { h } from "./dom.js";
import { FIELDS } from "./fields.js";
import { Sender } from "./sender.js";

function fileBox({ key, label, hint }, onFile, onRemove) {
  const input = h("input", { type: "file", ariaLabel: label });
  input.addEventListener("change", () => {
    if (input.files.length) onFile(input.files[0]);
    input.value = ""; // so that the same file can be chosen again
  });
  const [name, progress] = [h("span.filename"), h("small.progress", { role: "status" })];
  const remove = h("button.undo", { ariaLabel: `Remove the ${label.toLowerCase()}`, onclick: () => (input.focus(), onRemove()) }, "×");
  const element = h(`.upload.upload-${key}`, {}, h("label", {}, h("b", {}, label), h("small", {}, hint), name, progress, input), remove);
  element.addEventListener("dragover", (event) => event.preventDefault());
  element.addEventListener("drop", (event) => {
    event.preventDefault();
    if (event.dataTransfer.files.length) onFile(event.dataTransfer.files[0]);
  });
  const show = (file) => ([name.textContent, remove.hidden] = [file.name, !file.name]);
  return { element, progress, show };
}

/** Put these in a parent, and leave it alone if they are there already, so that none loses the focus. */
function arrange(parent, children) {
  if (children.length === parent.children.length && children.every((child, at) => child === parent.children[at])) return;
  const focused = document.activeElement;
  parent.replaceChildren(...children);
  if (parent.contains(focused)) focused.focus();
}

function render({ model, el }) {
  let [sent, applying] = [0, false];
  const [boxes, inputs] = [new Map(), new Map()];
  const next = () => (sent = Math.max(sent, model.get("state").answered ?? 0) + 1);
  const ask = (request) => (model.send({ ...request, number: next() }), show());
  const sender = new Sender(model, (key, words) => (boxes.get(key).progress.textContent = words));

  const [files, sample, lines, notes] = [h(".files"), h("table.sample"), h("dl.understood"), h(".notes")];
  const [problem, status] = [h(".refusal", { role: "alert" }), h("span.working", { role: "status" })];
  const grids = { fields: [h(".fields"), h(".fields")], columns: [h(".fields"), h(".fields")] };
  const part = (title, [main, more], rest) => h("section", {}, h("h3", {}, title), main, h("details", {}, h("summary", {}, rest), more));
  const parts = { columns: part("Columns", grids.columns, "More columns"), fields: part("Reading", grids.fields, "More ways of reading") };
  const apply = h("button.action.apply", { onclick: () => ((applying = true), ask({ ask: "apply" })) }, "Apply");
  const cancel = h("button.action", { onclick: () => (sender.stop(), ask({ ask: "cancel" }), dialog.close()) }, "Cancel");
  const invitation =
    "Choose or drop files. The run goes on as it is until you press Apply. Files stay on this computer, " +
    `may have up to ${model.get("limit") / 1e6} MB, and the app's copies are deleted when the tab closes.`;
  const beginning = h("p.help", {}, "Begin with Records, such as a CSV file of who was where and when. For a census, begin with Zones. The other files are extras.");
  const rows = h(".rows", { tabIndex: 0, role: "region", ariaLabel: "First rows" }, sample);
  const preview = h(".preview", { tabIndex: 0, role: "region", ariaLabel: "What was understood" }, h("h3", {}, "What was understood"), beginning, problem, lines, notes, rows);
  const dialog = h(
    "dialog.data",
    { ariaLabel: "Your data" },
    h("header", {}, h("h2", {}, "Your data"), h("p.help", {}, invitation)),
    h(".choosing", {}, files, parts.fields, parts.columns),
    preview,
    h("footer", {}, status, cancel, apply),
  );
  // A file that misses its box would replace the page.
  for (const name of ["dragover", "drop"]) dialog.addEventListener(name, (event) => event.preventDefault());
  const opener = h("button.action", { onclick: () => (dialog.showModal(), ask({ ask: "open" })) }, "Use your data…");

  function boxFor(file) {
    const { key } = file;
    const onFile = (chosen) => (sender.start(key, chosen, next()), show());
    if (!boxes.has(key)) boxes.set(key, fileBox(file, onFile, () => ask({ ask: "remove", key })));
    boxes.get(key).show(file);
    return boxes.get(key).element;
  }

  function inputFor(field) {
    const name = `${field.ask} ${field.key}`;
    if (!inputs.has(name)) inputs.set(name, FIELDS[field.kind]((value) => ask({ ask: field.ask, key: field.key, value })));
    inputs.get(name).show(field);
    return Object.assign(inputs.get(name).element, { title: field.help ?? "" });
  }

  function show() {
    const state = model.get("state");
    const waiting = sender.transfers.size > 0 || (state.answered ?? 0) < sent;
    status.textContent = !waiting ? "" : applying ? "Fitting…" : "Reading…";
    apply.disabled = waiting || !state.ready;
    if ((state.answered ?? 0) < sent) return;
    if (applying && !state.files) dialog.close();
    if (applying && state.files) preview.focus();
    applying = false;
    if (!state.files) return;
    arrange(files, state.files.map(boxFor));
    for (const [name, [main, more]] of Object.entries(grids)) {
      arrange(main, state[name].filter((field) => !field.more).map(inputFor));
      arrange(more, state[name].filter((field) => field.more).map(inputFor));
      [parts[name].hidden, more.parentNode.hidden] = [!state[name].length, !more.children.length];
    }
    beginning.hidden = state.files.some((file) => file.name);
    problem.textContent = state.problem;
    lines.replaceChildren(...state.lines.flatMap(([label, text]) => [h("dt", {}, label), h("dd", {}, text)]));
    notes.replaceChildren(...state.notes.map((note) => h("p", {}, note)));
    sample.replaceChildren(...state.sample.map((row, at) => h("tr", {}, row.map((cell) => h(at ? "td" : "th", {}, cell)))));
    rows.hidden = !state.sample.length;
  }

  model.on("change:state", show);
  el.append(opener, dialog);
  show();
  return () => sender.stop();
}

export default { render };

// One control of the sidebar. It keeps the user's value until Python has answered it, and then shows Python's.
import { FIELDS } from "./fields.js";

function render({ model, el }) {
  let [sent, kind, input] = [0, null, null];
  function report(value) {
    sent = Math.max(sent, model.get("answered")) + 1;
    model.send({ value, number: sent });
  }
  function show() {
    const field = model.get("field");
    if (field.kind !== kind) {
      [kind, input] = [field.kind, FIELDS[field.kind](report)];
      el.replaceChildren(input.element);
    } else if (model.get("answered") < sent) return;
    input.show(field);
  }
  model.on("change:field", show);
  model.on("change:answered", show);
  show();
}

export default { render };

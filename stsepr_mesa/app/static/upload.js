// A file box. Python asks for each piece in turn, so that no message is large.
import { h } from "./dom.js";

const PIECE = 4 * 2 ** 20;

function render({ model, el }) {
  let file = null;
  const invitation = "choose or drop a file";
  const input = h("input", { type: "file", ariaLabel: model.get("label") });
  const state = h("small", {}, invitation);

  async function send(offset) {
    const { name, size } = file;
    state.textContent = `${Math.round((100 * offset) / (size || 1))}%`;
    try {
      const buffers = size > model.get("limit") ? [] : [await file.slice(offset, offset + PIECE).arrayBuffer()];
      model.send({ name, size, offset }, undefined, buffers);
    } catch {
      end(`${name} cannot be opened`);
    }
  }

  function end(text) {
    Object.assign(input, { value: "", disabled: false }); // so that the same file can be chosen again
    state.textContent = text;
  }

  input.onchange = () => {
    [file] = input.files;
    if (!file) return;
    input.disabled = true;
    send(0);
  };
  model.on("msg:custom", ({ offset }) => (offset === null ? end(invitation) : send(offset)));
  el.append(h("label.upload", {}, h("b", {}, model.get("label")), state, input));
}

export default { render };

// Saves the bytes that Python sends as a file.
import { h } from "./dom.js";

function render({ model }) {
  model.on("msg:custom", ({ name }, buffers) => {
    const href = URL.createObjectURL(new Blob(buffers, { type: "application/octet-stream" }));
    h("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  });
}

export default { render };

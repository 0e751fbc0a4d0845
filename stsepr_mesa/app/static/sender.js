// Sends files to Python, which asks for each piece in turn so that no message is large.

const PIECE = 4 * 2 ** 20;
const PATIENCE = 3000; // milliseconds of silence, after which a piece or its answer may have been lost

export class Sender {
  transfers = new Map(); // by the box that each file was put in

  /** `onProgress` is told a box's key and a few words on its file, or none once it has gone. */
  constructor(model, onProgress) {
    Object.assign(this, { model, onProgress });
    model.on("msg:custom", ({ token, offset }) => {
      const transfer = [...this.transfers.values()].find((each) => each.token === token);
      if (transfer && offset === null) this.end(transfer.key, "");
      else if (transfer && offset !== transfer.sent) this.send(transfer, offset);
    });
  }

  /** It takes the place of any file that is still on its way to the same box. */
  start(key, file, number) {
    this.end(key, "");
    const transfer = { key, file, number, token: String(Math.random()) };
    this.transfers.set(key, transfer);
    this.send(transfer, 0);
  }

  async send(transfer, offset) {
    const { key, file, number, token } = transfer;
    const piece = { ask: "piece", key, number, token, offset, name: file.name, size: file.size };
    clearInterval(transfer.timer);
    transfer.sent = offset;
    this.onProgress(key, `sending, ${Math.round((100 * offset) / (file.size || 1))}%`);
    try {
      const buffers = file.size > this.model.get("limit") ? [] : [await file.slice(offset, offset + PIECE).arrayBuffer()];
      if (this.transfers.get(key) !== transfer || transfer.sent !== offset) return;
      this.model.send(piece, undefined, buffers);
      // An empty piece asks Python how far it has got.
      transfer.timer = setInterval(() => ((transfer.sent = null), this.model.send(piece)), PATIENCE);
    } catch {
      this.end(key, `${file.name} cannot be opened`);
    }
  }

  end(key, words) {
    clearInterval(this.transfers.get(key)?.timer);
    this.transfers.delete(key);
    this.onProgress(key, words);
  }

  stop() {
    for (const key of this.transfers.keys()) this.end(key, "");
  }
}

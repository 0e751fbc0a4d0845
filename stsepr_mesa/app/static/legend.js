// The key to every mark on the map, and the choice of what is drawn.
import { h } from "./dom.js";
import { CHANGE_RAMP, RAMPS, keyed, swatch } from "./palette.js";

const SHADINGS = { relevance: "relevance", occupancy: "occupancy", change: "change in visits" };

export class Legend {
  constructor(streets, onStreets) {
    const options = (names) => Object.entries(names).map(([value, text]) => h("option", { value }, text));
    this.colouring = h("select", { ariaLabel: "Colour people by" }, options({ purpose: "purpose", action: "action" }));
    this.shading = h("select", { ariaLabel: "Shade tiles by", onchange: () => this.shade(this.shading.value) }, options(SHADINGS));
    this.showPeople = h("input", { type: "checkbox", checked: true });
    this.showStreets = h("input", { type: "checkbox", onchange: () => onStreets(this.showStreets.checked) });
    [this.colours, this.ramp, this.marks] = [h(".keys.colours"), h(".ramp"), h(".keys.marks")];
    this.whose = h("span");
    const warning = `Fetches images from ${streets.host}, which learns the area that you look at`;
    this.element = h(
      ".legend",
      {},
      h(".keys", {}, h("label", {}, this.showPeople, this.whose), this.colouring, this.colours),
      h(".keys", {}, h("label", {}, "Tiles by", this.shading), this.ramp, h("label", { title: warning }, this.showStreets, "Streets (online)")),
      this.marks,
    );
  }

  shade(name) {
    this.shading.value = name;
    this.showPeople.checked = name !== "occupancy"; // people would hide the very tiles that they fill
  }

  /** The change in visits is known only once a what-if has finished. */
  offerChange(known) {
    const option = this.shading.querySelector("[value=change]");
    option.hidden = option.disabled = !known;
    if (known || this.shading.value === "change") this.shade(known ? "change" : "relevance");
  }

  /** `kinds` are pairs of a name and a colour, and `marks` of a class and its meaning. */
  show({ kinds, marks, shading, range }) {
    const shown = JSON.stringify([kinds, marks, shading, range]);
    if (shown === this.shown) return;
    this.shown = shown;
    this.colours.replaceChildren(...kinds.map(([name, colour]) => keyed(name, colour)));
    this.marks.replaceChildren(...marks.map(([name, meaning]) => h("span", {}, h(`i.mark.mark-${name}`), meaning)));
    this.whose.textContent = shading === "change" ? "People in A by" : "People by";
    const [low, high] = range.map((end) => end.toLocaleString("en", { maximumSignificantDigits: 3 }));
    const [least, most] = {
      relevance: ["quiet", "popular"],
      occupancy: [low, `${high} people`],
      change: [`${high}+ fewer`, `${high}+ more, in B`],
    }[shading];
    const title = shading === "change" ? "" : `From ${low} to ${high}, on a logarithmic scale`;
    this.ramp.replaceChildren(least, h("span", { title }, (RAMPS[shading] ?? CHANGE_RAMP).map(swatch)), most);
  }
}

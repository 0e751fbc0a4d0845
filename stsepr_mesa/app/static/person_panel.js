// The selected person: their last decision, diary, places and friends.
import { h } from "./dom.js";
import { actionColour, swatch } from "./palette.js";

export class PersonPanel {
  title = "Person";

  constructor({ ask, pointAt }) {
    const search = h("input", { type: "search", placeholder: "Find an id", ariaLabel: "Find an id" });
    search.onchange = () => ask({ ask: "select", uid: search.value || null });
    const onclick = () => ask({ ask: "select", side: this.side, index: Math.floor(Math.random() * this.people) });
    this.card = h(".card");
    // Friends are redrawn as their similarity changes, so a press is taken at once, not as a click.
    const friendAt = (event) => event.target.closest("[data-index]")?.dataset.index ?? -1;
    const follow = (event) => friendAt(event) >= 0 && ask({ ask: "select", side: this.side, index: +friendAt(event) });
    this.card.onpointerdown = follow;
    this.card.onkeydown = (event) => event.key === "Enter" && follow(event);
    this.card.onpointermove = (event) => pointAt(+friendAt(event));
    this.card.onpointerleave = () => pointAt(-1);
    this.element = h(".person", {}, h(".find", {}, search, h("button", { onclick }, "Anyone")), this.card);
  }

  update({ frame, scenes, side }) {
    Object.assign(this, { side, people: scenes[side].people });
    const { person } = frame.sides[side];
    const shown = JSON.stringify([person, frame.selected]);
    if (shown === this.shown) return;
    this.shown = shown;
    const hint =
      frame.selected === null
        ? "Click a dot on the map to follow a person: their home, trail, diary, places and friends."
        : `Nobody in this run has the id ${frame.selected}. Synthetic people have new ids, unless the real ones are kept.`;
    this.card.replaceChildren(...(person ? describe(person) : [h("p.hint", {}, hint)]));
  }
}

function describe(person) {
  const decision = h("p.decision", {}, person.decision);
  decision.style.borderColor = actionColour(person.action);
  const diary = person.diary.map(({ time, action, place }) =>
    h(
      action ? "li" : "li.planned",
      { title: action?.replace("_", " ") ?? "" },
      h("time", {}, time),
      swatch(action ? actionColour(action) : "#dde2e8"),
      h("span", {}, place),
    ),
  );
  const places = person.places.map(({ place, visits }) => {
    const row = h("li", {}, h("span", {}, place), h("b", {}, visits));
    row.style.setProperty("--share", `${(100 * visits) / person.places[0].visits}%`);
    return row;
  });
  const friends = person.friends.map(({ uid, index, similarity }) => {
    const chip = h("button", { title: "Follow this friend" }, h("span", {}, uid), h("small", {}, similarity.toFixed(2)));
    chip.dataset.index = index;
    return chip;
  });
  const heading = (text, aside) => h("h3", {}, text, h("small", {}, aside));
  const listed = friends.length < person.degree ? `the ${friends.length} most alike of ${person.degree}` : person.degree;
  return [
    h("h2", {}, h("span", {}, `Person ${person.uid}`), h("small", {}, `home on tile ${person.home_id}`)),
    decision,
    heading("Diary", "with distance from home"),
    h("ol.diary", {}, diary),
    heading("Most visited", `of ${person.known} known`),
    h("ol.places", {}, places),
    heading("Friends", person.degree ? `${listed}, with mobility similarity` : "none"),
    h(".friends", {}, friends),
  ];
}

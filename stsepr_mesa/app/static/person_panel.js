// The selected person: their last decision, days, diary, places, household and friends.
import { h } from "./dom.js";
import { actionColour, activityColour, keyed, swatch } from "./palette.js";

export class PersonPanel {
  title = "Person";

  constructor({ ask, pointAt }) {
    const search = h("input", { type: "search", placeholder: "Find an id", ariaLabel: "Find an id" });
    const find = () => ask({ ask: "select", uid: search.value.trim() || null });
    search.addEventListener("keydown", ({ key }) => key === "Enter" && find());
    search.addEventListener("input", () => search.value || find());
    const onclick = () => {
      search.value = "";
      ask({ ask: "select", side: this.side, index: Math.floor(Math.random() * this.people) });
    };
    this.card = h(".card");
    // Friends are redrawn as their similarity changes, so a press is taken at once, not as a click.
    const friendAt = (event) => event.target.closest("[data-index]")?.dataset.index ?? -1;
    const follow = (event) => friendAt(event) >= 0 && ask({ ask: "select", side: this.side, index: +friendAt(event) });
    this.card.addEventListener("pointerdown", follow);
    this.card.addEventListener("click", (event) => event.detail === 0 && follow(event)); // made by a key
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
        ? "Click a dot on the map to follow a person: their day, household, places and friends."
        : `Nobody in this run has the id ${frame.selected}. Synthetic people have new ids, unless the real ones are kept.`;
    const focused = this.card.contains(document.activeElement) && document.activeElement;
    this.card.replaceChildren(...(person ? describe(person) : [h("p.hint", {}, hint)]));
    if (focused) (this.card.querySelector(`[data-index="${focused.dataset.index}"]`) ?? this.card.querySelector("h2"))?.focus();
  }
}

const clockTime = (hour) => [Math.floor(Math.round(60 * hour) / 60), Math.round(60 * hour) % 60].map((n) => String(n).padStart(2, "0")).join(":");

/** A bar a day, coloured by activity, with a pin at each moment that became a record. */
function timeline(days) {
  const placed = (element, from, to = from) => {
    Object.assign(element.style, { left: `${from / 0.24}%`, width: to > from ? `${(to - from) / 0.24}%` : "" });
    return element;
  };
  const words = ([from, to, activity, mode]) => `${clockTime(from)} to ${clockTime(to)}, ${activity}${mode && ` (${mode})`}`;
  const bars = days.map(({ date, spans, records }) => {
    const parts = spans.map((span) => {
      const part = placed(h("i.span", { title: words(span) }), span[0], span[1]);
      part.style.background = activityColour(span[2]);
      return part;
    });
    const pins = records.map((hour) => placed(h("i.record", { title: `Recorded at ${clockTime(hour)}` }), hour));
    const ariaLabel = [...spans.map(words), ...pins.map((pin) => pin.title)].join("; ");
    return [h("time", {}, date), h(".day", { role: "img", ariaLabel }, parts, pins)];
  });
  const hours = h(".hours", { ariaHidden: true }, [0, 6, 12, 18, 24].map((hour) => h("span", {}, String(hour))));
  const done = new Set(days.flatMap(({ spans }) => spans.map((span) => span[2])));
  const recorded = days.some(({ records }) => records.length) ? [h("i.record"), "became a record"] : "no record on these days";
  const key = h(".keys", {}, [...done].map((name) => keyed(name, activityColour(name))), h("span", {}, recorded));
  return h(".timeline", {}, bars.flat(), h("span"), hours, key);
}

function chip({ uid, index }, aside) {
  const button = h("button", { title: "Follow this person" }, h("span", {}, uid), aside && h("small", {}, aside));
  button.dataset.index = index;
  return button;
}

function describe(person) {
  const decision = h("p.decision", {}, person.decision, person.under_way && h("small", {}, person.under_way));
  decision.style.borderColor = activityColour(person.purpose) ?? actionColour(person.action);
  const diary = person.diary.map(({ time, action, purpose, place }) =>
    h(
      action ? "li" : "li.planned",
      { title: [place, action?.replace("_", " ")].filter(Boolean).join(": ") },
      h("time", {}, time),
      swatch(activityColour(purpose) ?? (action ? actionColour(action) : "#dde2e8")),
      h("span", {}, place, action && !purpose && !["home", "work", "start"].includes(action) && h("small", {}, ` ${action.replace("_", " ")}`)),
    ),
  );
  const places = person.places.map(({ place, visits }) => {
    const row = h("li", {}, h("span", {}, place), h("b", {}, visits));
    row.style.setProperty("--share", `${(100 * visits) / person.places[0].visits}%`);
    return row;
  });
  const alike = !person.too_early && person.friends.some((friend) => friend.similarity > 0);
  const friends = person.friends.map((friend) => chip(friend, alike && friend.similarity.toFixed(2)));
  const likeness = alike ? ", with mobility similarity" : person.too_early ? "; too little to tell how alike" : "; none has a similarity above 0";
  const heading = (text, aside) => h("h3", {}, text, h("small", {}, aside));
  const listed = friends.length < person.degree ? `${friends.length} of ${person.degree}` : person.degree;
  return [
    h("h2", { tabIndex: -1 }, h("span", {}, `Person ${person.uid}`), h("small", {}, `${person.about && `${person.about}, `}home on tile ${person.home_id}`)),
    decision,
    heading("Days", "by the hour"),
    timeline(person.days),
    ...(person.household
      ? [heading("Household", person.household.length ? "" : "nobody else in this run"), h(".chips.household", {}, person.household.map((one) => chip(one, one.about)))]
      : []),
    heading("Diary", "departures, with distance from home"),
    h("ol.diary", {}, diary),
    heading("Most visited", `of ${person.known} ${person.known === 1 ? "place" : "places"}, with distance from home`),
    h("ol.places", {}, places),
    heading("Friends", person.degree ? `${listed}${likeness}` : "none"),
    h(".chips.friends", {}, friends),
  ];
}

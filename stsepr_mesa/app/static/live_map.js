// The widget's entry point: it lays out the parts and hands each frame to them.
import { h } from "./dom.js";
import { SIDE_NAMES } from "./palette.js";
import { Player } from "./player.js";
import { Atlas } from "./atlas.js";
import { Charts } from "./charts.js";
import { PersonPanel } from "./person_panel.js";
import { NetworkPanel } from "./network_panel.js";
import { RealismPanel } from "./realism_panel.js";
import { WhatIfPanel } from "./what_if_panel.js";

function render({ model, el }) {
  let frame = null;
  let side = 0; // the run that the panels describe
  const ask = (request) => frame && model.send({ ...request, run: frame.run });
  const player = new Player(ask, model.get("resettable"));
  const charts = new Charts();
  const onPick = (picked, index) => {
    side = picked;
    if (index >= 0 && panel.forBoth) open(panels[0]);
    ask(index < 0 ? { ask: "select", uid: null } : { ask: "select", side, index });
  };
  const onArea = model.get("drawable") && ((area) => ask({ ask: "close", area }));
  const atlas = new Atlas(model.get("basemap"), onPick, onArea);

  const tools = { ask, model, redraw: showPanel, pointAt: (index) => (atlas.pointedAt = index) };
  const panels = [new PersonPanel(tools), new NetworkPanel(tools), new RealismPanel(tools), new WhatIfPanel(tools)];
  let panel = panels[0];
  const tabs = panels.map((each) => h("button", { role: "tab", onclick: () => open(each) }, each.title));
  const sideButtons = SIDE_NAMES.map((name, index) =>
    h(`button.side.side-${index}`, { title: `Show run ${name}`, onclick: () => ((side = index), showPanel()) }, name),
  );
  const [sheet, status] = [h(".sheet", { role: "tabpanel", tabIndex: 0 }), h(".status", { role: "status" })];

  function open(chosen) {
    panel = chosen;
    tabs.forEach((tab, index) => (tab.ariaSelected = panels[index] === panel));
    sheet.replaceChildren(panel.element);
    showPanel();
  }

  function showPanel() {
    if (!frame) return;
    sideButtons.forEach((button, index) => {
      button.hidden = frame.sides.length < 2 || Boolean(panel.forBoth);
      button.ariaPressed = index === side;
    });
    panel.update({ frame, side, scenes: atlas.scenes, crowd: atlas.maps[side].crowd });
  }

  function showStatus() {
    const busy = model.get("busy") || (frame ? "" : "Placing people");
    status.textContent = busy ? `${busy}…` : frame.problem;
  }

  function showFrame() {
    const next = model.get("frame");
    if (!next.sides) return;
    const scenes = model.get("scenes");
    if (next.run !== frame?.run) {
      side = Math.min(side, scenes.length - 1);
      atlas.stage(scenes);
      charts.stage(scenes);
    }
    const wasWhatIf = Boolean(frame?.what_if);
    frame = next;
    tabs.at(-1).hidden = !frame.what_if;
    atlas.update(frame, player.glide);
    player.update(frame, scenes);
    charts.update(frame.sides);
    if (frame.what_if && !wasWhatIf) open(panels.at(-1));
    else if (!frame.what_if && panel === panels.at(-1)) open(panels[0]);
    else showPanel();
    showStatus();
  }

  function showAnswer() {
    const { run, change } = model.get("answer");
    if (!frame || run !== frame.run) return;
    if (change) atlas.showChange(change);
    open(panels.at(-1));
  }

  // The app's runs live only as long as its page. A notebook keeps its own.
  function askFirst(event) {
    if (model.get("resettable") && (model.get("unsaved") || frame?.sides[0].tick)) event.preventDefault();
  }

  const details = h(".details", {}, h(".tabs", { role: "tablist" }, tabs, sideButtons), sheet);
  atlas.element.append(status);
  el.classList.add("stsepr-frame");
  el.append(h(".stsepr-live", {}, player.element, atlas.element, charts.element, details));
  model.on("change:frame", showFrame);
  model.on("change:busy", showStatus);
  model.on("change:network", showPanel);
  model.on("change:realism", showPanel);
  model.on("change:answer", showAnswer);
  window.addEventListener("beforeunload", askFirst);
  for (const button of [...sideButtons, tabs.at(-1)]) button.hidden = true;
  open(panel);
  showFrame();
  showAnswer();
  showStatus();

  let animation = requestAnimationFrame(function animate(now) {
    animation = requestAnimationFrame(animate);
    if (!frame) return;
    player.poll(now);
    atlas.draw(side);
  });
  return () => (cancelAnimationFrame(animation), window.removeEventListener("beforeunload", askFirst));
}

export default { render };

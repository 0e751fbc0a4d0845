// Colours, chosen to read on both the dark map and the white panels.
import { h } from "./dom.js";

const ACTION_COLOURS = {
  start: "#8fa3bf",
  home: "#5b8def",
  work: "#b584f5",
  hop: "#f08fd8",
  individual_return: "#3ccfc0",
  social_return: "#a5d950",
  individual_exploration: "#ffb938",
  social_exploration: "#ff5d7a",
};
// The hues of the report on whole days, lightened for the dark map.
const ACTIVITY_COLOURS = {
  home: "#5b8def",
  work: "#d29bff",
  education: "#3ccfa0",
  shop: "#ffb938",
  leisure: "#ff5d7a",
  other: "#9aa8b8",
  travel: "#ffffff",
};
export const INK = "#1d2733";
export const MUTED = "#5d6b7a";
export const REAL = "#c3d1e2";
// These two are the colours of a study's report: baseline and what-if, and from fewer visits to more.
const SIDE_COLOURS = ["#3d6a98", "#d9622b"];
export const CHANGE_RAMP = ["#17406f", "#6f9fcb", "#e9ebee", "#ec9560", "#a3300b"];
export const SIDE_NAMES = ["A", "B"];
export const RAMPS = {
  relevance: ["#26303e", "#2b3645", "#313d4d", "#384456", "#424e61", "#4f5c70", "#616f84"],
  occupancy: ["#3b2a63", "#63307f", "#923a85", "#c24a78", "#ea6b62", "#fba56e", "#fde3a3"],
};
export const EMPTY_TILE = "#1b2535";

export const actionColour = (name) => ACTION_COLOURS[name] ?? "#c5ccd6";
export const activityColour = (name) => ACTIVITY_COLOURS[name];
/** A run on its own has the colour that reports give to synthetic people. */
export const sideColour = (side, sides) => SIDE_COLOURS[sides > 1 ? side : 1];

export function swatch(colour) {
  const element = h("i.swatch");
  element.style.background = colour;
  return element;
}

export const keyed = (name, colour) => h("span", {}, swatch(colour), name.replace("_", " "));

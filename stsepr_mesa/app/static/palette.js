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
export const INK = "#1d2733";
export const MUTED = "#5d6b7a";
export const RULE = "#e3e7ec";
export const REAL = "#c3d1e2";
export const SIDE_COLOURS = ["#d9622b", "#6d4bc3"];
export const SIDE_NAMES = ["A", "B"];
export const RAMPS = {
  relevance: ["#253144", "#2c3a50", "#35465f", "#405471", "#4d6486", "#5f789d", "#7a93b7"],
  occupancy: ["#3b2a63", "#63307f", "#923a85", "#c24a78", "#ea6b62", "#fba56e", "#fde3a3"],
};
export const EMPTY_TILE = "#1b2535";

export const actionColour = (name) => ACTION_COLOURS[name] ?? "#c5ccd6";

export function swatch(colour) {
  const element = h("i.swatch");
  element.style.background = colour;
  return element;
}

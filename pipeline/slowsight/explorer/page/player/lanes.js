// The lanes of a clip's timeline.

import { GREY, stateColour } from "../colours.js";
import { labelColour } from "../palette.js";
import { store } from "../store.js";

/** @import { Lane } from "./timeline.js" */

const MOST_ROWS = 5;

/** Share bands among rows, so that those in one row do not overlap. @param {Band[]} bands */
function stacked(bands) {
  /** @type {Band[][]} */
  const rows = [[]];
  for (const band of bands.toSorted((a, b) => a[0] - b[0])) {
    const row =
      rows.find((each) => (each.at(-1)?.[1] ?? 0) <= band[0]) ?? (rows.length < MOST_ROWS ? null : rows.at(-1));
    if (row) row.push(band);
    else rows.push([band]);
  }
  return rows;
}

/** @param {Record<string, Band[] | undefined>} answers @param {Band[]} labels @param {Span[]} missing @returns {Lane[]} */
export function lanesOf({ events, states, predictions }, labels, missing) {
  const named = { colour: (/** @type {string | number} */ label) => labelColour(String(label)), text: String };
  /** @type {Lane[]} */
  const asked = [
    {
      title: "Events",
      bands: events ?? [],
      hint: events ? "None in this clip" : "Find them in the Events view",
      colour: () => "#f08a7a",
      text: () => "event",
    },
    {
      title: "States",
      bands: states?.filter((band) => band[2] !== -1) ?? [],
      hint: "Find them in the States view",
      colour: (state) => stateColour(Number(state)),
      text: (state) => `state ${state}`,
    },
    {
      title: "Predictions",
      bands: predictions?.filter((band) => band[2]) ?? [],
      hint: "Label a few ranges, and then train",
      ...named,
    },
  ];
  const lost = missing.map(([start, stop]) => /** @type {Band} */ ([start, stop, "not found"]));
  return [
    ...(lost.length ? [{ title: "Subject", bands: lost, hint: "", colour: () => GREY, text: String }] : []),
    ...(store.hasModel ? asked : []),
    ...stacked(labels).map((bands, row) => ({
      title: row ? "" : "Labels",
      bands,
      hint: "Drag here to select a range, and press a label's key",
      ...named,
    })),
  ];
}

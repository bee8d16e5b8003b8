// The lanes of a clip's timeline.

import { GREY, stateColour } from "../colours.js";
import { labelColour } from "../palette.js";
import { store } from "../store.js";

/** @import { Lane } from "./timeline.js" */

const MAX_LABEL_ROWS = 5;
const EVENT_COLOUR = "#f08a7a";
const NO_STATE = -1;

/**
 * Share bands among rows, so that the bands in a row do not overlap. The last row takes any that do not fit.
 * @param {Band[]} bands
 */
function packIntoRows(bands) {
  /** @type {Band[][]} */
  const rows = [[]];
  for (const band of sortByStart(bands)) {
    const [start] = band;
    const freeRow = rows.find((row) => stopOfRow(row) <= start);
    if (freeRow) freeRow.push(band);
    else if (rows.length < MAX_LABEL_ROWS) rows.push([band]);
    else rows[rows.length - 1].push(band);
  }
  return rows;
}

/** @param {Band[]} row */
function stopOfRow(row) {
  const [, stop] = row.at(-1) ?? [0, 0];
  return stop;
}

/** @param {Band[]} bands */
export function sortByStart(bands) {
  return bands.toSorted(([firstStart], [secondStart]) => firstStart - secondStart);
}

/**
 * Return the lane that shows where the clip's subject was not found, if there are such frames.
 * @param {Details} details
 * @returns {Lane[]}
 */
export function subjectLanes({ missing }) {
  if (!missing.length) return [];
  const bands = missing.map(([start, stop]) => /** @type {Band} */ ([start, stop, "not found"]));
  return [{ title: "Subject", bands, hint: "", colour: () => GREY, text: String }];
}

/**
 * @param {Record<string, Band[] | null | undefined>} answers
 * @returns {Lane[]}
 */
function answerLanes({ events, states, predictions }) {
  return [
    {
      title: "Events",
      bands: events ?? [],
      hint: events ? "None in this clip" : "This clip has not been examined",
      colour: () => EVENT_COLOUR,
      text: () => "event",
    },
    {
      title: "States",
      bands: states?.filter(([, , state]) => state !== NO_STATE) ?? [],
      hint: "Find them in the States view",
      colour: (state) => stateColour(Number(state)),
      text: (state) => `state ${state}`,
    },
    {
      title: "Predictions",
      bands: predictions?.filter(([, , label]) => label) ?? [],
      hint: "Label a few ranges, and then train",
      colour: (label) => labelColour(String(label)),
      text: String,
    },
  ];
}

/**
 * @param {Band[]} labels
 * @returns {Lane[]}
 */
function labelLanes(labels) {
  return packIntoRows(labels).map((bands, index) => ({
    title: index === 0 ? "Labels" : "",
    bands,
    hint: "Drag here to select a range, and press a label's key",
    colour: (label) => labelColour(String(label)),
    text: String,
  }));
}

/**
 * Return a clip's lanes, from top to bottom.
 * @param {Record<string, Band[] | null | undefined>} answers The bands of each question that has been answered.
 * @param {Band[]} labels
 */
export function buildLanes(answers, labels) {
  const lanes = [];
  if (store.hasModel) lanes.push(...answerLanes(answers));
  lanes.push(...labelLanes(labels));
  return lanes;
}

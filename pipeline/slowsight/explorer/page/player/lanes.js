// The lanes of a clip's timeline.

import { GREY, stateColour } from "../colours.js";
import { labelColour } from "../palette.js";

/** @import { Lane } from "./timeline.js" */
/** @typedef {Record<string, Band[] | null | undefined>} AnswerBands Null where an answer did not examine the clip. */

const MAX_LABEL_ROWS = 5;
export const EVENT_COLOUR = "#ff5c8a";
const UNEXAMINED_PART = "not examined";
const NO_STATE = -1;
const NOT_EXAMINED = "This clip was not examined";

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
 * Return events as bands, among those of the parts of their clip that were not examined.
 * @param {Band[]} events
 * @param {Span[]} unexamined
 */
function eventBands(events, unexamined) {
  /** @type {Band[]} */
  const gaps = unexamined.map(([start, stop]) => [start, stop, UNEXAMINED_PART]);
  return sortByStart([...events, ...gaps]);
}

/**
 * Return a lane for each answer that has something to say of the clip. That it found no events is worth saying.
 * @param {AnswerBands} answers
 * @param {Span[]} unexamined The frames in which no events were looked for.
 * @returns {Lane[]}
 */
export function answerLanes({ events, states, predictions }, unexamined) {
  /** @type {[Band[] | null | undefined, Omit<Lane, "bands">][]} */
  const candidates = [
    [
      events && eventBands(events, unexamined),
      {
        title: "Events",
        hint: "None in this clip",
        colour: (value) => (value === UNEXAMINED_PART ? GREY : EVENT_COLOUR),
        text: (value) => (value === UNEXAMINED_PART ? value : "event"),
      },
    ],
    [
      states === null ? null : states?.filter(([, , state]) => state !== NO_STATE),
      { title: "States", hint: "", colour: (state) => stateColour(Number(state)), text: (state) => `state ${state}` },
    ],
    [
      predictions === null ? null : predictions?.filter(([, , label]) => label),
      { title: "Predictions", hint: "", colour: (label) => labelColour(String(label)), text: String },
    ],
  ];
  const lanes = [];
  for (const [bands, lane] of candidates) {
    if (bands === null) lanes.push({ ...lane, bands: [], hint: NOT_EXAMINED });
    else if (bands && (bands.length || lane.hint)) lanes.push({ ...lane, bands });
  }
  return lanes;
}

/**
 * @param {Band[]} labels
 * @returns {Lane[]}
 */
export function labelLanes(labels) {
  return packIntoRows(labels).map((bands, index) => ({
    title: index === 0 ? "Labels" : "",
    bands,
    hint: "Drag here to select a range, and then press a label's key",
    colour: (label) => labelColour(String(label)),
    text: String,
  }));
}

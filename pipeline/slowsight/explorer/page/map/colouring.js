// The ways to colour the map. Each gives every point a colour, and has all of those colours in its legend.

import { categoryColour, GREY, stateColour } from "../colours.js";
import { formatTime } from "../format.js";
import { labelColour, presentName } from "../labels/list.js";
import { clips } from "../store.js";

/**
 * @typedef {object} MapPoint
 * @property {number} row
 * @property {string} clip
 * @property {number} frame
 * @property {number} time
 * @property {string | null} [clock] The date and time, in ISO 8601.
 * @property {number} x From 0 to 1.
 * @property {number} y From 0 to 1.
 * @property {number | null} [events]
 * @property {number | null} [states]
 * @property {string | null} [predictions]
 * @property {string | null} labels
 */
/**
 * @typedef {object} MapData
 * @property {MapPoint[]} points
 * @property {Record<string, string[]>} unexamined For each kind of answer, the clips of which it says nothing.
 * @property {Record<string, Record<string, string>>} metadata Each column's values, by clip.
 */
/**
 * @typedef {object} Mark How one point is drawn.
 * @property {string | null} name Its entry in the legend, or null if the scale explains its colour.
 * @property {string} colour
 * @property {boolean} [isUnknown] Whether nothing is known of the point, which is then drawn hollow.
 */
/** @typedef {{colours: string[], low: string, high: string}} Scale */
/** @typedef {{markOf: (point: MapPoint) => Mark, scale?: Scale}} Colouring */

const EVENT_COLOUR = "#ee6f45";
const EARLIEST_HUE_DEGREES = 265;
const HUE_RANGE_DEGREES = 235;
const SCALE_STOPS = 12;
const METADATA_PREFIX = "metadata:";
const ANSWER_NAMES = { events: "event", states: "state", predictions: "prediction" };

/** @param {string} name */
function plain(name) {
  return { name, colour: GREY };
}

/** @param {string} name */
function unknown(name) {
  return { name, colour: GREY, isUnknown: true };
}

/** @param {number} fraction */
function scaleColour(fraction) {
  return `hsl(${EARLIEST_HUE_DEGREES - HUE_RANGE_DEGREES * fraction} 65% 52%)`;
}

/**
 * Colour by a number. Points that have none are unknown.
 * @param {MapPoint[]} points
 * @param {(point: MapPoint) => number} numberOf Gives NaN for a point that has no number.
 * @param {(point: MapPoint) => string} describe
 * @param {string} lackingName
 * @returns {Colouring}
 */
function byNumber(points, numberOf, describe, lackingName) {
  const ordered = points.filter((point) => !Number.isNaN(numberOf(point)));
  ordered.sort((first, second) => numberOf(first) - numberOf(second));
  const first = ordered[0];
  const last = ordered[ordered.length - 1];
  const span = numberOf(last) - numberOf(first) || 1;
  const colours = Array.from({ length: SCALE_STOPS }, (_, stop) => scaleColour(stop / (SCALE_STOPS - 1)));

  /** @param {MapPoint} point */
  function markOf(point) {
    const fraction = (numberOf(point) - numberOf(first)) / span;
    return Number.isNaN(fraction) ? unknown(lackingName) : { name: null, colour: scaleColour(fraction) };
  }

  return { markOf, scale: { colours, low: describe(first), high: describe(last) } };
}

/** @param {MapPoint} point */
export function hasTime(point) {
  return Boolean(clips.get(point.clip)?.rate);
}

/**
 * Return a point's date and time as its camera's clock read, such as "2026-03-01 23:59:20".
 * @param {MapPoint} point
 */
export function describeClock({ clock }) {
  return (clock ?? "").slice(0, "2026-03-01 23:59:20".length).replace("T", " ");
}

/** @param {MapPoint[]} points */
function byTimeInClip(points) {
  if (!points.some(hasTime)) {
    return byNumber(
      points,
      (point) => point.frame,
      (point) => `frame ${point.frame}`,
      "",
    );
  }
  const secondsOf = (/** @type {MapPoint} */ point) => (hasTime(point) ? point.time : Number.NaN);
  return byNumber(points, secondsOf, (point) => formatTime(point.time, 0), "no times");
}

/**
 * Colour by a text of each clip.
 * @param {Record<string, string>} textByClip
 * @returns {Colouring}
 */
function byText(textByClip) {
  const indices = new Map([...new Set(Object.values(textByClip))].map((text, index) => [text, index]));

  /** @param {MapPoint} point */
  function markOf({ clip }) {
    const name = textByClip[clip];
    return name === undefined ? unknown("not given") : { name, colour: categoryColour(indices.get(name) ?? 0) };
  }

  return { markOf };
}

/**
 * @param {MapPoint} point
 * @param {string} way
 * @returns {Mark}
 */
function markByBouts(point, way) {
  if (way === "events") return point.events == null ? plain("no event") : { name: "event", colour: EVENT_COLOUR };
  if (way === "states") {
    if (point.states == null || point.states < 0) return plain("no state");
    return { name: `State ${point.states}`, colour: stateColour(point.states) };
  }
  const label = way === "labels" ? point.labels : point.predictions;
  if (label) return { name: presentName(label), colour: labelColour(label) };
  return plain(way === "labels" ? "not labelled" : "no prediction");
}

/**
 * Return the name of each way in which these points can be coloured. The first is the default.
 * @param {MapData} data
 */
export function waysToColour({ points, unexamined, metadata }) {
  /** @type {Record<string, string>} */
  const ways = {};
  if (points.some((point) => point.clip !== points[0].clip)) ways.clip = "clip";
  ways.time = "time in the clip";
  if (points.some((point) => point.clock)) ways.clock = "date and time";
  ways.labels = "label";
  for (const [kind, name] of Object.entries(ANSWER_NAMES)) {
    if (kind in unexamined) ways[kind] = name;
  }
  for (const column of Object.keys(metadata)) ways[METADATA_PREFIX + column] = `${column} (metadata)`;
  return ways;
}

/**
 * @param {MapData} data
 * @param {string} way One of `waysToColour`.
 * @returns {Colouring}
 */
export function colouringBy({ points, unexamined, metadata }, way) {
  if (way === "clip")
    return byText(Object.fromEntries(points.map(({ clip }) => [clip, clips.get(clip)?.name ?? clip])));
  if (way === "time") return byTimeInClip(points);
  if (way === "clock") return byNumber(points, (point) => Date.parse(point.clock ?? ""), describeClock, "no date");
  if (way.startsWith(METADATA_PREFIX)) return byText(metadata[way.slice(METADATA_PREFIX.length)]);
  const unexaminedClips = new Set(unexamined[way]);
  return { markOf: (point) => (unexaminedClips.has(point.clip) ? unknown("not examined") : markByBouts(point, way)) };
}

// The view of a sample of frames, laid out so that frames with similar embeddings lie together.

import { navigate, reloadView, replaceParams } from "../address.js";
import { followAnswer, shownOf } from "../answers.js";
import { makeRedraw } from "../canvas.js";
import { categoryColour, GREY, stateColour, themeOf } from "../colours.js";
import { emptyState, field, fill, h, select, swatch } from "../dom.js";
import { formatTime } from "../format.js";
import { answerIds } from "../jobs.js";
import { bindKeys } from "../keys.js";
import { showError } from "../notices.js";
import { labelColour } from "../palette.js";
import { fetchSourcePicture, showBlob, storedPictureUrl } from "../pictures.js";
import { post } from "../server.js";
import { clips } from "../store.js";
import { questionForm } from "./questions.js";

/**
 * @typedef {object} Point
 * @property {string} clip
 * @property {number} frame
 * @property {number} time
 * @property {number} x From 0 to 1.
 * @property {number} y From 0 to 1.
 * @property {number | null} [events]
 * @property {number | null} [states]
 * @property {string | null} [predictions]
 * @property {string | null} [labels]
 */
/** @typedef {{name: string, colour: string}} Category A point's name in the legend, and its colour. */

const MARGIN_PX = 14;
const POINT_RADIUS_PX = 3.2;
const RING_RADIUS_PX = 7;
const GREY_OPACITY = 0.35;
const COLOUR_OPACITY = 0.85;
const EVENT_COLOUR = "#ee6f45";
const EARLIEST_HUE_DEGREES = 265;
const HUE_RANGE_DEGREES = 215;
const PERIODS = ["early", "middle", "late"];
const NO_CATEGORY = { name: "none", colour: GREY };
const MAX_LEGEND_ENTRIES = 12;
const SHARPEN_DELAY_MS = 150; // A point that the pointer only passes over costs no seek in its source.
const MIN_ARROW_MOVE_PX = 8;
const SIDEWAYS_COST = 2; // For an arrow key, a pixel to the side counts as this many pixels ahead.

/** The properties of a point by which the map can be coloured, and their names in the menu. */
const COLOUR_OPTIONS = {
  clip: "clip",
  time: "time",
  events: "event",
  states: "state",
  labels: "label",
  predictions: "prediction",
};
/** @type {Record<string, [x: number, y: number]>} */
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * @param {Point} point
 * @param {string} colourBy
 * @param {Map<string, number>} clipIndices
 * @returns {Category}
 */
function categoryOf(point, colourBy, clipIndices) {
  const clip = clips.get(point.clip);
  if (colourBy === "clip") {
    return { name: clip?.name ?? "", colour: categoryColour(clipIndices.get(point.clip) ?? -1) };
  }
  if (colourBy === "time") {
    const fraction = point.frame / (clip?.frames ?? 1);
    const hue = EARLIEST_HUE_DEGREES - HUE_RANGE_DEGREES * fraction;
    return { name: PERIODS[Math.floor(PERIODS.length * fraction)], colour: `hsl(${hue} 65% 55%)` };
  }
  if (colourBy === "events") {
    return point.events == null ? { name: "rest", colour: GREY } : { name: "event", colour: EVENT_COLOUR };
  }
  if (colourBy === "states") {
    if (point.states == null || point.states < 0) return NO_CATEGORY;
    return { name: `state ${point.states}`, colour: stateColour(point.states) };
  }
  const label = colourBy === "labels" ? point.labels : point.predictions;
  return label ? { name: label, colour: labelColour(label) } : NO_CATEGORY;
}

/** @param {Point[]} points */
function distinctClipIds(points) {
  return [...new Set(points.map((point) => point.clip))];
}

/**
 * Return the point with the lowest cost.
 * @param {Point[]} points
 * @param {(point: Point) => number} cost
 */
function minBy(points, cost) {
  return points.reduce((best, point) => (cost(point) < cost(best) ? point : best));
}

/**
 * Return the legend, which is empty if there are too many categories to list.
 * @param {Category[]} categories
 * @param {string} colourBy
 */
function makeLegend(categories, colourBy) {
  const legend = h("ul");
  const colourByName = new Map(categories.map(({ name, colour }) => [name, colour]));
  if (colourByName.size > MAX_LEGEND_ENTRIES) return legend;
  const entries = [...colourByName];
  if (colourBy !== "time") entries.sort(([first], [second]) => first.localeCompare(second));
  for (const [name, colour] of entries) {
    legend.append(h("li", { className: "chip" }, swatch(colour), h("span", { className: "name" }, name)));
  }
  return legend;
}

/**
 * Return a figure, and a function that shows a point's frame in the figure.
 * @param {AbortSignal} signal
 */
function makePreview(signal) {
  const image = h("img", { className: "loop", alt: "" });
  const caption = h("figcaption", { ariaLive: "polite" });
  let controller = new AbortController();

  /**
   * @param {Clip} clip
   * @param {Point} point
   */
  function show(clip, { frame, time }) {
    controller.abort();
    controller = new AbortController();
    const pointSignal = AbortSignal.any([signal, controller.signal]);
    image.src = storedPictureUrl(clip, frame);
    const position = clip.rate ? `${formatTime(time)} · frame ${frame}` : `frame ${frame}`;
    fill(caption, h("div", { className: "name" }, clip.name), position);

    async function sharpen() {
      const blob = await fetchSourcePicture("picture", clip, { frame }, pointSignal);
      showBlob(image, blob, pointSignal);
    }

    setTimeout(() => sharpen().catch(showError), SHARPEN_DELAY_MS);
  }

  return { element: h("figure", {}, image, caption), show };
}

/**
 * Return the scatter plot with its preview and legend, and bind its keys.
 * @param {Point[]} points
 * @param {string} colourBy
 * @param {Point} initialPoint
 * @param {AbortSignal} signal
 */
function scatterPlot(points, colourBy, initialPoint, signal) {
  const clipIndices = new Map(distinctClipIds(points).map((id, index) => [id, index]));
  const categories = points.map((point) => categoryOf(point, colourBy, clipIndices));
  const canvas = h("canvas", {
    id: "map",
    tabIndex: 0,
    role: "img",
    ariaLabel: "The map. Arrows move between frames, and Enter opens one.",
  });
  const preview = makePreview(signal);
  const redraw = makeRedraw(canvas, draw, signal);
  let selected = initialPoint;

  /** @param {Point} point */
  const xOf = (point) => MARGIN_PX + point.x * (canvas.clientWidth - 2 * MARGIN_PX);
  /** @param {Point} point */
  const yOf = (point) => MARGIN_PX + point.y * (canvas.clientHeight - 2 * MARGIN_PX);

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {(colour: string) => boolean} includesColour
   */
  function drawPoints(context, includesColour) {
    for (const [index, point] of points.entries()) {
      const { colour } = categories[index];
      if (!includesColour(colour)) continue;
      context.fillStyle = colour;
      context.beginPath();
      context.arc(xOf(point), yOf(point), POINT_RADIUS_PX, 0, 2 * Math.PI);
      context.fill();
    }
  }

  /**
   * Draw the grey points, the coloured points over them, and a ring around the selected point.
   * @param {CanvasRenderingContext2D} context
   */
  function draw(context) {
    context.globalAlpha = GREY_OPACITY;
    drawPoints(context, (colour) => colour === GREY);
    context.globalAlpha = COLOUR_OPACITY;
    drawPoints(context, (colour) => colour !== GREY);
    const theme = themeOf(canvas);
    context.globalAlpha = 1;
    context.lineWidth = 2;
    context.strokeStyle = theme("text");
    context.beginPath();
    context.arc(xOf(selected), yOf(selected), RING_RADIUS_PX, 0, 2 * Math.PI);
    context.stroke();
  }

  /** @param {Point} point */
  function selectPoint(point) {
    const clip = clips.get(point.clip);
    if (!clip) return;
    selected = point;
    preview.show(clip, point);
    redraw();
  }

  /** @param {PointerEvent} event */
  function selectNearest({ offsetX, offsetY }) {
    const nearest = minBy(points, (point) => Math.hypot(xOf(point) - offsetX, yOf(point) - offsetY));
    if (nearest !== selected) selectPoint(nearest);
  }

  /**
   * Select the nearest point that lies mostly in an arrow key's direction.
   * @param {string} key
   */
  function moveByArrow(key) {
    const [directionX, directionY] = DIRECTIONS[key];

    /** @param {Point} point */
    function offsetOf(point) {
      const dx = xOf(point) - xOf(selected);
      const dy = yOf(point) - yOf(selected);
      return { ahead: dx * directionX + dy * directionY, sideways: Math.abs(dx * directionY + dy * directionX) };
    }

    /** @param {Point} point */
    function costOf(point) {
      const { ahead, sideways } = offsetOf(point);
      return ahead + SIDEWAYS_COST * sideways;
    }

    const candidates = points.filter((point) => offsetOf(point).ahead > MIN_ARROW_MOVE_PX);
    if (candidates.length) selectPoint(minBy(candidates, costOf));
  }

  function watchSelected() {
    replaceParams({ point: points.indexOf(selected) });
    navigate("watch", { clip: selected.clip, frame: selected.frame });
  }

  canvas.onpointermove = selectNearest;
  canvas.onpointerdown = selectNearest;
  canvas.onclick = watchSelected;
  bindKeys(
    [
      { keys: ["Enter"], shown: "Enter", help: "Watch this moment", action: watchSelected },
      { keys: Object.keys(DIRECTIONS), shown: "Arrows", help: "Move", repeats: true, action: moveByArrow },
    ],
    signal,
  );
  selectPoint(initialPoint);
  const sidebar = h("div", {}, preview.element, makeLegend(categories, colourBy));
  return h("div", { className: "map" }, canvas, sidebar);
}

/** @type {ShowView} */
async function show(main, params, signal) {
  const answer = await followAnswer("map", signal);
  /** @type {Point[] | null} */
  const points = answer && (await post("points", { shown: shownOf(answer), preferred: answerIds() }, signal));
  const heading = h("h1", {}, "What is alike?");
  const question = { kind: "map", action: "Draw the map" };
  if (!points?.length) {
    const advice =
      "Each point of the map is a frame, and frames that are alike lie together. A click on one leads to its moment.";
    fill(main, heading, questionForm(question, signal), emptyState("No map yet", advice));
    return;
  }
  const available = Object.entries(COLOUR_OPTIONS).filter(([property]) => property in points[0]);
  const options = Object.fromEntries(available);
  const requested = params.get("colour") ?? "";
  const defaultColourBy = distinctClipIds(points).length > 1 ? "clip" : "time";
  const colourBy = Object.hasOwn(options, requested) ? requested : defaultColourBy;
  const colourSelect = select("Colour by", options, colourBy, (colour) => reloadView({ colour }));
  const form = questionForm({ ...question, fields: [field("Colour by", colourSelect)] }, signal);
  const initialPoint = points[Number(params.get("point"))] ?? points[0];
  fill(main, heading, form, scatterPlot(points, colourBy, initialPoint, signal));
}

/** @type {View} */
export const mapView = { title: "Map", needs: "model", panels: ["clips"], show };

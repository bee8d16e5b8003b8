// The view of a sample of frames, laid out so that those with like embeddings lie together.

import { go, remember, revisit } from "../address.js";
import { painter } from "../canvas.js";
import { colourOf, GREY, stateColour, themeOf } from "../colours.js";
import { empty, field, fill, h, select, swatch } from "../dom.js";
import { clock } from "../format.js";
import { bind } from "../keys.js";
import { report } from "../notices.js";
import { labelColour } from "../palette.js";
import { showIn, sourcePicture, storedPicture } from "../pictures.js";
import { get } from "../server.js";
import { clips } from "../store.js";
import { questionForm } from "./questions.js";

/**
 * @typedef {object} Point
 * @property {string} clip
 * @property {number} frame
 * @property {number} time
 * @property {number} x
 * @property {number} y
 * @property {number | null} [events]
 * @property {number | null} [states]
 * @property {string | null} [predictions]
 * @property {string | null} [labels]
 */

const MARGIN = 14;
const MOST_IN_LEGEND = 12;
const TITLES = {
  clip: "clip",
  time: "time",
  events: "event",
  states: "state",
  labels: "label",
  predictions: "prediction",
};
/** @type {Record<string, [number, number]>} */
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Return each point's name in the legend, and its colour. @param {Point[]} points @param {string} by @returns {[string, string][]} */
function colouring(points, by) {
  const order = new Map([...new Set(points.map((point) => point.clip))].map((id, place) => [id, place]));
  return points.map(({ clip, frame, events, states, ...named }) => {
    const label = by === "labels" ? named.labels : named.predictions;
    const share = frame / (clips.get(clip)?.frames ?? 1);
    if (by === "clip") return [clips.get(clip)?.name ?? "", colourOf(order.get(clip) ?? -1)];
    if (by === "time") return [["early", "middle", "late"][Math.floor(3 * share)], `hsl(${265 - 215 * share} 65% 55%)`];
    if (by === "events") return events == null ? ["rest", GREY] : ["event", "#ee6f45"];
    if (by === "states")
      return states == null || states < 0 ? ["none", GREY] : [`state ${states}`, stateColour(states)];
    return label ? [label, labelColour(label)] : ["none", GREY];
  });
}

/** @param {Point[]} points @param {(point: Point) => number} cost */
function cheapest(points, cost) {
  return points.reduce((best, point) => (cost(point) < cost(best) ? point : best));
}

/** @param {Point[]} points @param {string} by @param {Point} first @param {AbortSignal} signal */
function plot(points, by, first, signal) {
  const colours = colouring(points, by);
  const canvas = h("canvas", {
    id: "map",
    tabIndex: 0,
    role: "img",
    ariaLabel: "The map. Arrows move between frames, and Enter opens one.",
  });
  const [image, caption] = [h("img", { className: "loop", alt: "" }), h("figcaption", { ariaLive: "polite" })];
  const x = (/** @type {Point} */ point) => MARGIN + point.x * (canvas.clientWidth - 2 * MARGIN);
  const y = (/** @type {Point} */ point) => MARGIN + point.y * (canvas.clientHeight - 2 * MARGIN);
  let [chosen, looking] = [first, new AbortController()];

  const redraw = painter(
    canvas,
    (context) => {
      for (const isGrey of [true, false]) {
        context.globalAlpha = isGrey ? 0.35 : 0.85;
        for (const [number, point] of points.entries()) {
          if ((colours[number][1] === GREY) !== isGrey) continue;
          context.fillStyle = colours[number][1];
          context.beginPath();
          context.arc(x(point), y(point), 3.2, 0, 2 * Math.PI);
          context.fill();
        }
      }
      Object.assign(context, { globalAlpha: 1, lineWidth: 2, strokeStyle: themeOf(canvas)("text") });
      context.beginPath();
      context.arc(x(chosen), y(chosen), 7, 0, 2 * Math.PI);
      context.stroke();
    },
    signal,
  );

  /** @param {Point} point */
  function choose(point) {
    const clip = clips.get(point.clip);
    if (!clip) return;
    looking.abort();
    [chosen, looking] = [point, new AbortController()];
    const still = AbortSignal.any([signal, looking.signal]);
    image.src = storedPicture(clip, point.frame);
    fill(
      caption,
      h("div", { className: "name" }, clip.name),
      `${clip.rate ? `${clock(point.time)} · ` : ""}frame ${point.frame}`,
    );
    const sharpen = async () =>
      showIn(image, await sourcePicture("picture", clip, { frame: point.frame }, still), still);
    setTimeout(() => sharpen().catch(report), 150);
    redraw();
  }

  function open() {
    remember({ point: points.indexOf(chosen) });
    go("watch", { clip: chosen.clip, frame: chosen.frame });
  }

  /** Go to the nearest point that lies mostly in a direction. @param {string} key */
  function move(key) {
    const [right, down] = DIRECTIONS[key];
    const along = (/** @type {Point} */ point) => (x(point) - x(chosen)) * right + (y(point) - y(chosen)) * down;
    const aside = (/** @type {Point} */ point) =>
      Math.abs((x(point) - x(chosen)) * down + (y(point) - y(chosen)) * right);
    const ahead = points.filter((point) => along(point) > 8);
    if (ahead.length) choose(cheapest(ahead, (point) => along(point) + 2 * aside(point)));
  }

  canvas.onpointermove = canvas.onpointerdown = ({ offsetX, offsetY }) => {
    const nearest = cheapest(points, (point) => Math.hypot(x(point) - offsetX, y(point) - offsetY));
    if (nearest !== chosen) choose(nearest);
  };
  canvas.onclick = open;
  bind(
    [
      { keys: ["Enter"], shown: "Enter", help: "Watch this moment", action: open },
      { keys: Object.keys(DIRECTIONS), shown: "Arrows", help: "Move", repeats: true, action: move },
    ],
    signal,
  );
  choose(first);
  const named = [...new Map(colours)].sort(([a], [b]) => (by === "time" ? 0 : a.localeCompare(b)));
  const legend =
    named.length > MOST_IN_LEGEND
      ? []
      : named.map(([name, colour]) =>
          h("li", { className: "chip" }, swatch(colour), h("span", { className: "name" }, name)),
        );
  return h("div", { className: "map" }, canvas, h("div", {}, h("figure", {}, image, caption), h("ul", {}, ...legend)));
}

/** @type {View} */
export async function map(main, params, signal) {
  /** @type {Point[] | null} */
  const points = await get("points", {}, signal);
  const ways = Object.entries(TITLES).filter(([way]) => points?.length && way in points[0]);
  const by =
    ways.find(([way]) => way === params.get("colour"))?.[0] ??
    (new Set(points?.map((point) => point.clip)).size > 1 ? "clip" : "time");
  const colour = field(
    "Colour by",
    select("Colour by", Object.fromEntries(ways), by, (way) => revisit({ colour: way })),
  );
  fill(
    main,
    h("h1", {}, "What is alike?"),
    questionForm("map", "Draw the map", () => ({}), ways.length ? [colour] : [], signal),
    points?.length
      ? plot(points, by, points[Number(params.get("point"))] ?? points[0], signal)
      : empty(
          "No map yet",
          "Each point of the map is a frame, and frames that are alike lie together. A click on one leads to its moment.",
        ),
  );
}

// The view of a sample of frames, laid out so that frames that look alike lie together.

import { reloadView, replaceParams } from "../address.js";
import { describeScope, followAnswer, scopeWarning, shownOf } from "../answers.js";
import { emptyState, field, fill, h, row, select } from "../dom.js";
import { count } from "../format.js";
import { answerIds } from "../jobs.js";
import { colouringBy, waysToColour } from "../map/colouring.js";
import { controlPlot } from "../map/controls.js";
import { makeLegend } from "../map/legend.js";
import { Plot } from "../map/plot.js";
import { makePreview } from "../map/preview.js";
import { post } from "../server.js";
import { on } from "../store.js";
import { questionForm } from "./questions.js";

/** @import { MapData } from "../map/colouring.js" */

const MAP_ID_LETTERS = 8;
const EXPLANATION =
  "Each point is a frame, and a click leads to it. Points that touch look alike to the model, which need not mean " +
  "that the same is being done. The directions, the gaps between groups and the room that a group takes mean nothing.";

/**
 * Return the plot with its preview and legend.
 * @param {Answer} answer
 * @param {MapData} data
 * @param {string} way
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 */
function mapOf(answer, data, way, params, signal) {
  const { points } = data;
  const { markOf, scale } = colouringBy(data, way);
  const marks = new Map(points.map((point) => [point, markOf(point)]));
  // The labels' colours may arrive after the map does.
  const hasOldColours = () => points.some((point) => markOf(point).colour !== marks.get(point)?.colour);
  on("palette", () => hasOldColours() && reloadView(), signal);
  // Each drawing lays the frames out anew, so the address's zoom and point hold only for the map that it names.
  const mapId = answer.id.slice(0, MAP_ID_LETTERS);
  const place = params.get("map") === mapId ? params : new URLSearchParams();
  const ringed = points.find((point) => String(point.row) === place.get("point")) ?? points[0];
  const plot = new Plot(marks, ringed, signal);
  plot.pick(params.get("pick"));
  plot.viewport.element.append(controlPlot(plot, mapId, place.get("part"), signal));

  const preview = makePreview(signal);
  plot.onring = () => preview.show(plot.ringed);
  plot.onring();
  const legend = makeLegend([...marks.values()], scale, params.get("pick"), (pick) => {
    plot.pick(pick);
    replaceParams({ pick });
  });
  return h("div", { className: "map" }, plot.viewport.element, h("div", {}, preview.element, legend));
}

/** @type {ShowView} */
async function show(main, params, signal) {
  const answer = await followAnswer("map", signal);
  const action = answer ? "Draw the map again" : "Draw the map";
  const top = row(h("h1", {}, "What is alike?"), questionForm({ kind: "map", action }, signal));
  top.classList.add("map-top");
  if (!answer) {
    fill(main, top, emptyState("No map yet", EXPLANATION));
    return;
  }
  /** @type {MapData} */
  const data = await post("points", { shown: shownOf(answer), preferred: answerIds() }, signal);
  if (!data.points.length) {
    const message = emptyState("The map has no frame of the listed clips", "Draw it again, or change the filter.");
    fill(main, top, scopeWarning(answer), message);
    return;
  }
  const ways = waysToColour(data);
  const requested = params.get("colour") ?? "";
  const way = Object.hasOwn(ways, requested) ? requested : Object.keys(ways)[0];
  const colourSelect = select("Colour by", ways, way, (colour) => reloadView({ colour, pick: null }));
  const caption = h("h2", {}, `${count(data.points.length, "frame")}, evenly spaced ${describeScope(answer)}`);
  fill(
    main,
    top,
    scopeWarning(answer),
    row(caption, field("Colour by", colourSelect)),
    mapOf(answer, data, way, params, signal),
    h("p", { className: "muted" }, EXPLANATION),
  );
}

/** @type {View} */
export const mapView = { title: "Map", needs: "model", panels: ["clips"], show };

// The map's keys and buttons, and its place in the address.

import { navigate, replaceParams } from "../address.js";
import { button, h } from "../dom.js";
import { bindKeys } from "../keys.js";

/** @import { Plot } from "./plot.js" */

const ZOOM_FACTOR = 2;
const PAN_PX = 60;
const ADDRESS_DELAY_MS = 200; // Browsers limit how often the address may change.
/** @type {Record<string, [right: number, down: number]>} */
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * Show the part of the map that the address names.
 * @param {Plot} plot
 * @param {string | null} part The zoom and the centre, such as "4,0.25,0.5".
 */
function restorePart(plot, part) {
  const [zoom, x, y] = (part ?? "").split(",").map(Number);
  if ([zoom, x, y].every(Number.isFinite)) plot.viewport.setView({ zoom, x, y });
}

/**
 * Bind the map's keys, keep its zoom and its ring in the address, and return the buttons that zoom.
 * @param {Plot} plot
 * @param {string} mapId
 * @param {string | null} part
 * @param {AbortSignal} signal
 */
export function controlPlot(plot, mapId, part, signal) {
  const { viewport } = plot;
  let timer = 0;

  function writeAddress() {
    if (signal.aborted) return;
    const { zoom, x, y } = viewport.view;
    const shownPart = zoom > 1 ? [zoom.toFixed(2), x.toFixed(4), y.toFixed(4)].join() : null;
    replaceParams({ map: mapId, part: shownPart, point: plot.ringed.row });
  }

  function watchRinged() {
    writeAddress();
    navigate("watch", { clip: plot.ringed.clip, frame: plot.ringed.frame });
  }

  /** @param {string} key */
  function pan(key) {
    const [right, down] = DIRECTIONS[key.replace("Shift+", "")];
    viewport.panBy(-right * PAN_PX, -down * PAN_PX);
  }

  restorePart(plot, part);
  viewport.onzoom = () => {
    clearTimeout(timer);
    timer = setTimeout(writeAddress, ADDRESS_DELAY_MS);
  };
  // Another control may build the view again, and must find the zoom and the ring in the address.
  addEventListener("change", writeAddress, { capture: true, signal });
  plot.onopen = watchRinged;
  const zoomIn = () => plot.zoomBy(ZOOM_FACTOR);
  const zoomOut = () => plot.zoomBy(1 / ZOOM_FACTOR);
  const showAll = () => viewport.resetZoom();
  const arrows = Object.keys(DIRECTIONS);
  const shiftedArrows = arrows.map((arrow) => `Shift+${arrow}`);
  bindKeys(
    [
      { keys: ["Home"], shown: "Home", help: "Show the whole map", action: showAll },
      { keys: ["-"], shown: "−", help: "Zoom out", action: zoomOut },
      { keys: ["+", "="], shown: "+", help: "Zoom in on the ring", action: zoomIn },
      { keys: shiftedArrows, shown: "Shift+Arrows", help: "Move the map", repeats: true, action: pan },
      { keys: ["Enter"], shown: "Enter", help: "Watch the ringed moment", action: watchRinged },
      {
        keys: arrows,
        shown: "Arrows",
        help: "Move the ring",
        repeats: true,
        action: (key) => plot.step(DIRECTIONS[key]),
      },
    ],
    signal,
  );
  return h(
    "div",
    { className: "map-zoom" },
    button("+", zoomIn, { ariaLabel: "Zoom in" }),
    button("−", zoomOut, { ariaLabel: "Zoom out" }),
    button("Whole map", showAll),
  );
}

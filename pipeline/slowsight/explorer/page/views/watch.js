// The view in which a clip is played, stepped through and labelled. Play goes on into the recording's next file.

import { navigate, parseSpan, reloadView, replaceParams } from "../address.js";
import { highlightClip } from "../cliplist.js";
import { button, field, fill, h, row, select } from "../dom.js";
import { bindKeys } from "../keys.js";
import { chooseClip } from "../player/choosing.js";
import { labellingControls } from "../player/labelling.js";
import { Panel } from "../player/panel.js";
import { store } from "../store.js";

const ADDRESS_INTERVAL_MS = 350; // Browsers limit how often an address may be rewritten.

/**
 * @param {string | null} text
 * @returns {Part}
 */
function parsePart(text) {
  return text === "own" || text === "stored" ? text : "whole";
}

/**
 * Return the parameters that lead back to the clip, the frame, the selection and both zooms.
 * @param {Panel} panel
 */
function positionParams({ current, viewport }) {
  if (!current) return {};
  const { clip, player, timeline } = current;
  const { zoom, x, y } = viewport.view;
  return {
    clip: clip.id,
    frame: player.frame,
    range: timeline.selection?.join("-"),
    zoom: `${Math.floor(timeline.visible.start)}-${Math.ceil(timeline.visible.stop)}`,
    view: zoom > 1 ? `${zoom.toFixed(2)}_${x.toFixed(4)}_${y.toFixed(4)}` : null,
  };
}

/**
 * @param {Panel} panel
 * @param {URLSearchParams} params
 */
function restorePictureZoom(panel, params) {
  const [zoom, x, y] = (params.get("view") ?? "").split("_").map(Number);
  if ([zoom, x, y].every(Number.isFinite)) panel.viewport.setView({ zoom, x, y });
}

/**
 * Return a function that soon writes the panel's position into the address.
 * @param {Panel} panel
 */
function addressWriter(panel) {
  let isScheduled = false;
  return () => {
    if (isScheduled) return;
    isScheduled = true;
    setTimeout(() => {
      isScheduled = false;
      if (!panel.signal.aborted) replaceParams(positionParams(panel));
    }, ADDRESS_INTERVAL_MS);
  };
}

/**
 * @param {Panel} panel
 * @param {"appearance" | "motion"} by
 */
function searchForSelection(panel, by) {
  replaceParams(positionParams(panel));
  const range = panel.range ?? [panel.frame, panel.frame + 1];
  navigate("search", { clip: panel.current?.clip.id, range: range.join("-"), by });
}

/**
 * @param {Panel} panel
 * @param {string} caption
 * @param {"showsTracks" | "showsZones"} property
 */
function overlayCheckbox(panel, caption, property) {
  const checkbox = h("input", { type: "checkbox", checked: panel[property] });
  checkbox.onchange = () => {
    panel[property] = checkbox.checked;
    panel.update();
  };
  return field(caption, checkbox);
}

/**
 * Return the clip's name, the choices of what the picture shows, and the buttons that search.
 * @param {Panel} panel
 * @param {Clip} clip
 * @param {Details} details
 */
function headerParts(panel, clip, { subjects, regions, zones }) {
  const part = panel.options.part ?? "whole";
  const isCrop = subjects.length > 0 || regions.length > 0;
  /** @type {Record<string, string>} */
  const parts = { whole: "Whole picture" };
  if (isCrop) parts.own = subjects.length ? "Subject only" : "Region only";
  parts.stored = "As analysed";
  return [
    h("h1", { className: "name", title: clip.name }, clip.name),
    isCrop && part === "whole" && overlayCheckbox(panel, subjects.length ? "Tracks" : "Regions", "showsTracks"),
    zones.length > 0 && part === "whole" && overlayCheckbox(panel, "Zones", "showsZones"),
    select("Picture", parts, part, (value) => reloadView({ ...positionParams(panel), part: value, view: null })),
    store.hasModel && button("Looks like this", () => searchForSelection(panel, "appearance"), { key: "F" }),
    store.hasModel && button("Moves like this", () => searchForSelection(panel, "motion"), { key: "M" }),
  ];
}

/** @type {ShowView} */
async function show(main, params, signal) {
  const firstClip = chooseClip(main, params);
  if (!firstClip) return;
  const header = row();
  const panel = new Panel({ part: parsePart(params.get("part")), playsOn: true, onchange: update }, signal);
  const writeAddress = addressWriter(panel);
  let clipController = new AbortController();
  /** @type {Panel["current"]} */
  let opened = null;
  /** @type {ReturnType<typeof labellingControls> | null} */
  let labelling = null;
  let hasZones = false;

  function update() {
    const { current } = panel;
    if (!current) return;
    const isNewClip = current !== opened;
    const isFirstClip = opened === null;
    if (isNewClip) {
      opened = current;
      clipController.abort();
      clipController = new AbortController();
      labelling = labellingControls(panel, current, AbortSignal.any([signal, clipController.signal]));
      highlightClip(current.clip.id);
    }
    if (isNewClip || hasZones !== current.details.zones.length > 0) {
      hasZones = current.details.zones.length > 0;
      fill(header, ...headerParts(panel, current.clip, current.details));
    }
    if (isFirstClip) fill(main, header, panel.element);
    labelling?.update();
    // A range lies in one file, so play waits at the file's end for it to be ended.
    panel.options.playsOn = !labelling?.hasOpenRange();
    writeAddress();
  }

  if (store.hasModel) {
    const help = "Find what looks like this, or moves like it";
    /** @param {string} key */
    const action = (key) => searchForSelection(panel, key === "f" ? "appearance" : "motion");
    bindKeys([{ keys: ["f", "m"], help, action }], signal);
  }
  restorePictureZoom(panel, params);
  await panel.open(firstClip, {
    frame: Number(params.get("frame")) || 0,
    range: parseSpan(params.get("range")),
    visible: parseSpan(params.get("zoom")),
  });
}

/** @type {View} */
export const watchView = { title: "Watch", needs: "clips", panels: ["clips", "labels"], show };

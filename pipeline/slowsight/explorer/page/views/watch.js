// The view in which one clip is played, stepped through and labelled.

import { navigate, parseSpan, reloadView, replaceParams } from "../address.js";
import { highlightClip } from "../cliplist.js";
import { button, emptyState, field, fill, h, row, select } from "../dom.js";
import { bindKeys } from "../keys.js";
import { labellingControls } from "../player/labelling.js";
import { Panel } from "../player/panel.js";
import { clips, filteredClips, store } from "../store.js";

const ADDRESS_INTERVAL_MS = 350; // Browsers limit how often an address may be rewritten.

/** @type {ShowView} */
async function show(main, params, signal) {
  const defaultClip = filteredClips().find((candidate) => !candidate.damaged) ?? store.clips[0];
  const clip = clips.get(params.get("clip") ?? defaultClip.id);
  highlightClip(clip?.id ?? null);
  if (!clip) {
    fill(main, emptyState("This clip is not in the store", "It may have been removed. Choose another from the list."));
    return;
  }
  if (clip.damaged) {
    const advice = "Run `slowsight run` with its source to rebuild it. Its labels are kept.";
    fill(main, emptyState(`${clip.name} is damaged`, advice));
    return;
  }
  await showClip(main, clip, params, signal);
}

/**
 * @param {string | null} text
 * @returns {Part}
 */
function parsePart(text) {
  return text === "own" || text === "stored" ? text : "whole";
}

/**
 * Return what to call a clip's crop of its source and the overlays on the source, or null if the clip is not a crop.
 * @param {Details} details
 */
function cropNames(details) {
  if (details.subjects.length) return { crop: "Subject", overlays: "Tracks" };
  if (details.regions.length) return { crop: "Region", overlays: "Regions" };
  return null;
}

/**
 * Build the player with its timeline and controls.
 * @param {HTMLElement} main
 * @param {Clip} clip
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 */
async function showClip(main, clip, params, signal) {
  const part = parsePart(params.get("part"));
  const overlaysCheckbox = h("input", { type: "checkbox", checked: true });
  const panel = new Panel({ part }, signal);
  overlaysCheckbox.onchange = () => {
    panel.showsTracks = overlaysCheckbox.checked;
    panel.update();
  };
  await panel.open(clip, { frame: Number(params.get("frame")) || 0, range: parseSpan(params.get("range")) });
  if (!panel.current || signal.aborted) return;
  const { details, player, timeline } = panel.current;
  const labelling = labellingControls(panel, panel.current, signal);
  let isAddressUpdateScheduled = false;

  /** Return the parameters that lead back to the current frame, selection and zoom. */
  function positionParams() {
    const zoom = `${Math.floor(timeline.visible.start)}-${Math.ceil(timeline.visible.stop)}`;
    return { clip: clip.id, frame: player.frame, range: timeline.selection?.join("-"), zoom };
  }

  function scheduleAddressUpdate() {
    if (isAddressUpdateScheduled) return;
    isAddressUpdateScheduled = true;
    setTimeout(() => {
      isAddressUpdateScheduled = false;
      if (!signal.aborted) replaceParams(positionParams());
    }, ADDRESS_INTERVAL_MS);
  }

  panel.options.onchange = () => {
    labelling.update();
    scheduleAddressUpdate();
  };

  /** @param {"appearance" | "motion"} by */
  function searchForSelection(by) {
    replaceParams(positionParams());
    const range = timeline.selection ?? [player.frame, player.frame + 1];
    navigate("search", { clip: clip.id, range: range.join("-"), by });
  }

  function makeHeader() {
    const header = row(h("h1", { className: "name", title: clip.name }, clip.name));
    const names = cropNames(details);
    if (names && part === "whole") header.append(field(names.overlays, overlaysCheckbox));
    /** @type {Record<string, string>} */
    const partOptions = { whole: "Source" };
    if (names) partOptions.own = names.crop;
    partOptions.stored = "Stored frames";
    header.append(select("Picture", partOptions, part, (value) => reloadView({ ...positionParams(), part: value })));
    return header;
  }

  const footer = row(...labelling.elements);
  if (store.hasModel) {
    footer.append(
      button("Looks like this", () => searchForSelection("appearance"), { key: "F" }),
      button("Moves like this", () => searchForSelection("motion"), { key: "M" }),
    );
  }
  fill(main, makeHeader(), panel.element, footer);
  bindKeys(
    [
      {
        keys: ["f", "m"],
        help: "Find what looks like this, or moves like it",
        action: (key) => searchForSelection(key === "f" ? "appearance" : "motion"),
      },
    ],
    signal,
  );
  const zoom = parseSpan(params.get("zoom"));
  if (zoom) timeline.show(zoom[0], zoom[1] - zoom[0]);
  panel.update();
}

/** @type {View} */
export const watchView = { title: "Watch", needs: "clips", panels: ["clips", "labels"], show };

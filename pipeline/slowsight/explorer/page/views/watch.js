// The view in which one clip is played, stepped through and labelled.

import { navigate, parseSpan, reloadView, replaceParams } from "../address.js";
import { highlightClip } from "../cliplist.js";
import { button, emptyState, field, fill, h, row, select } from "../dom.js";
import { bindKeys } from "../keys.js";
import { labellingControls } from "../player/labelling.js";
import { Player } from "../player/player.js";
import { makeScreen } from "../player/screen.js";
import { Timeline } from "../player/timeline.js";
import { transportControls } from "../player/transport.js";
import { get } from "../server.js";
import { clips, filteredClips, store } from "../store.js";

const ADDRESS_INTERVAL_MS = 350; // Browsers limit how often an address may be rewritten.
const CONTEXT_RANGE_LENGTHS = 8; // The timeline opens on a range with this many times the range's length in sight.
const MIN_CONTEXT_SECONDS = 20;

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
  /** @type {Details} */
  const details = await get("clip", { clip: clip.id }, signal);
  showClip(main, clip, details, params, signal);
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
 * Say why the player does not show what was asked for. The text is empty if nothing is wrong.
 * @param {Player} player
 */
function describeProblem(player) {
  if (player.errorMessage) return player.errorMessage;
  const reason = player.shown?.picture.note;
  return reason ? `These are the stored frames. The source cannot be used: ${reason}.` : "";
}

/**
 * Build the player with its timeline and controls.
 * @param {HTMLElement} main
 * @param {Clip} clip
 * @param {Details} details
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 */
function showClip(main, clip, details, params, signal) {
  const part = parsePart(params.get("part"));
  const overlaysCheckbox = h("input", { type: "checkbox", checked: true, onchange: update });
  const problemNote = h("p", { className: "overlay", role: "status" });
  const player = new Player(clip, part, update, signal);
  const timeline = new Timeline(player, details, update, signal);
  const screen = makeScreen(player, details, () => overlaysCheckbox.checked, signal);
  const transport = transportControls(player, timeline, signal);
  const labelling = labellingControls(player, timeline, signal);
  let lastRevealedFrame = -1;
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

  function update() {
    if (signal.aborted) return;
    // The timeline follows the player only when the frame changes, so the user can pan away from a paused frame.
    if (lastRevealedFrame !== player.frame) {
      lastRevealedFrame = player.frame;
      timeline.reveal(player.frame);
    }
    const problem = describeProblem(player);
    if (problem !== problemNote.textContent) problemNote.textContent = problem;
    transport.update();
    labelling.update();
    screen.redraw();
    timeline.redraw();
    scheduleAddressUpdate();
  }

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

  const stage = h("div", { className: "stage" }, screen.canvas, problemNote);
  const footer = row(...labelling.elements);
  if (store.hasModel) {
    footer.append(
      button("Looks like this", () => searchForSelection("appearance"), { key: "F" }),
      button("Moves like this", () => searchForSelection("motion"), { key: "M" }),
    );
  }
  fill(main, makeHeader(), stage, transport.element, timeline.canvas, footer);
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
  restorePosition(player, timeline, params);
}

/**
 * Go to the frame, selection and zoom that the view's parameters name.
 * @param {Player} player
 * @param {Timeline} timeline
 * @param {URLSearchParams} params
 */
function restorePosition(player, timeline, params) {
  const range = parseSpan(params.get("range"));
  const zoom = parseSpan(params.get("zoom"));
  if (range) {
    const [, stop] = range;
    if (stop <= player.clip.frames) timeline.selection = range;
  }
  player.seek(Number(params.get("frame")) || 0);
  if (zoom) {
    const [start, stop] = zoom;
    timeline.show(start, stop - start);
  } else if (range) {
    const [start, stop] = range;
    const frameCount = Math.max(CONTEXT_RANGE_LENGTHS * (stop - start), MIN_CONTEXT_SECONDS * player.rate);
    timeline.show((start + stop - frameCount) / 2, frameCount);
  }
}

/** @type {View} */
export const watchView = { title: "Watch", needs: "clips", panels: ["clips", "labels"], show };

// Selecting a range of a clip and labelling it, with the result shown in the timeline's lanes.

import { button, fill, h } from "../dom.js";
import { count } from "../format.js";
import { answerIds } from "../jobs.js";
import { bindKeys } from "../keys.js";
import { notify, showError } from "../notices.js";
import { handleLabelKeys, labelRanges, setLabelHint } from "../palette.js";
import { get, post } from "../server.js";
import { on } from "../store.js";
import { answerLanes, labelLanes, sortByStart } from "./lanes.js";

/** @import { AnswerBands } from "./lanes.js" */
/** @import { Panel } from "./panel.js" */

/** @type {import("./timeline.js").Lane[]} These stand empty until the next clip's have come, so that nothing jumps. */
let lastAnswerLanes = [];

/**
 * Bind the keys that select and label in the open clip. Its controls are put in the panel.
 * @param {Panel} panel
 * @param {NonNullable<Panel["current"]>} current
 * @param {AbortSignal} signal
 */
export function labellingControls(panel, { clip, player, timeline }, signal) {
  const selectionText = h("p", { className: "on-picture selection" });
  /**
   * The first frame of each label whose key has been pressed once, and not yet a second time.
   * @type {Map<string, number>}
   */
  const openLabels = new Map();
  /** @type {AnswerBands | null} */
  let answerBands = null;
  /** @type {Span[]} */
  let unexamined = [];
  /** @type {Span | null} The selection, from when it is started until it is ended or replaced. */
  let startedSelection = null;
  /** @type {Band[]} */
  let labelBands = [];
  let latestRequest = 0;

  /** Return the frame on the screen. On a slow link, the player may already want another frame. */
  function shownFrame() {
    return player.shown?.picture.frame ?? player.frame;
  }

  /**
   * @param {number} frame
   * @returns {Span}
   */
  function spanToShownFrame(frame) {
    return [Math.min(frame, shownFrame()), Math.max(frame, shownFrame()) + 1];
  }

  async function loadBands() {
    latestRequest += 1;
    const thisRequest = latestRequest;
    const params = { clip: clip.id };
    const preferred = answerIds();
    /** @type {[AnswerBands, Span[], Band[]]} */
    const [answers, unexaminedFrames, labels] = await Promise.all([
      post("lanes", { ...params, preferred }, signal),
      post("unexamined-frames", { ...params, preferred: preferred.events }, signal),
      get("clip-labels", params, signal),
    ]);
    if (thisRequest === latestRequest) {
      answerBands = answers;
      unexamined = unexaminedFrames;
      labelBands = labels;
    }
    showLanes();
  }

  function showLanes() {
    const bands = [...labelBands];
    for (const [label, firstFrame] of openLabels) {
      const [start, stop] = spanToShownFrame(firstFrame);
      bands.push([start, stop, label]);
    }
    if (answerBands) lastAnswerLanes = answerLanes(answerBands, unexamined);
    else lastAnswerLanes = lastAnswerLanes.map((lane) => ({ ...lane, bands: [], hint: "" }));
    panel.lanes = [...lastAnswerLanes, ...labelLanes(bands)];
  }

  /** @param {Span | null} span */
  function select(span) {
    timeline.selection = span;
    showLanes();
    timeline.onchange();
  }

  function startSelectionHere() {
    const frame = shownFrame();
    const [, stop] = timeline.selection ?? [frame, frame + 1];
    startedSelection = [frame, Math.max(stop, frame + 1)];
    select(startedSelection);
  }

  /** Return whether the user has started a range, and has yet to end it. */
  function hasOpenRange() {
    return openLabels.size > 0 || (startedSelection !== null && startedSelection === timeline.selection);
  }

  function endSelectionHere() {
    const frame = shownFrame();
    const [start] = timeline.selection ?? [frame, frame + 1];
    select([Math.min(start, frame), frame + 1]);
  }

  /** @param {boolean} isForward */
  function selectAdjacentBand(isForward) {
    const events = answerBands?.events ?? [];
    const bands = sortByStart([...events, ...labelBands]);
    const band = isForward
      ? bands.find(([start]) => start > player.frame)
      : bands.findLast(([start]) => start < player.frame);
    if (!band) return;
    const [start, stop] = band;
    select([start, stop]);
    player.seek(start);
  }

  /**
   * Label the selection. With no selection, a label's key opens a range, and the same key ends the range.
   * @param {string} label
   */
  function applyLabel(label) {
    const firstFrame = openLabels.get(label);
    const span = firstFrame === undefined ? timeline.selection : spanToShownFrame(firstFrame);
    if (span) {
      const [start, stop] = span;
      labelRanges([{ clip: clip.id, start, stop }], label);
      openLabels.delete(label);
    } else {
      openLabels.set(label, shownFrame());
    }
    select(null);
  }

  /** Return the labelled range that is exactly the selection or, with no selection, that holds the shown frame. */
  function targetedLabelBand() {
    if (timeline.selection) {
      const [selectionStart, selectionStop] = timeline.selection;
      return labelBands.findLast(([start, stop]) => start === selectionStart && stop === selectionStop);
    }
    const frame = shownFrame();
    return labelBands.findLast(([start, stop]) => start <= frame && frame < stop);
  }

  /** Remove the one labelled range that the user points at, or else every label in the selection. */
  function clearLabels() {
    const band = targetedLabelBand();
    if (band) {
      const [start, stop, label] = band;
      labelRanges([{ clip: clip.id, start, stop }], null, { only: String(label) });
    } else if (timeline.selection) {
      const [start, stop] = timeline.selection;
      labelRanges([{ clip: clip.id, start, stop }], null);
    }
    select(null);
  }

  function describeSelection() {
    if (!timeline.selection) return "";
    const [start, stop] = timeline.selection;
    const frames = `Frames ${start} to ${stop - 1}`;
    if (!timeline.details.isSteady) return frames;
    const seconds = (stop - start) / clip.rate;
    return `${frames}, ${seconds.toFixed(2)} s`;
  }

  function hintText() {
    if (hasOpenRange() && shownFrame() === clip.frames - 1 && timeline.details.next) {
      return "A range lies in one file, so play waits here. End the range, or give it up with Esc.";
    }
    if (openLabels.size) {
      const labels = [...openLabels.keys()].join(" or ");
      return `Press the key again where ${labels} ends. Esc gives it up.`;
    }
    if (timeline.selection) {
      const [start, stop] = timeline.selection;
      return `A label's key gives it to the ${count(stop - start, "selected frame")}.`;
    }
    return "Press a label's key where it begins, and again where it ends. Or select a range first.";
  }

  function update() {
    selectionText.textContent = describeSelection();
    setLabelHint(hintText());
    if (openLabels.size) showLanes();
  }

  function cancel() {
    openLabels.clear();
    select(null);
  }

  bindKeys(
    [
      { keys: ["Escape"], shown: "Esc", help: "Select nothing", action: cancel },
      {
        keys: ["n", "p"],
        help: "Select the next or previous event or label",
        action: (key) => selectAdjacentBand(key === "n"),
      },
      {
        keys: ["i", "o"],
        help: "Start or end the range at this frame",
        action: (key) => (key === "i" ? startSelectionHere() : endSelectionHere()),
      },
    ],
    signal,
  );
  handleLabelKeys((label) => (label === null ? clearLabels() : applyLabel(label)), signal);

  /** @param {BeforeUnloadEvent} event */
  function warnOfOpenLabels(event) {
    if (openLabels.size) event.preventDefault();
  }

  addEventListener("beforeunload", warnOfOpenLabels, { signal });
  signal.addEventListener("abort", () => {
    for (const label of openLabels.keys()) {
      notify(`The range of ${label} was not ended, so it was not saved.`, "warning");
    }
  });
  const refreshBands = () => loadBands().catch(showError);
  on("palette", refreshBands, signal);
  on("answers", refreshBands, signal);
  showLanes();
  refreshBands();
  fill(
    panel.extraControls,
    button("Start", startSelectionHere, { key: "I", title: "Start the range at this frame" }),
    button("End", endSelectionHere, { key: "O", title: "End the range with this frame" }),
  );
  panel.viewport.element.append(selectionText);
  signal.addEventListener("abort", () => selectionText.remove());
  return { update, hasOpenRange };
}

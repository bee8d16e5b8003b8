// Giving a label to whatever the view has selected.

import { h } from "../dom.js";
import { count } from "../format.js";
import { notify } from "../notices.js";
import { save } from "../saving.js";
import { clips } from "../store.js";
import { labelsMayOverlap, presentName } from "./list.js";

/** @typedef {{clip: string, start: number, stop: number}} Range */

const DEFAULT_HINT = "Open a clip, or ask a question, to find something to label.";

/** The element that says what a label's key would do. */
export const labelHint = h("p", { className: "muted hint" }, DEFAULT_HINT);

/**
 * What the current view does with a label. The label null means to clear.
 * @type {((label: string | null) => unknown) | null}
 */
let labelHandler = null;

/**
 * Send the labels that the user chooses to a view, until the signal is aborted.
 * @param {(label: string | null) => unknown} handler Receives null when the user asks to clear.
 * @param {AbortSignal} signal
 */
export function handleLabelKeys(handler, signal) {
  if (signal.aborted) return;
  labelHandler = handler;
  signal.addEventListener("abort", () => {
    if (labelHandler !== handler) return;
    labelHandler = null;
    setLabelHint(DEFAULT_HINT);
  });
}

/**
 * Hand the label that the user has chosen to the view.
 * @param {string | null} label
 */
export function chooseLabel(label) {
  if (labelHandler) labelHandler(label);
  else notify("That key changed nothing, since nothing was shown to label yet.", "warning");
}

/**
 * Say what a label's key would do now.
 * @param {string} text
 */
export function setLabelHint(text) {
  labelHint.textContent = text;
}

/**
 * @param {string} target
 * @param {string | null} label
 */
function describeChange(target, label) {
  return label ? `${target} as ${presentName(label)}` : `${target} cleared`;
}

/**
 * Return ranges with the versions of their clips, by which the server knows that it has the same frames.
 * @param {Range[]} ranges
 */
function withVersions(ranges) {
  return ranges.map((range) => ({ ...range, version: clips.get(range.clip)?.version }));
}

/**
 * Save a label for ranges of frames, or clear the ranges if the label is null.
 * @param {Range[]} ranges
 * @param {string | null} label
 * @param {{only?: string, isGuess?: boolean}} options `only` is the one label to clear, and by default all labels are
 *   cleared. A guess that the user confirms leaves the labels that were made by hand.
 */
export function labelRanges(ranges, label, { only, isGuess = false } = {}) {
  if (isGuess && label === null) return; // There is no guess to confirm.
  const body = { marks: withVersions(ranges), label, only, overlap: labelsMayOverlap, spare: isGuess };
  const target = ranges.length > 1 ? count(ranges.length, "range") : count(ranges[0].stop - ranges[0].start, "frame");
  save("mark", body, describeChange(target, label));
}

/**
 * Save a label for all the shown part of an answer, or clear that part if the label is null. Labels that were made by
 * hand stay, and the panel offers to replace them.
 * @param {Shown} shown
 * @param {string} target What the user calls that part, such as "state 2".
 * @param {string | null} label
 */
export function labelShown(shown, target, label) {
  save("mark-shown", { shown, label, overlap: labelsMayOverlap, spare: true }, describeChange(target, label));
}

/**
 * Give labelled ranges another label, or remove them if the label is null. Other labels on their frames stay.
 * @param {(Range & {label: string | null, subject?: string})[]} ranges
 * @param {string | null} label
 */
export function relabelRanges(ranges, label) {
  const target = count(ranges.length, "range");
  save("relabel", { marks: withVersions(ranges), label }, label ? describeChange(target, label) : `${target} removed`);
}

// What a change really did, in words.

import { count, formatTime } from "../format.js";

/**
 * @typedef {object} Amount How much footage a label covers.
 * @property {string} label
 * @property {number} ranges
 * @property {number} frames
 * @property {number} seconds On the clips that have times.
 * @property {number} untimed The frames on the clips that have none.
 */
/**
 * @typedef {object} Outcome What the server says of a change that is on disk.
 * @property {string[]} footage
 * @property {Amount[] | null} gained It is null if that is no longer known.
 * @property {Amount[]} lost
 * @property {Amount[]} spared
 * @property {string[]} notes
 */
/** @import { Change } from "./history.js" */

const ROUTES_FOR_RANGES = ["mark", "mark-shown", "relabel", "import"];
const MAX_LABELS_NAMED = 4;

/**
 * Say how long some ranges are together, such as "12.4 s" or "1:05:00 and 20 frames".
 * @param {Pick<Amount, "seconds" | "untimed">} amount
 */
export function describeLength({ seconds, untimed }) {
  const time = seconds < 60 ? `${Number(seconds.toFixed(2))} s` : formatTime(seconds, 0);
  if (!untimed) return time;
  return seconds ? `${time} and ${count(untimed, "frame")}` : count(untimed, "frame");
}

/**
 * Return the sum of some labels' amounts.
 * @param {Amount[]} amounts
 */
export function sumOf(amounts) {
  const sum = { ranges: 0, seconds: 0, untimed: 0 };
  for (const { ranges, seconds, untimed } of amounts) {
    sum.ranges += ranges;
    sum.seconds += seconds;
    sum.untimed += untimed;
  }
  return sum;
}

/**
 * Name some labels with their lengths, such as "2 s of walk, 0.4 s of rest".
 * @param {Amount[]} amounts
 */
export function describeAmounts(amounts) {
  const named = amounts.slice(0, MAX_LABELS_NAMED).map((amount) => `${describeLength(amount)} of ${amount.label}`);
  const others = amounts.length - named.length;
  return others ? `${named.join(", ")} and ${count(others, "other label")}` : named.join(", ");
}

/**
 * Return whether a change to ranges left them all as they were.
 * @param {Change} change
 * @param {Outcome} outcome
 */
export function isIdle({ route }, { gained, lost, notes }) {
  return ROUTES_FOR_RANGES.includes(route) && gained?.length === 0 && !lost.length && !notes.length;
}

/**
 * @param {Change} change
 * @param {Outcome} outcome
 */
function whyIdle({ route, body, text }, { spared }) {
  if (spared.length) return `Nothing changed for ${text}.`;
  if (route === "relabel") return `Nothing changed for ${text}: it is so already, or was changed elsewhere.`;
  if (route === "import") return "Nothing changed: all of that was labelled already.";
  return body.label ? `Nothing changed: ${text} was there already.` : "Nothing changed: there was no label to clear.";
}

/**
 * Return a sentence on whether a change was saved, and one on each thing that the user may not have expected.
 * @param {Change} change
 * @param {Outcome} outcome
 */
export function describeOutcome(change, outcome) {
  const { route, body, text } = change;
  const { gained, lost, spared, notes } = outcome;
  let headline = spared.length ? `Saved: ${text}, in part.` : `Saved: ${text}.`;
  if (isIdle(change, outcome)) headline = whyIdle(change, outcome);
  const details = [];
  if (lost.length) {
    const loss = `${gained?.length ? "It replaced" : "It removed"} ${describeAmounts(lost)}.`;
    const isExpected = route === "relabel" || body.label === null;
    if (isExpected && route !== "import") headline += ` ${loss}`;
    else details.push(loss);
  }
  if (spared.length) {
    details.push(`${route === "import" ? "Kept what was there" : "Kept your own labels"}: ${describeAmounts(spared)}.`);
  }
  return { headline, details: [...details, ...notes] };
}

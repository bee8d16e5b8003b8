// What the server says of some predictions, kept up to date while the labels change.

import { shownOf } from "../answers.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { showError } from "../notices.js";
import { post } from "../server.js";
import { on } from "../store.js";

/**
 * @typedef {object} Score
 * @property {string} label As the predictions have it.
 * @property {string} name What the label is called now.
 * @property {boolean} isLearned False for a label that only stands for the absence of another.
 * @property {number} ranges
 * @property {number | null} accuracy
 * @property {number} chance
 * @property {"animals" | "clips" | "ranges" | null} held_out What was hidden to test it, or null if it is untested.
 * @property {number | null} seconds The predicted time in the listed clips, or null if a clip has no times.
 * @property {number} frames
 */

/**
 * @typedef {object} Report
 * @property {Score[]} scores
 * @property {string[]} features
 * @property {Bout[]} toLabel The ranges of the listed clips that are most worth labelling next.
 * @property {string[]} changed The labels whose ranges are no longer those that were learned.
 */

/**
 * @typedef {object} LiveReport
 * @property {Report} current
 * @property {<T extends HTMLElement>(element: T, draw: (element: T) => unknown) => T} follow Draws an element now,
 *   and again whenever the report changes.
 */

const MAX_NAMED_LABELS = 3;

/**
 * @param {Answer} answer
 * @param {AbortSignal} signal
 * @returns {Promise<LiveReport>}
 */
export async function followReport(answer, signal) {
  /** @type {(asHeld: boolean) => Promise<Report>} */
  const fetchReport = (asHeld) => post("training-report", { shown: shownOf(answer), as_held: asHeld }, signal);
  /** @type {(() => unknown)[]} */
  const drawers = [];
  let refreshing = Promise.resolve();
  let isRefreshDue = false;
  /** @type {LiveReport} */
  const report = {
    current: await fetchReport(false),
    follow(element, draw) {
      drawers.push(() => draw(element));
      draw(element);
      return element;
    },
  };

  async function refresh() {
    isRefreshDue = false;
    const fresh = await fetchReport(true); // The list of labels has just had the server look for changes.
    if (JSON.stringify(fresh) === JSON.stringify(report.current)) return;
    report.current = fresh;
    for (const draw of drawers) draw();
  }

  /** A burst of keys costs one request at a time, and one more at its end. */
  function scheduleRefresh() {
    if (isRefreshDue) return;
    isRefreshDue = true;
    refreshing = refreshing.then(refresh).catch(showError);
  }

  on("palette", scheduleRefresh, signal);
  return report;
}

/**
 * Name some labels, such as "“rest” and “walk”".
 * @param {string[]} labels
 */
export function listLabels(labels) {
  const names = labels.slice(0, MAX_NAMED_LABELS).map((label) => `“${label}”`);
  if (labels.length > names.length) names.push(count(labels.length - names.length, "other label"));
  return new Intl.ListFormat("en-GB").format(names);
}

/**
 * Return a note that is shown whenever the store's labels are not those that the predictions were learned from.
 * @param {Answer} answer
 * @param {LiveReport} report
 */
export function outOfDateNote(answer, report) {
  return report.follow(h("p", { className: "scope-warning out-of-date", role: "status" }), (note) => {
    const { changed } = report.current;
    note.hidden = !changed.length;
    if (!changed.length) return;
    const ranges = `ranges of ${listLabels(changed)}`;
    note.textContent = answer.options.classifier
      ? `Out of date: this kept classifier learned from other ${ranges} than the store now has.`
      : `Out of date: the ${ranges} have changed since training. Train again.`;
  });
}

/**
 * Say whose some predictions are, such as "predictions of the kept classifier “grooming”".
 * @param {unknown} classifier The name of a kept classifier, if they are of one.
 */
export function whosePredictions(classifier) {
  return classifier ? `predictions of the kept classifier “${classifier}”` : "predictions";
}

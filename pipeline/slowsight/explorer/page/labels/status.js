// The place in the panel that says what has been saved, and what has not.

import { button, fill, h, row, withCode } from "../dom.js";
import { count } from "../format.js";

/**
 * @typedef {object} Report
 * @property {string} headline
 * @property {string[]} [details]
 * @property {string} [batch] The batch of changes that it speaks of.
 * @property {boolean} [isRefusal]
 * @property {{text: string, accept: () => void}} [offer] What the user may want to do about it.
 */

export const OFFER_KEY = "!";
export const saveStatus = h("div", { id: "saving", role: "status" });

/**
 * The reports since the user last waited for one, oldest first.
 * @type {Report[]}
 */
let reports = [];

export function clearReports() {
  reports = [];
}

/**
 * Add a report. Of those on earlier keys, only the ones that have more to say than "Saved" stay.
 * @param {Report} report
 */
export function addReport(report) {
  const stays = (/** @type {Report} */ earlier) => earlier.batch === report.batch || earlier.details?.length;
  reports = [...reports.filter(stays), report];
}

/** Accept the offers on the latest key that made any. */
export function acceptOffer() {
  const offered = reports.filter((report) => report.offer);
  const latest = offered.filter((report) => report.batch === offered.at(-1)?.batch);
  for (const report of latest) report.offer?.accept();
}

export function showReports() {
  const latestOffer = reports.findLast((report) => report.offer);
  const elements = reports.map((report) => {
    const { headline, details = [], isRefusal, offer } = report;
    return h(
      "div",
      { className: details.length ? "report detailed" : "report" },
      h(isRefusal ? "strong" : "p", {}, headline),
      ...details.map((detail) => h("p", {}, ...withCode(detail))),
      report === latestOffer && offer && button(offer.text, acceptOffer, { key: OFFER_KEY }),
    );
  });
  saveStatus.className = "saved";
  fill(saveStatus, ...elements.reverse());
}

export function showBusy() {
  saveStatus.className = "busy";
  fill(saveStatus, "Saving…");
}

/**
 * Say that a change is waiting, and offer to send it again or give it up.
 * @param {{text: string, laterCount: number, message: string}} failure
 * @param {() => unknown} retry
 * @param {() => unknown} discard
 */
export function showFailure({ text, laterCount, message }, retry, discard) {
  const unsaved = laterCount ? `${text}, and ${count(laterCount, "later change")}` : text;
  saveStatus.className = "failed";
  fill(
    saveStatus,
    h("strong", { role: "alert" }, `Not saved: ${unsaved}.`),
    h("p", {}, ...withCode(message)),
    row(button("Retry", retry), button("Discard", discard, { title: "Give up the first change" })),
  );
}

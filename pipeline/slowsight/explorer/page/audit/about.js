// What an audit is of, what has changed since it was drawn, and its exports.

import { viewLink } from "../address.js";
import { button, fill, h } from "../dom.js";
import { count } from "../format.js";
import { runJob } from "../jobs.js";
import { showError } from "../notices.js";
import { get } from "../server.js";
import { on } from "../store.js";
import { listLabels, whosePredictions } from "../train/report.js";

/**
 * @typedef {object} AuditSummary
 * @property {string} id
 * @property {number} drawn In seconds since 1970.
 * @property {"predictions" | "events" | "states"} kind
 * @property {string} classifier The name of a kept classifier, if the predictions are of one.
 * @property {string} filter
 * @property {number} clips
 * @property {number} total The number of frames.
 * @property {number} answered
 * @property {boolean} isClosed Whether the result has been shown, so that no answer may change.
 * @property {boolean} isStored
 */

/** @typedef {string[] | null} Seen The labels that were seen in a frame, or null if the user could not tell. */

/**
 * @typedef {object} AuditDetails
 * @property {{clip: string, frame: number}[]} frames
 * @property {Record<number, Seen>} answers
 * @property {string[]} choices The labels that an answer may name.
 * @property {Record<string, string>} names What each label is called now.
 * @property {Record<string, Bout[] | undefined>} examples Stretches that show what each state looks like.
 * @property {boolean} mayOverlap
 * @property {string | null} per
 * @property {Record<string, number>} groupings The number of groups that each grouping gives.
 * @property {number} changedClips
 * @property {string[]} changedLabels
 * @property {boolean} hasNewer
 */

/** @typedef {AuditSummary & AuditDetails} Audit */

/**
 * Say what was audited, such as "the events in 3 clips".
 * @param {AuditSummary} audit
 */
export function describeAudited({ kind, classifier, clips, filter }) {
  const what = kind === "predictions" ? whosePredictions(classifier) : kind;
  const listed = filter ? `, listed by the filter “${filter}”` : "";
  return `the ${what} in ${count(clips, "clip")}${listed}`;
}

/**
 * Return the options of a list that chooses a grouping.
 * @param {Record<string, number>} groupings
 */
export function groupingOptions(groupings) {
  const entries = Object.entries(groupings).map(([column, groups]) => [column, `each ${column} (${groups})`]);
  return Object.fromEntries([["", "all clips together"], ...entries]);
}

/** @param {Audit} audit */
function cautions({ kind, hasNewer, changedLabels, isStored }) {
  const sentences = [];
  if (hasNewer) {
    sentences.push(`There are newer ${kind}. This audit speaks only for those that it was drawn from.`);
  } else if (changedLabels.length) {
    sentences.push(
      `The ranges of ${listLabels(changedLabels)} are no longer those that these predictions were learned from. ` +
        "The audit holds for these predictions, and not for those of a new training.",
    );
  }
  if (!isStored) {
    sentences.push("The store cannot be written, so this audit is lost when the explorer stops. Export its result.");
  }
  return sentences.join(" ");
}

/**
 * Return a note on what has changed since an audit was drawn. It follows what is done in other tabs.
 * @param {Audit} audit
 * @param {AbortSignal} signal
 */
export function cautionNote(audit, signal) {
  const note = h("p", { className: "scope-warning", role: "status" });

  /** @param {Audit} latest */
  function draw(latest) {
    const text = cautions(latest);
    fill(note, text).hidden = !text;
  }

  const refresh = () => get("audit", { audit: audit.id }, signal).then(draw, showError);
  on("palette", refresh, signal);
  on("answers", refresh, signal);
  draw(audit);
  return note;
}

/**
 * @param {string} text
 * @param {() => {audit: string, form: "estimate" | "checked" | "audited", per?: string | null}} readOptions
 */
export function auditExportButton(text, readOptions) {
  return button(text, () => runJob("export-audit", readOptions()).catch(showError));
}

export function allAuditsLink() {
  return h("a", { href: viewLink("audit") }, "All audits");
}

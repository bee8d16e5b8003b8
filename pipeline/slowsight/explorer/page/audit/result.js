// The result of an audit: each label's time with its limits, as a table with a bar in each row.

import { reloadView } from "../address.js";
import { field, fill, h, row, select, table } from "../dom.js";
import { count, percent } from "../format.js";
import { labelChip } from "../palette.js";
import { get } from "../server.js";
import { amountFormat } from "../train/amounts.js";
import { allAuditsLink, auditExportButton, cautionNote, describeAudited, groupingOptions } from "./about.js";

/** @import { Audit } from "./about.js" */

/**
 * @typedef {object} Estimate
 * @property {string | number | null} group
 * @property {string} label
 * @property {"seconds" | "frames"} unit
 * @property {number} time
 * @property {number} low
 * @property {number} high
 * @property {number} predicted
 * @property {number} observed
 * @property {number | null} precision
 * @property {number | null} recall
 * @property {number} checked
 */

const MAX_ROWS = 500;
const FEW_FRAMES = 30; // With fewer, a group's limits are too wide to say much.

/**
 * Return a part of a bar that lies between two shares of its width.
 * @param {string} className
 * @param {number} from
 * @param {number} to
 */
function barPart(className, from, to = from) {
  const part = h("span", { className });
  part.style.left = `${100 * from}%`;
  if (to > from) part.style.width = `${100 * (to - from)}%`;
  return part;
}

/**
 * @param {Estimate} estimate
 * @param {number} scale The time that the whole bar stands for.
 */
function limitsBar({ time, low, high, predicted, checked }, scale) {
  return h(
    "div",
    { className: "limits-bar", ariaHidden: "true" },
    barPart("limits", low / scale, high / scale),
    barPart("predicted", predicted / scale),
    checked > 0 && barPart("estimated", time / scale),
  );
}

/** @param {number | null} share */
function shareCell(share) {
  return share === null ? h("span", { className: "muted" }, "not known") : percent(share);
}

/**
 * @param {Audit} audit
 * @param {Estimate[]} estimates
 * @param {string} per
 */
function estimateTable(audit, estimates, per) {
  const scale = Math.max(...estimates.flatMap(({ high, predicted }) => [high, predicted]));
  const format = amountFormat(scale, estimates[0].unit === "seconds");
  const labels = [...new Set(estimates.map(({ label }) => label))];
  // The groups of one label stand together, so that their bars can be compared.
  const sorted = estimates.toSorted((first, second) => labels.indexOf(first.label) - labels.indexOf(second.label));
  const rows = sorted.map((estimate) => {
    const name = audit.names[estimate.label];
    return [
      audit.kind === "predictions" ? labelChip(name) : name,
      ...(per ? [String(estimate.group ?? `no ${per}`)] : []),
      h("strong", {}, estimate.checked ? format(estimate.time) : "not checked"),
      `${format(estimate.low)} to ${format(estimate.high)}`,
      format(estimate.predicted),
      limitsBar(estimate, scale || 1),
      shareCell(estimate.precision),
      shareCell(estimate.recall),
      format(estimate.observed),
      estimate.checked.toLocaleString("en"),
    ];
  });
  const figures = ["Estimated time", "95% limits", "Predicted time", `From 0 to ${format(scale)}`];
  const header = ["Label", ...(per ? [per] : []), ...figures, "Precision", "Recall", "Out of", "Frames checked"];
  return h("div", { className: "estimates" }, table(header, rows));
}

function legend() {
  const key = (/** @type {string} */ className) => h("span", { className: `key ${className}` });
  return h(
    "p",
    { className: "muted limits-legend" },
    key("estimated"),
    "estimated time",
    key("limits"),
    "95% limits",
    key("predicted"),
    "predicted time",
  );
}

/**
 * @param {Audit} audit
 * @param {Estimate[]} estimates
 */
function explanations(audit, estimates) {
  const unsure = Object.values(audit.answers).filter((seen) => seen === null).length;
  const hasFew = estimates.some(({ checked }) => checked < FEW_FRAMES);
  /** @type {(term: string, text: string) => HTMLElement} */
  const entry = (term, text) => h("li", {}, h("strong", {}, term), ` ${text}`);
  return h(
    "ul",
    { className: "prose explanations" },
    hasFew && entry("Few frames.", "Limits rest on a row's own frames. For narrower ones, check about 60 for each."),
    unsure > 0 && entry("Cannot tell.", `You answered so for ${count(unsure, "frame")}, which widens the limits.`),
    entry("Precision", "is how much of the time that was predicted as a label truly has it."),
    entry("Recall", "is how much of a label's true time was predicted. Both are rough, and have no limits."),
    entry(
      "The limits",
      "hold the true time in 95 audits of 100, if your answers are right and you chose the number of frames before " +
        "you saw any result. Each row's limits hold on their own. They are about this footage: they say nothing of " +
        "other animals, and are no test between groups. Time in which an animal was not found is left out.",
    ),
  );
}

/**
 * @param {HTMLElement} main
 * @param {Audit} audit
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 */
export async function showResult(main, audit, params, signal) {
  const wanted = params.has("together") ? "" : (params.get("per") ?? audit.per ?? "");
  const per = Object.hasOwn(audit.groupings, wanted) ? wanted : "";
  /** @type {Estimate[]} */
  const estimates = await get("audit-estimate", { audit: audit.id, per }, signal);
  const regroup = (/** @type {string} */ column) => reloadView({ per: column, together: !column });
  const perField = field("Rows for", select("Rows for", groupingOptions(audit.groupings), per, regroup));
  const controls = row(
    h("h2", {}, `From ${count(audit.total, "checked frame")} of ${describeAudited(audit)}`),
    Object.keys(audit.groupings).length > 0 && perField,
  );
  const exporters = row(
    auditExportButton("Export the estimate", () => ({ audit: audit.id, form: "estimate", per: per || null })),
    auditExportButton("Export the checked frames", () => ({ audit: audit.id, form: "checked" })),
    auditExportButton(`Export the audited ${audit.kind}`, () => ({ audit: audit.id, form: "audited" })),
    h("span", { className: "muted" }, "With the last two, anyone can work out the estimate again."),
  );
  const cutNote = `These are the first ${MAX_ROWS} of ${count(estimates.length, "row")}. The export has them all.`;
  fill(
    main,
    h("div", { className: "row spread" }, h("h1", {}, "Each label's time, with its limits"), allAuditsLink()),
    cautionNote(audit, signal),
    controls,
    estimateTable(audit, estimates.slice(0, MAX_ROWS), per),
    estimates.length > MAX_ROWS && h("p", { className: "scope-warning" }, cutNote),
    legend(),
    exporters,
    explanations(audit, estimates),
  );
}

// The table of a classifier's labels: each one's predicted time, and how it did when it was tested.

import { viewLink } from "../address.js";
import { h, table } from "../dom.js";
import { count, percent } from "../format.js";
import { labelChip } from "../palette.js";
import { amountFormat } from "./amounts.js";

/** @import { Report, Score } from "./report.js" */

const HOW_TESTED = {
  animals: "To test it, each animal's labels were hidden in turn, so the figures hold for other animals too.",
  clips: "To test it, each clip's labels were hidden in turn, so the figures hold for other clips like these.",
  ranges: "To test it, each range was hidden in turn, so the figures hold only for the clips that have labels.",
};
const UNTESTED =
  "It is untested on the clips without labels, and may be far off there. " +
  "Give each label on two animals or in two recordings, or audit it.";

/** @param {Score} score */
function accuracyCell({ accuracy, chance, held_out }) {
  if (accuracy === null) return h("span", { className: "muted" }, held_out ? "needs two ranges" : "untested");
  return h(
    "span",
    {},
    h("meter", { value: accuracy }),
    ` ${percent(accuracy)} of its frames `,
    h("span", { className: "muted" }, `(guessing gets ${percent(chance)})`),
  );
}

/** @param {Report} report */
export function scoreTable({ scores }) {
  const isTimed = scores.every((score) => score.seconds !== null);
  const amounts = scores.map((score) => (isTimed ? Number(score.seconds) : score.frames));
  const format = amountFormat(Math.max(...amounts), isTimed);
  const rows = scores.map((score, index) => [
    labelChip(score.name),
    score.isLearned ? count(score.ranges, "range") : "the rest",
    h("a", { href: viewLink("train", { label: score.label }), title: "See its stretches" }, format(amounts[index])),
    accuracyCell(score),
  ]);
  return table(["Label", "Learned from", "Predicted time", "Recognised in a test"], rows);
}

/**
 * Return some sentences on what the classifier looks at, and on what its test holds for.
 * @param {Report} report
 */
export function describeTest({ scores, features }) {
  const sentences = new Set([`It tells the labels apart by ${new Intl.ListFormat("en-GB").format(features)}.`]);
  for (const { held_out, accuracy } of scores) {
    if (!held_out) sentences.add(UNTESTED);
    else if (accuracy !== null) sentences.add(HOW_TESTED[held_out]);
  }
  return [...sentences].join(" ");
}

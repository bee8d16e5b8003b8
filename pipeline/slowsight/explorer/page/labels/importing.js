// Importing a table of labels. The user first sees what that would do.

import { field, fill, form, h, openDialog, table, withCode } from "../dom.js";
import { count } from "../format.js";
import { upload } from "../jobs.js";
import { isAbort, messageOf } from "../notices.js";
import { allSaved, saveOrThrow } from "../saving.js";
import { post } from "../server.js";
import { findLabel, labelChip, labelsMayOverlap, MAX_LABEL_CHARACTERS } from "./list.js";
import { describeAmounts, describeLength, sumOf } from "./reports.js";

/** @import { Amount, Outcome } from "./reports.js" */
/** @typedef {"stored" | "table" | "both"} Winner Which label frames end with, if the store and the table differ. */
/**
 * @typedef {object} Preview
 * @property {boolean} lacksLabels If so, only `ranges` is given.
 * @property {number} ranges
 * @property {Amount[]} labels
 * @property {Record<Winner, Outcome>} outcomes
 * @property {Record<string, string>} renamed The present name of each of the table's labels that has been renamed.
 * @property {number} clipCount
 * @property {[name: string, ranges: number][]} clips The first of them.
 * @property {number} unmatched
 * @property {number} apart
 * @property {string[]} warnings
 */

/** @param {Preview} preview */
function labelTable({ labels, outcomes, renamed }) {
  const rows = labels.map((amount) => {
    const { label, ranges, frames } = amount;
    const gained = outcomes.both.gained?.find((other) => other.label === label);
    const known = {
      seconds: amount.seconds - (gained?.seconds ?? 0),
      untimed: amount.untimed - (gained?.untimed ?? 0),
    };
    let alreadyThere = gained ? describeLength(known) : "all";
    if (gained?.frames === frames) alreadyThere = "none";
    const formerName = Object.keys(renamed).find((name) => renamed[name] === label);
    let remark = findLabel(label) ? "" : " (new label)";
    if (formerName) remark = ` (${formerName} in the table)`;
    const name = h("span", {}, labelChip(label), h("span", { className: "muted" }, remark));
    return [name, ranges.toLocaleString("en"), describeLength(amount), alreadyThere];
  });
  return h("div", { className: "scrolls" }, table(["Label", "Ranges", "Time", "Already labelled so"], rows));
}

/** @param {Preview} preview */
function clipList({ labels, clipCount, clips }) {
  const items = clips.map(([name, ranges]) => h("li", {}, `${name}: ${count(ranges, "range")}`));
  if (clipCount > clips.length) items.push(h("li", {}, `and ${count(clipCount - clips.length, "more clip")}`));
  const total = `${count(sumOf(labels).ranges, "range")} of ${count(labels.length, "label")}`;
  const summary = h("summary", {}, `${total} on ${count(clipCount, "clip")}`);
  return h("details", { open: clipCount <= 3 }, summary, h("ul", { className: "scrolls muted" }, ...items));
}

/** @param {Preview} preview */
function warningList({ unmatched, warnings }) {
  if (!warnings.length) return null;
  const heading = unmatched > 0 && h("strong", {}, `${count(unmatched, "row")} will be left out.`);
  const items = warnings.map((warning) => h("li", {}, ...withCode(warning)));
  return h("div", { className: "import-warnings" }, heading, h("ul", { className: "scrolls" }, ...items));
}

/**
 * Return the choice of what to do with frames that have another label in the store, or null if there are none.
 * @param {Preview} preview
 */
function winnerChoice({ outcomes }) {
  const contested = outcomes.stored.spared;
  if (!contested.length) return null;
  const choices = {
    stored: "Keep the labels that are there, and import the rest",
    table: `Replace ${describeAmounts(outcomes.table.lost)} with the table's labels`,
    both: "Keep both, so that they overlap",
  };
  const preferred = labelsMayOverlap ? "both" : "stored";
  const radios = Object.entries(choices).map(([value, text]) => {
    return h("label", {}, h("input", { type: "radio", name: "winner", value, checked: value === preferred }), text);
  });
  const legend = h("legend", {}, `The table gives another label to ${describeAmounts(contested)}.`);
  return h("fieldset", {}, legend, ...radios);
}

/**
 * Return what a table would add, and the form that adds it.
 * @param {Preview} preview
 * @param {(winner: string) => Promise<void>} add
 */
function previewParts(preview, add) {
  const { labels, outcomes, apart } = preview;
  const choice = winnerChoice(preview);
  const chosen = () => /** @type {HTMLInputElement | null | undefined} */ (choice?.querySelector(":checked"))?.value;
  const hasNews = Boolean(outcomes.both.gained?.length || apart);
  const importButton = h("button", { className: "primary" }, "Import");
  const replacesNothing = !choice && h("span", { className: "muted" }, "This replaces nothing.");
  return [
    labels.length > 0 && clipList(preview),
    labels.length > 0 && labelTable(preview),
    apart > 0 && h("p", {}, `${count(apart, "range")} will be set aside, because their footage is not in the store.`),
    warningList(preview),
    hasNews && form(() => add(chosen() ?? "both"), choice, importButton, replacesNothing),
    !hasNews && h("p", {}, "The store has all of this already, so there is nothing to import."),
  ];
}

/**
 * Return a form that asks which label to give the rows of a table that has none.
 * @param {number} ranges
 * @param {(label: string) => Promise<void>} showPreview
 */
function labelQuestion(ranges, showPreview) {
  const input = h("input", { required: true, maxLength: MAX_LABEL_CHARACTERS });
  return [
    h("p", {}, `This table has no labels. It lists ${count(ranges, "range")}, and does not say what they show.`),
    form(() => showPreview(input.value), field("Give them all the label", input), h("button", {}, "Continue")),
  ];
}

/**
 * Show what a table of labels would do, and import it if the user agrees, as one change that can be undone.
 * @param {File} file
 */
export async function importLabels(file) {
  const content = h("div", { className: "import" }, h("p", { className: "muted" }, "Reading the table…"));
  const dialog = openDialog(`Import ${file.name}?`, content);

  /**
   * @param {string} fileId
   * @param {string | null} label
   */
  async function showPreview(fileId, label) {
    await allSaved();
    /** @type {Preview} */
    const preview = await post("import-preview", { file: fileId, label });

    /** @param {string} winner */
    async function add(winner) {
      await saveOrThrow("import", { file: fileId, winner, label }, `the labels in ${file.name}`);
      dialog.close();
    }

    if (preview.lacksLabels) fill(content, ...labelQuestion(preview.ranges, (name) => showPreview(fileId, name)));
    else fill(content, ...previewParts(preview, add));
    /** @type {HTMLElement | null} */ (content.querySelector("input:checked, input:required, button"))?.focus();
  }

  try {
    await showPreview(await upload(file, "table"), null);
  } catch (error) {
    if (isAbort(error)) dialog.close();
    else fill(content, h("p", { className: "bad", role: "alert" }, ...withCode(messageOf(error))));
  }
}

// Importing a table of metadata, after showing what it would change.

import { currentRoute, navigate } from "../address.js";
import { field, form, h, openDialog, table } from "../dom.js";
import { count } from "../format.js";
import { runJob, upload } from "../jobs.js";
import { post } from "../server.js";
import { store } from "../store.js";
import { sheet } from "./sheet.js";

/**
 * @typedef {object} Preview
 * @property {number} added
 * @property {number} replaced
 * @property {number} same
 * @property {[clip: string, column: string, before: string, after: string][]} changes The first ones.
 * @property {string[]} newColumns
 * @property {number} unmatched The number of rows that name no clip of the store.
 * @property {string} unmatchedNames
 */

/** @param {Preview} preview */
function summaryOf({ added, replaced, same, newColumns }) {
  const sentences = [];
  if (added) sentences.push(`It fills ${count(added, "empty cell")}.`);
  if (replaced) sentences.push(`It replaces ${count(replaced, "value")}.`);
  if (!added && !replaced) sentences.push("It changes nothing in the present clips.");
  if (same) sentences.push(`It agrees with ${count(same, "stored value")}.`);
  if (newColumns.length) sentences.push(`New columns: ${newColumns.join(", ")}.`);
  return h("p", {}, sentences.join(" "));
}

/** @param {Preview} preview */
function changesOf({ changes, added, replaced }) {
  if (!changes.length) return null;
  const unshown = added + replaced - changes.length;
  const more = unshown > 0 && h("p", { className: "muted" }, `And ${unshown.toLocaleString("en")} more.`);
  return h(
    "div",
    { className: "changes", tabIndex: 0 },
    table(["Clip", "Column", "Now", "After the import"], changes),
    more,
  );
}

/**
 * Show what a table would change, and store it if the user agrees.
 * @param {File} file
 */
export async function importMetadata(file) {
  if (store.isReadOnly) throw new Error(`${file.name} cannot be added, because this store is read-only.`);
  const fileId = await upload(file, "table");
  /** @type {Preview} */
  const preview = await runJob("preview-metadata", { file: fileId }, new AbortController().signal);
  const { unmatched, unmatchedNames } = preview;
  const keepCheckbox = h("input", { type: "checkbox" });
  const importButton = h("button", { className: "primary" }, "Import");
  const hasValues = preview.added + preview.replaced + preview.same > 0;
  importButton.disabled = !hasValues;
  keepCheckbox.onchange = () => {
    importButton.disabled = !hasValues && !keepCheckbox.checked;
  };

  async function storeTable() {
    const { entry } = await post("import-metadata", { file: fileId, keep_unmatched: keepCheckbox.checked });
    dialog.close();
    sheet.noteChange(entry, `the import of ${file.name}`);
    if (currentRoute().view !== "metadata") navigate("metadata");
  }

  const unmatchedNote = h(
    "div",
    { className: "warning" },
    h("p", {}, `The store has no clip for ${count(unmatched, "row")}: ${unmatchedNames}. Such rows are left out.`),
    field("Keep them for footage that is added later", keepCheckbox),
  );
  const parts = [summaryOf(preview), changesOf(preview), unmatched > 0 && unmatchedNote];
  const dialog = openDialog(`What ${file.name} would change`, ...parts, form(storeTable, importButton));
  dialog.classList.add("metadata-import");
  if (hasValues) importButton.focus();
}

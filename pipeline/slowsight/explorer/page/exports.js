// Downloading what a view shows as a table, a summary or clips.

import { button, field, form, h, openDialog } from "./dom.js";
import { count } from "./format.js";
import { runJob } from "./jobs.js";
import { showError } from "./notices.js";
import { post } from "./server.js";

/**
 * @typedef {object} Export
 * @property {string} noun What the view calls one row, such as "event".
 * @property {string} scope Where the rows lie, such as "in 3 of 11 clips".
 * @property {Shown} shown
 * @property {() => number[]} [tickedRows] Returns the rows that are ticked. If any are, only those are exported.
 * @property {(shown: Shown) => Promise<Shown>} [update] Returns what has become of the rows, if they can be edited.
 * @property {() => import("./dom.js").Child} [warning] Returns what the user should know before exporting.
 * @property {boolean} [hasSummary] Whether the time in the rows means anything. By default it does.
 */

/**
 * Return a button that offers the ways to export what is shown.
 * @param {string} text
 * @param {Export} what
 */
export function exportButton(text, what) {
  return button(text, () => openExportDialog(what).catch(showError));
}

/** @param {Export} what */
async function openExportDialog(what) {
  const { noun, scope, shown, tickedRows = () => [], update, warning, hasSummary = true } = what;
  const ticked = tickedRows();
  const chosen = ticked.length ? { ...shown, rows: ticked } : shown;
  const meant = update ? await update(chosen) : chosen;
  /** @type {{total: number}} */
  const { total } = await post("rows", { shown: meant, count: 0 });
  const periodInput = h("input", { value: "1 min", size: 7, placeholder: "each clip" });
  const padInput = h("input", { value: "0 s", size: 7 });

  /**
   * @param {string} text
   * @param {() => object} readOptions
   * @param {HTMLElement} detail
   */
  function exportForm(text, readOptions, detail) {
    async function download() {
      await runJob("export", { shown: meant, ...readOptions() });
      dialog.close();
    }

    return form(download, h("button", { className: "wide" }, text), detail);
  }

  const tableOptions = () => ({ form: "table" });
  const summaryOptions = () => ({ form: "summary", every: periodInput.value || null });
  const clipOptions = () => ({ form: "clips", pad: padInput.value || null });
  const title = ticked.length ? `Export ${count(total, `ticked ${noun}`)}` : `Export ${count(total, noun)} ${scope}`;
  const dialog = openDialog(
    title,
    warning?.(),
    exportForm("Table (CSV)", tableOptions, h("span", {}, `A row for each ${noun}, with its times and frames`)),
    hasSummary && exportForm("Time spent (CSV)", summaryOptions, field("Length of a period", periodInput)),
    exportForm("Videos (ZIP)", clipOptions, field("Extra time at each end", padInput)),
  );
}

// One of a measurement's tables, a page at a time, and the buttons that export what is shown.

import { reloadView } from "../address.js";
import { button, h, row } from "../dom.js";
import { count } from "../format.js";
import { runJob } from "../jobs.js";
import { bindKeys } from "../keys.js";
import { showError } from "../notices.js";
import { loadStore } from "../store.js";

/** @import { Column } from "./options.js" */
/** @typedef {string | number | boolean | null} Cell */
/** @typedef {{row: number, clip: string | null, cells: Record<string, Cell>}} Row */
/** @typedef {{total: number, first: number, columns: Column[], rows: Row[]}} Sheet */
/**
 * @typedef {object} Part
 * @property {string} measurement
 * @property {"animals" | "groups" | "stretches"} table
 * @property {string | null} [order] A column, after a minus if the greatest comes first.
 * @property {string | null} [group_by]
 * @property {string | null} [label]
 * @property {number | null} [row]
 */

const ROWS_PER_PAGE = 100;
const SMALL_NUMBER = 0.1; // A smaller number would lose its digits at two decimals.

/**
 * @param {Part} part
 * @param {number} first
 * @param {AbortSignal} signal
 * @returns {Promise<Sheet>}
 */
export function fetchSheet(part, first, signal, rows = ROWS_PER_PAGE) {
  return runJob("measure-rows", { part, first, count: rows }, signal);
}

/**
 * @param {Cell} cell
 * @param {Column} column
 */
export function cellText(cell, { kind, unit }) {
  if (cell === null) return "";
  if (typeof cell !== "number" || kind === "text") return String(cell);
  const decimals = kind === "count" || unit === "frames" ? 0 : 2;
  if (decimals && cell !== 0 && Math.abs(cell) < SMALL_NUMBER) return cell.toPrecision(2);
  return cell.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

/**
 * Return a heading that sorts by its column: upward, then downward, then not at all.
 * @param {Column} column
 * @param {string | null | undefined} order
 */
function heading({ name, title, unit, meaning, kind }, order) {
  const isAscending = order === name;
  const isDescending = order === `-${name}`;
  const next = isAscending ? `-${name}` : isDescending ? null : name;
  const sort = button(title, () => reloadView({ order: next, first: null }), { title: meaning });
  if (unit) sort.append(" ", h("span", { className: "muted" }, `(${unit})`));
  const ariaSort = isAscending ? "ascending" : isDescending ? "descending" : null;
  return h("th", { scope: "col", className: kind, ariaSort }, sort);
}

/**
 * @param {Sheet} sheet
 * @param {Part} part
 * @param {(text: string, row: Row, column: Column) => import("../dom.js").Child} contentOf
 */
export function sheetTable({ columns, rows }, { order }, contentOf = (text) => text) {
  const lines = rows.map((line) => {
    const cells = columns.map((column) => {
      const text = cellText(line.cells[column.name], column);
      return h("td", { className: column.kind }, contentOf(text, line, column));
    });
    return h("tr", {}, ...cells);
  });
  const head = h("thead", {}, h("tr", {}, ...columns.map((column) => heading(column, order))));
  const table = h("table", {}, head, h("tbody", {}, ...lines));
  return { element: h("div", { className: "sheet", tabIndex: 0, role: "region", ariaLabel: "Table" }, table), lines };
}

/**
 * Return the count of a table's rows, with buttons for its other pages if it has any.
 * @param {Sheet} sheet
 * @param {AbortSignal} signal
 */
export function pager({ total, first, rows }, signal) {
  if (total <= ROWS_PER_PAGE) return h("span", { className: "muted" }, count(total, "row"));
  const hasNext = first + rows.length < total;
  const showPrevious = () => first > 0 && reloadView({ first: Math.max(first - ROWS_PER_PAGE, 0) });
  const showNext = () => hasNext && reloadView({ first: first + ROWS_PER_PAGE });
  bindKeys(
    [
      { keys: ["p"], help: "The rows before", action: showPrevious },
      { keys: ["n"], help: "The next rows", action: showNext },
    ],
    signal,
  );
  return row(
    h("span", { className: "muted" }, `Rows ${first + 1} to ${first + rows.length} of ${total.toLocaleString("en")}`),
    first > 0 && button("Previous", showPrevious, { key: "P", ariaLabel: "Previous rows" }),
    hasNext && button("Next", showNext, { key: "N", ariaLabel: "Next rows" }),
  );
}

/**
 * Return a button that downloads a file. If the measures prove to be out of date, the page catches up at once.
 * @param {string} text
 * @param {string} job
 * @param {object} body
 */
export function downloadButton(text, job, body) {
  async function download() {
    try {
      await runJob(job, body);
    } catch (error) {
      showError(error);
      await loadStore().catch(() => {});
    }
  }

  return button(text, download);
}

/**
 * Return the button that exports every row of a table.
 * @param {Sheet} sheet
 * @param {Part} part
 */
export function sheetButton({ total }, part) {
  return total > 0 && downloadButton(`Export ${count(total, "row")} (CSV)`, "export-measures", { part });
}

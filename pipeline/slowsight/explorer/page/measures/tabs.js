// The ways to look at a measurement: its table, its groups, its figures, and what its columns mean.

import { currentRoute, reloadView, viewLink } from "../address.js";
import { field, h, openDialog, select, table } from "../dom.js";
import { count } from "../format.js";
import { runJob } from "../jobs.js";
import { isAbort, messageOf } from "../notices.js";
import { apiUrl } from "../server.js";
import { downloadButton, fetchSheet, pager, sheetButton, sheetTable } from "./sheet.js";

/** @import { Child } from "../dom.js" */
/** @import { Column, Measurement } from "./options.js" */
/** @import { Part, Row } from "./sheet.js" */
/** @typedef {{controls: Child[], exports: Child[], content: Child[]}} TabParts */
/** @typedef {(measurement: Measurement, params: URLSearchParams, signal: AbortSignal) => Promise<TabParts>} Tab */
/** @typedef {"groups" | "paths" | "occupancy"} FigureName */

const NO_GROUPING = " "; // No column has this name, and an empty value would be left out of the address.
const LEADING_TO_TRACKS = ["clip", "doubtful_seconds", "doubtful_frames"];
const AS_PRINTED = "Click the figure to enlarge it. It is exported on white.";
const CAPTIONS = {
  groups: "Each animal is a dot or a thin line, with its group's mean and standard error.",
  paths: "Each animal's smoothed path, in its group's colour. The white dot is its start, and zones are dashed.",
  occupancy: "The share of the time in each place. A group's animals are averaged if their arenas lie alike.",
};
const HOW_GROUPED =
  "Videos with the same “animal” in the metadata are averaged, and count once. An animal that was never found, " +
  "and a period that was cut short, are left out.";

/**
 * Return the address of another tab, with the same options.
 * @param {string} tab
 * @param {Params} params
 */
export function tabLink(tab, params = {}) {
  const kept = Object.fromEntries(currentRoute().params);
  return viewLink("measures", { ...kept, first: null, order: null, row: null, label: null, tab, ...params });
}

/**
 * Return a number as a link to what lies behind it, if anything does.
 * @param {string} text
 * @param {Row} line
 * @param {Column} column
 */
function linkedCell(text, { row, clip, cells }, { name, behind }) {
  if (!cells[name]) return text;
  if (behind) return h("a", { href: tabLink("stretches", { label: behind, row }) }, text);
  if (LEADING_TO_TRACKS.includes(name)) return h("a", { href: viewLink("tracks", { only: clip }) }, text);
  return text;
}

/** @type {Tab} */
export async function animalsTab({ id }, params, signal) {
  /** @type {Part} */
  const part = { measurement: id, table: "animals", order: params.get("order") };
  const sheet = await fetchSheet(part, Number(params.get("first")) || 0, signal);
  return {
    controls: [h("span", { className: "muted" }, `${count(sheet.columns.length, "column")} ·`), pager(sheet, signal)],
    exports: [
      sheetButton(sheet, part),
      downloadButton("Export the tracks (CSV)", "export-tracks", { measurement: id }),
    ],
    content: [sheetTable(sheet, part, linkedCell).element],
  };
}

/**
 * Return the column of the metadata to group by, and a field that chooses another.
 * @param {Measurement} measurement
 * @param {URLSearchParams} params
 */
function grouping({ groupings, usualGrouping }, params) {
  const asked = params.get("group") ?? "";
  const column = asked === NO_GROUPING ? null : groupings.includes(asked) ? asked : usualGrouping;
  const choices = { [NO_GROUPING]: "nothing", ...Object.fromEntries(groupings.map((name) => [name, name])) };
  const choose = (/** @type {string} */ group) => reloadView({ group, first: null });
  const control = groupings.length > 0 && field("Group by", select("Group by", choices, column ?? NO_GROUPING, choose));
  return { column, control };
}

/**
 * Show a figure in a dialog, which closes with its measurement.
 * @param {HTMLImageElement} picture
 * @param {AbortSignal} signal
 */
function enlarge({ src, alt }, signal) {
  const dialog = openDialog(alt, h("div", { className: "paper enlarged-figure" }, h("img", { src, alt })));
  dialog.scrollTop = 0; // The focus is on the button below the figure.
  signal.addEventListener("abort", () => dialog.close());
}

/**
 * Return a figure, which appears once it is drawn, and the buttons that export it.
 * @param {Measurement} measurement
 * @param {FigureName} figure
 * @param {string | null} column
 * @param {AbortSignal} signal
 */
function figureOf({ id }, figure, column, signal) {
  const asked = { measurement: id, figure, group_by: column };
  const waiting = h("p", { className: "muted", role: "status" }, "Drawing…");
  const sentences = [CAPTIONS[figure], ...(figure === "groups" ? [HOW_GROUPED] : []), AS_PRINTED];
  const caption = h("figcaption", { className: "muted" }, ...sentences.map((text) => h("p", {}, text)));
  const element = h("figure", { className: "measure-figure" }, waiting, caption);

  async function draw() {
    await runJob("draw-measures", asked, signal);
    const picture = h("img", { src: apiUrl("measure-figure", asked), alt: CAPTIONS[figure] });
    const onclick = () => enlarge(picture, signal);
    const paper = h("span", { className: "paper" }, picture);
    waiting.replaceWith(h("button", { type: "button", title: "Enlarge", onclick }, paper));
  }

  draw().catch((error) => {
    waiting.className = "bad";
    waiting.textContent = isAbort(error) ? "The drawing was cancelled." : messageOf(error);
  });
  const exports = ["png", "pdf"].map((form) => {
    return downloadButton(`Export the figure (${form.toUpperCase()})`, "export-figure", { ...asked, form });
  });
  return { element, exports };
}

/** @type {Tab} */
export async function groupsTab(measurement, params, signal) {
  const { column, control } = grouping(measurement, params);
  /** @type {Part} */
  const part = { measurement: measurement.id, table: "groups", group_by: column, order: params.get("order") };
  const sheet = await fetchSheet(part, Number(params.get("first")) || 0, signal);
  const figure = figureOf(measurement, "groups", column, signal);
  return {
    controls: [control, pager(sheet, signal)],
    exports: [sheetButton(sheet, part), ...figure.exports],
    content: [h("div", { className: "side-by-side" }, sheetTable(sheet, part).element, figure.element)],
  };
}

/**
 * @param {FigureName} name
 * @returns {Tab}
 */
export function figureTab(name) {
  return async (measurement, params, signal) => {
    const { column, control } = grouping(measurement, params);
    const { element, exports } = figureOf(measurement, name, column, signal);
    return { controls: [control], exports, content: [element] };
  };
}

/** @type {Tab} */
export async function meaningsTab({ id, columns }) {
  const rows = columns
    .filter((column) => column.meaning)
    .map(({ title, unit, meaning }) => [unit ? `${title} (${unit})` : title, meaning]);
  const list = h("div", { className: "sheet meanings", tabIndex: 0 }, table(["Column", "Meaning"], rows));
  return {
    controls: [h("span", { className: "muted" }, "With the thresholds that were used")],
    exports: [downloadButton("Export the meanings (CSV)", "export-meanings", { measurement: id })],
    content: [list],
  };
}

// The stretches behind the numbers, beside a player that shows the chosen one.

import { reloadView } from "../address.js";
import { button, field, h, select } from "../dom.js";
import { clamp } from "../format.js";
import { bindKeys } from "../keys.js";
import { showError } from "../notices.js";
import { Panel } from "../player/panel.js";
import { clips } from "../store.js";
import { cellText, fetchSheet, pager, sheetButton, sheetTable } from "./sheet.js";

/** @import { Part, Sheet } from "./sheet.js" */
/** @import { Tab } from "./tabs.js" */

/**
 * Say which row of the table for each animal the stretches are behind, and its numbers for this zone or behaviour.
 * @param {Sheet} animals With only that row.
 * @param {string} label
 */
function describeRow({ columns, rows: [{ cells }] }, label) {
  const numbers = columns
    .filter((column) => column.behind === label && cells[column.name] !== null)
    .map((column) => `${column.title}: ${cellText(cells[column.name], column)} ${column.unit}`.trim());
  const hasPeriods = columns.some((column) => column.name === "start" && column.kind === "number");
  const period = hasPeriods && cells.start !== null ? `, in the period from ${cells.start} s` : "";
  return `${cells.clip}${period}. ${numbers.join(". ")}.`;
}

/**
 * Return the table and a player, and bind the keys that go through the stretches.
 * @param {Sheet} sheet
 * @param {Part} part
 * @param {AbortSignal} signal
 */
function tableWithPlayer(sheet, part, signal) {
  const panel = new Panel({ timeline: false }, signal);
  let chosen = 0;

  /** @param {number} index */
  async function play(index) {
    chosen = clamp(index, 0, sheet.rows.length - 1);
    for (const [number, line] of lines.entries()) line.ariaCurrent = number === chosen ? "true" : null;
    lines[chosen].scrollIntoView({ block: "nearest" });
    const { clip: clipId, cells } = sheet.rows[chosen];
    const clip = clips.get(clipId ?? "");
    if (clip) await panel.open(clip, { range: [Number(cells.start_frame), Number(cells.stop_frame)], play: "range" });
  }

  const choose = (/** @type {number} */ index) => play(index).catch(showError);
  const { element, lines } = sheetTable(sheet, part);
  for (const [index, line] of lines.entries()) line.onclick = () => choose(index);
  const move = (/** @type {string} */ key) => choose(chosen + (key === "ArrowUp" ? -1 : 1));
  bindKeys([{ keys: ["ArrowUp", "ArrowDown"], shown: "↑ ↓", help: "Play another stretch", action: move }], signal);
  choose(0);
  return h("div", { className: "side-by-side stretches" }, element, panel.element);
}

/** @type {Tab} */
export async function stretchesTab({ id, labels, lacking, animals }, params, signal) {
  const hasZones = lacking.zones.length < animals;
  const rowNumber = params.has("row") ? Number(params.get("row")) : null;
  const behind =
    rowNumber === null ? null : await fetchSheet({ measurement: id, table: "animals" }, rowNumber, signal, 1);
  const row = behind?.first === rowNumber ? rowNumber : null;
  const choices = hasZones && row === null ? { "": "Visits to every zone", ...labels } : labels;
  const asked = params.get("label") ?? "";
  const label = Object.hasOwn(choices, asked) ? asked : Object.keys(choices)[0];

  /** @type {Part} */
  const part = { measurement: id, table: "stretches", label: label || null, row, order: params.get("order") };
  const sheet = await fetchSheet(part, Number(params.get("first")) || 0, signal);
  const labelSelect = select("Stretches of", choices, label, (value) => reloadView({ label: value, first: null }));
  const showAll = button("Of every animal", () => reloadView({ row: null, first: null }));
  const caption = behind && row !== null && h("p", {}, describeRow(behind, label));
  const empty = h("p", { className: "muted" }, "There are no such stretches.");
  return {
    controls: [field("Show", labelSelect), row !== null && showAll, pager(sheet, signal)],
    exports: [sheetButton(sheet, part)],
    content: [caption, sheet.total ? tableWithPlayer(sheet, part, signal) : empty],
  };
}

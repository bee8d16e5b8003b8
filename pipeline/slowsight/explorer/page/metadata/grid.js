// The table's picture, and its selection. Only the rows in sight are made, since there may be thousands.

import { button, fill, h } from "../dom.js";
import { clamp } from "../format.js";
import { store } from "../store.js";
import { sheet } from "./sheet.js";

/** @typedef {{row: number, column: number}} Position Column 0 holds the clips' names. */

const ROW_HEIGHT_PX = 26;
const COLUMN_WIDTH_PX = 156;
const NAME_CHARACTER_PX = 7.6;
const MIN_NAME_WIDTH_PX = 160;
const MAX_NAME_WIDTH_PX = 380;
const SPARE_ROWS = 8;

/** @type {Record<string, string>} */
export const COLUMN_MEANINGS = {
  px_per_cm: "The scale: the video's pixels in one centimetre. It can also be drawn in Zones.",
  started: "The date and time of the first frame, such as 2026-03-01 22:00:00. It replaces the file's own clock.",
};

/**
 * @param {string} sign
 * @param {string} label
 * @param {() => unknown} onclick
 */
function signButton(sign, label, onclick) {
  return button(sign, onclick, { className: "quiet", ariaLabel: label, title: label });
}

export class Grid {
  /** The one field. It lies over the active cell and has the focus, so that typing and pasting go to it. */
  input = h("input", { className: "cell-input", autocomplete: "off", spellcheck: false });
  /** @type {Clip[]} */
  clips = [];
  /** @type {string[]} */
  columns = [];
  /** @type {Position} */
  active = { row: 0, column: 1 };
  /** @type {Position} The selection's other corner. */
  far = { row: 0, column: 1 };
  #head = h("div", { className: "line head", role: "row" });
  #rows = h("div", { className: "lines", role: "rowgroup" });
  #errorNote = h("p", { className: "cell-error", role: "alert" });
  #body = h("div", { className: "body" }, this.#rows, this.input, this.#errorNote);
  element = h("div", { className: "sheet", role: "grid", ariaLabel: "Metadata" }, this.#head, this.#body);
  #nameWidth = MIN_NAME_WIDTH_PX;

  /**
   * @param {Record<"rename" | "remove", (column: string) => unknown>} columnActions
   * @param {AbortSignal} signal
   */
  constructor(columnActions, signal) {
    this.columnActions = columnActions;
    this.element.onscroll = () => this.draw();
    const observer = new ResizeObserver(() => this.draw());
    observer.observe(this.element);
    signal.addEventListener("abort", () => observer.disconnect());
  }

  /**
   * Show these rows and columns. The active cell stays with its clip, if that is still among them.
   * @param {Clip[]} clips
   * @param {string[]} columns
   */
  setContent(clips, columns) {
    const activeId = this.clips[this.active.row]?.id;
    const activeRow = clips.findIndex(({ id }) => id === activeId);
    const shift = Math.max(activeRow, 0) - this.active.row;
    const hasNewColumns = !this.#head.children.length || JSON.stringify(columns) !== JSON.stringify(this.columns);
    this.clips = clips;
    this.columns = columns;
    this.active = this.#within({ ...this.active, row: this.active.row + shift });
    this.far = shift ? this.active : this.#within(this.far);
    const longest = clips.reduce((most, { name }) => Math.max(most, name.length), 0);
    this.#nameWidth = clamp(Math.ceil((longest + 3) * NAME_CHARACTER_PX), MIN_NAME_WIDTH_PX, MAX_NAME_WIDTH_PX);
    this.element.style.setProperty("--name-width", `${this.#nameWidth}px`);
    this.element.style.setProperty("--column-width", `${COLUMN_WIDTH_PX}px`);
    this.element.style.setProperty("--row-height", `${ROW_HEIGHT_PX}px`);
    this.element.ariaRowCount = String(clips.length + 1);
    this.#body.style.height = `${clips.length * ROW_HEIGHT_PX}px`;
    if (hasNewColumns) this.#drawHead();
    this.draw();
  }

  /** The selected rows and columns, with both ends included. */
  get selection() {
    const { active, far } = this;
    const [top, bottom] = [Math.min(active.row, far.row), Math.max(active.row, far.row)];
    return { top, bottom, left: Math.min(active.column, far.column), right: Math.max(active.column, far.column) };
  }

  get rowsInSight() {
    return Math.max(Math.floor(this.element.clientHeight / ROW_HEIGHT_PX) - 1, 1);
  }

  /** @param {Position} position */
  textAt({ row, column }) {
    const clip = this.clips[row];
    return column === 0 ? clip.name : sheet.cell(this.columns[column - 1], clip.id).text;
  }

  /**
   * @param {Position} active
   * @param {Position} far
   */
  select(active, far = active) {
    this.active = this.#within(active);
    this.far = this.#within(far);
    this.draw();
  }

  /** @param {Position} position */
  scrollTo({ row, column }) {
    const { element } = this;
    const top = row * ROW_HEIGHT_PX;
    element.scrollTop = clamp(element.scrollTop, top + 3 * ROW_HEIGHT_PX - element.clientHeight, top);
    const left = Math.max(column - 1, 0) * COLUMN_WIDTH_PX;
    element.scrollLeft = clamp(
      element.scrollLeft,
      left + this.#nameWidth + COLUMN_WIDTH_PX - element.clientWidth,
      left,
    );
    this.draw();
  }

  /**
   * Return the cell nearest to the pointer. The row -1 is the heading.
   * @param {MouseEvent} event
   * @returns {Position}
   */
  positionOf({ clientX, clientY }) {
    const frame = this.element.getBoundingClientRect();
    const body = this.#body.getBoundingClientRect();
    const isOnHead = clientY >= frame.top && clientY < frame.top + ROW_HEIGHT_PX;
    const isOnName = clientX < frame.left + this.#nameWidth;
    const row = Math.floor((clientY - body.top) / ROW_HEIGHT_PX);
    const column = isOnName ? 0 : 1 + Math.floor((clientX - body.left - this.#nameWidth) / COLUMN_WIDTH_PX);
    const nearest = this.#within({ row, column });
    return isOnHead ? { ...nearest, row: -1 } : nearest;
  }

  draw() {
    const first = Math.max(Math.floor(this.element.scrollTop / ROW_HEIGHT_PX) - SPARE_ROWS, 0);
    const clips = this.clips.slice(first, first + this.rowsInSight + 2 * SPARE_ROWS);
    this.#rows.style.top = `${first * ROW_HEIGHT_PX}px`;
    fill(this.#rows, ...clips.map((clip, index) => this.#makeRow(clip, first + index)));
    this.#placeInput();
  }

  /** @param {Position} position */
  #within({ row, column }) {
    return { row: clamp(row, 0, this.clips.length - 1), column: clamp(column, 0, this.columns.length) };
  }

  #drawHead() {
    const headings = this.columns.map((column) => {
      const buttons = [
        signButton("✎", `Rename the column ${column}`, () => this.columnActions.rename(column)),
        signButton("×", `Remove the column ${column}`, () => this.columnActions.remove(column)),
      ];
      const name = h("span", { className: "name" }, column);
      const title = Object.hasOwn(COLUMN_MEANINGS, column) ? COLUMN_MEANINGS[column] : column;
      return h("div", { role: "columnheader", title }, name, ...(store.isReadOnly ? [] : buttons));
    });
    if (this.#head.contains(document.activeElement)) this.input.focus({ preventScroll: true });
    fill(this.#head, h("div", { role: "columnheader" }, "Clip"), ...headings);
  }

  /**
   * @param {Clip} clip
   * @param {number} row
   */
  #makeRow(clip, row) {
    const cells = [h("div", { role: "rowheader", title: clip.name }, clip.name)];
    for (const column of this.columns) {
      const { text, isUnsaved, error } = sheet.cell(column, clip.id);
      const className = error ? "refused" : isUnsaved ? "unsaved" : "";
      cells.push(h("div", { role: "gridcell", title: error || text, className }, text));
    }
    const { top, bottom, left, right } = this.selection;
    const selected = top <= row && row <= bottom ? cells.slice(left, right + 1) : [];
    for (const cell of selected) cell.ariaSelected = "true";
    return h("div", { className: "line", role: "row", ariaRowIndex: String(row + 2) }, ...cells);
  }

  #placeInput() {
    const { row, column } = this.active;
    const clip = this.clips[row];
    const name = this.columns[column - 1];
    this.input.hidden = !clip;
    const error = clip && name ? sheet.cell(name, clip.id).error : "";
    if (this.#errorNote.textContent !== error) this.#errorNote.textContent = error;
    if (!clip) return;
    const left = name ? this.#nameWidth + (column - 1) * COLUMN_WIDTH_PX : this.element.scrollLeft;
    const width = name ? COLUMN_WIDTH_PX : this.#nameWidth;
    Object.assign(this.input.style, { top: `${row * ROW_HEIGHT_PX}px`, left: `${left}px`, width: `${width}px` });
    Object.assign(this.#errorNote.style, { top: `${(row + 1) * ROW_HEIGHT_PX}px`, left: `${left}px` });
    this.input.style.zIndex = name ? "" : "2";
    this.input.readOnly = !name || store.isReadOnly;
    this.input.ariaLabel = name ? `${name} of ${clip.name}: ${this.textAt(this.active) || "empty"}` : clip.name;
  }
}

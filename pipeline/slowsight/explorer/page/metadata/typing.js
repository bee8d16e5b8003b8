// Working the table as a spreadsheet is worked: moving, selecting, typing, copying, pasting and filling down.

import { count } from "../format.js";
import { notify } from "../notices.js";
import { store } from "../store.js";
import { blockText, parseBlock } from "./blocks.js";
import { sheet } from "./sheet.js";

/** @import { Grid, Position } from "./grid.js" */

/** @type {Record<string, [down: number, right: number]>} */
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const PRIMARY_BUTTON_ONLY = 1;

/**
 * Return the whole numbers from one to another, both included.
 * @param {number} first
 * @param {number} last
 */
function between(first, last) {
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

export class Typing {
  /** @type {{column: string, clip: string, hasCaret: boolean} | null} With a caret, ← and → move within the text. */
  #editing = null;

  /**
   * @param {Grid} grid
   * @param {(text: string) => unknown} importText Takes a pasted block whose first column names clips.
   * @param {AbortSignal} signal
   */
  constructor(grid, importText, signal) {
    this.grid = grid;
    this.importText = importText;
    const { input, element } = grid;
    input.onkeydown = (event) => this.#handleKey(event);
    input.oninput = () => this.#editing ?? this.#beginEditing(false);
    input.onblur = () => document.hasFocus() && this.commit();
    input.oncopy = (event) => this.#copy(event);
    input.oncut = (event) => this.#copy(event) && this.#setSelected(() => "");
    input.onpaste = (event) => this.#paste(event);
    element.onmousedown = (event) => this.#press(event);
    element.ondblclick = (event) => event.target === input && !this.#editing && this.#editWithCaret();
    addEventListener("beforeunload", (event) => this.#editing && event.preventDefault(), { signal });
    signal.addEventListener("abort", () => this.commit());
  }

  /** Keep what is being typed. */
  commit() {
    const editing = this.#editing;
    const text = this.grid.input.value.trim();
    this.#endEditing();
    if (editing) sheet.set([{ column: editing.column, clip: editing.clip, text }]);
  }

  /** @param {Position} position */
  goTo(position) {
    this.commit();
    this.grid.select(position);
    this.grid.scrollTo(this.grid.active);
    this.grid.input.focus({ preventScroll: true });
  }

  /** Copy the selection's first row into its other rows, or the row above into a selection of one row. */
  fillDown() {
    this.commit();
    const { top, bottom } = this.grid.selection;
    const row = top === bottom ? top - 1 : top;
    if (row >= 0) this.#setSelected(({ column }) => this.grid.textAt({ row, column }));
  }

  /** @param {boolean} hasCaret */
  #beginEditing(hasCaret) {
    const { active, columns, clips, input } = this.grid;
    this.#editing = { column: columns[active.column - 1], clip: clips[active.row].id, hasCaret };
    input.classList.add("editing");
    this.grid.select(active);
  }

  #editWithCaret() {
    const { input, active } = this.grid;
    if (input.readOnly) return;
    input.value = this.grid.textAt(active);
    this.#beginEditing(true);
  }

  #endEditing() {
    this.#editing = null;
    this.grid.input.value = "";
    this.grid.input.classList.remove("editing");
  }

  /** @param {(position: Position) => string | undefined} textAt A cell for which there is no text stays as it is. */
  #setSelected(textAt) {
    const { selection, clips, columns } = this.grid;
    if (store.isReadOnly || !clips.length) return;
    const cells = [];
    for (const column of between(Math.max(selection.left, 1), selection.right)) {
      for (const row of between(selection.top, selection.bottom)) {
        const text = textAt({ row, column });
        if (text !== undefined) cells.push({ column: columns[column - 1], clip: clips[row].id, text });
      }
    }
    sheet.set(cells);
  }

  /** @param {KeyboardEvent} event */
  #handleKey(event) {
    const action = event.isComposing || event.altKey ? null : (this.#moveOf(event) ?? this.#commandOf(event));
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    action();
  }

  /**
   * Return what a key that moves the active cell, or widens the selection, does.
   * @param {KeyboardEvent} event
   */
  #moveOf({ key, shiftKey, ctrlKey, metaKey }) {
    const { grid } = this;
    const { active } = grid;
    const back = shiftKey ? -1 : 1;
    if (key === "Enter" && !ctrlKey && !metaKey) return () => this.goTo({ ...active, row: active.row + back });
    if (key === "Tab") {
      const column = active.column + back;
      if (column >= 1 && column <= grid.columns.length) return () => this.goTo({ ...active, column });
      const row = active.row + back;
      const isRowThere = row >= 0 && row < grid.clips.length && grid.columns.length > 0;
      return isRowThere ? () => this.goTo({ row, column: shiftKey ? grid.columns.length : 1 }) : null;
    }
    const isForCaret = this.#editing?.hasCaret && ["ArrowLeft", "ArrowRight", "Home", "End"].includes(key);
    const to = isForCaret ? null : this.#destination(key, shiftKey ? grid.far : active, ctrlKey || metaKey);
    if (!to) return null;
    if (!shiftKey) return () => this.goTo(to);
    return () => {
      this.commit();
      grid.select(active, to);
      grid.scrollTo(grid.far);
    };
  }

  /**
   * @param {string} key
   * @param {Position} from
   * @param {boolean} isToEdge
   */
  #destination(key, { row, column }, isToEdge) {
    const { clips, columns, rowsInSight } = this.grid;
    if (key === "PageUp") return { row: row - rowsInSight, column };
    if (key === "PageDown") return { row: row + rowsInSight, column };
    if (key === "Home") return { row: isToEdge ? 0 : row, column: 1 };
    if (key === "End") return { row: isToEdge ? clips.length : row, column: columns.length };
    if (!Object.hasOwn(ARROWS, key)) return null;
    const [down, right] = ARROWS[key];
    const steps = isToEdge ? clips.length + columns.length : 1;
    return { row: row + down * steps, column: column + right * steps };
  }

  /** @param {KeyboardEvent} event */
  #commandOf({ key, shiftKey, ctrlKey, metaKey }) {
    const { grid } = this;
    const name = `${ctrlKey || metaKey ? "Ctrl+" : ""}${key.toLowerCase()}`;
    if (name === "Ctrl+d") return () => this.fillDown();
    if (this.#editing) return name === "escape" ? () => this.#endEditing() : null;
    if (name === "f2") return () => this.#editWithCaret();
    if (name === "delete" || name === "backspace") return () => this.#setSelected(() => "");
    if (name === "Ctrl+y" || (name === "Ctrl+z" && shiftKey)) return () => sheet.redo();
    if (name === "Ctrl+z") return () => sheet.undo();
    if (name !== "Ctrl+a") return null;
    return () => grid.select({ row: 0, column: 0 }, { row: grid.clips.length, column: grid.columns.length });
  }

  /**
   * Put the selection on the clipboard, unless a text is being typed. Return whether that was done.
   * @param {ClipboardEvent} event
   */
  #copy(event) {
    if (this.#editing) return false;
    const { top, bottom, left, right } = this.grid.selection;
    const rows = between(top, bottom).map((row) =>
      between(left, right).map((column) => this.grid.textAt({ row, column })),
    );
    event.clipboardData?.setData("text/plain", blockText(rows));
    event.preventDefault();
    return true;
  }

  /** @param {ClipboardEvent} event */
  #paste(event) {
    const { grid } = this;
    const text = event.clipboardData?.getData("text/plain") ?? "";
    const block = parseBlock(text);
    const width = block.reduce((widest, cells) => Math.max(widest, cells.length), 0);
    const isOneCell = block.length === 1 && width === 1;
    if (this.#editing && isOneCell) return;
    event.preventDefault();
    if (!text || store.isReadOnly) return;
    this.#endEditing();
    const { top, left } = grid.selection;
    const [rowsLeft, columnsLeft] = [grid.clips.length - top, grid.columns.length + 1 - left];
    if (left === 0) {
      this.importText(text);
    } else if (block.length > rowsLeft || width > columnsLeft) {
      const size = `${count(block.length, "row")} and ${count(width, "column")}`;
      const room = `${count(rowsLeft, "row")} and ${count(columnsLeft, "column")}`;
      const advice = "A table with headings and the clips' names can be pasted into the column Clip.";
      notify(`Nothing was pasted. The block has ${size}, and from here there is room for ${room}. ${advice}`, "error");
    } else if (isOneCell) {
      this.#setSelected(() => block[0][0]);
    } else {
      grid.select({ row: top, column: left }, { row: top + block.length - 1, column: left + width - 1 });
      this.#setSelected(({ row, column }) => block[row - top][column - left]);
    }
  }

  /** @param {MouseEvent} press */
  #press(press) {
    const { grid } = this;
    const target = /** @type {HTMLElement} */ (press.target);
    const isInText = target === grid.input && this.#editing;
    if (press.button !== 0 || isInText || !target.closest(".line, input") || target.closest("button")) return;
    press.preventDefault();
    this.commit();
    const position = grid.positionOf(press);
    if (position.row < 0) grid.select({ ...position, row: 0 }, { ...position, row: grid.clips.length });
    else grid.select(press.shiftKey ? grid.active : position, position);
    grid.input.focus({ preventScroll: true });
    if (position.row < 0) return;
    const drag = new AbortController();

    /** @param {MouseEvent} event */
    const widen = (event) => {
      if (event.buttons !== PRIMARY_BUTTON_ONLY) return drag.abort();
      const { row, column } = grid.positionOf(event);
      grid.select(grid.active, { row: row < 0 ? grid.far.row - 1 : row, column });
      grid.scrollTo(grid.far);
    };

    addEventListener("mousemove", widen, { signal: drag.signal });
    addEventListener("mouseup", () => drag.abort(), { signal: drag.signal });
  }
}

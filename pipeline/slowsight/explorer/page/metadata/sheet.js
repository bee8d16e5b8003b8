// The metadata's texts, and saving them. What is typed shows at once, and is kept until the server has taken it.
//
// There is one sheet for the page, so that saving goes on when the user leaves the view.

import { currentRoute } from "../address.js";
import { EditHistory } from "../edithistory.js";
import { count } from "../format.js";
import { messageOf, notify } from "../notices.js";
import { get, post } from "../server.js";
import { readForTab, writeForTab } from "../storage.js";

/** @typedef {{column: string, clip: string, text: string}} Cell */
/** @typedef {{columns: [name: string, texts: Record<string, string>][], notes: string[]}} Stored */

/**
 * @param {string} column
 * @param {string} clip
 */
function keyOf(column, clip) {
  return `${clip} ${column}`;
}

/** @param {Cell[]} cells */
function byColumn(cells) {
  /** @type {Map<string, Record<string, string>>} */
  const columns = new Map();
  for (const { column, clip, text } of cells)
    columns.set(column, Object.assign(columns.get(column) ?? {}, { [clip]: text }));
  return [...columns];
}

/**
 * Return the name under which a typed heading would be stored, unless one of the columns has it.
 * @param {string} typed
 * @param {string[]} columns
 */
async function unusedName(typed, columns) {
  /** @type {string} */
  const name = await get("metadata-column", { name: typed });
  const taken = columns.find((column) => column.toLowerCase() === name.toLowerCase());
  if (taken) throw new Error(`There is already a column “${taken}”.`);
  return name;
}

class Sheet {
  history = new EditHistory("metadata");
  /** @type {string[]} Remarks on values that may be misspelt. */
  notes = [];
  /** @type {Map<string, Cell & {reason: string}>} The cells whose texts the server would not take. */
  refused = new Map();
  /** What was last done. */
  message = "";
  /** Why saving has stopped. */
  failure = "";
  onchange = () => {};
  /** @type {Map<string, Record<string, string>>} */
  #stored = new Map();
  /** @type {Map<string, Cell>} */
  #unsaved = new Map();
  /** @type {(() => Promise<unknown>)[]} The first is under way, or has failed. */
  #steps = [];

  /** The columns in the order in which this tab shows them. One with no value is not in the store. */
  get columns() {
    return [...new Set([...readForTab("columns", /** @type {string[]} */ ([])), ...this.#stored.keys()])];
  }

  get isBusy() {
    return this.#steps.length > 0;
  }

  get hasUnsavedCells() {
    return this.#unsaved.size > 0 || this.refused.size > 0;
  }

  /**
   * @param {string} column
   * @param {string} clip
   */
  cell(column, clip) {
    const key = keyOf(column, clip);
    const unsaved = this.#unsaved.get(key);
    const refused = unsaved ? undefined : this.refused.get(key);
    const text = (unsaved ?? refused)?.text ?? this.#stored.get(column)?.[clip] ?? "";
    return { text, isUnsaved: unsaved !== undefined, error: refused?.reason ?? "" };
  }

  /** @param {string} column */
  countValues(column) {
    return Object.keys(this.#stored.get(column) ?? {}).length;
  }

  /** Fetch the texts, unless a change is under way, which brings them. */
  async load() {
    if (this.isBusy) return;
    const before = this.#stored;
    /** @type {Stored} */
    const stored = await get("metadata");
    if (!this.isBusy && this.#stored === before) this.#take(stored);
    this.onchange();
  }

  /** @param {Cell[]} typed */
  set(typed) {
    const cells = typed.filter(({ column, clip, text }) => text !== this.cell(column, clip).text);
    if (!cells.length) return;
    writeForTab("columns", this.columns); // A column stays in its place when its last value is cleared.
    for (const cell of cells) this.#unsaved.set(keyOf(cell.column, cell.clip), cell);
    this.#enqueue(() => this.#save(cells));
  }

  /**
   * Add an empty column, and return its name.
   * @param {string} typed
   */
  async addColumn(typed) {
    const name = await unusedName(typed, this.columns);
    writeForTab("columns", [...this.columns, name]);
    this.onchange();
    return name;
  }

  /**
   * @param {string} old
   * @param {string} typed
   */
  async renameColumn(old, typed) {
    if (typed.trim() === old) return;
    if (this.hasUnsavedCells) throw new Error("Some cells are not saved. Correct or discard them first.");
    const others = this.columns.filter((column) => column !== old);
    const unused = await unusedName(typed, others);
    if (this.#stored.has(old)) {
      const { name, entry } = await post("rename-metadata", { name: old, to: typed });
      this.noteChange(entry, `the renaming of “${old}” to “${name}”`);
    } else {
      this.#showAs(old, unused);
      this.onchange();
    }
  }

  /** @param {string} name */
  removeColumn(name) {
    this.#enqueue(async () => {
      if (this.#stored.has(name)) {
        const { entry } = await post("remove-metadata", { name });
        this.history.record({ subject: "metadata", entry, text: `the removal of the column “${name}”` });
      }
      for (const [key, { column }] of this.refused) if (column === name) this.refused.delete(key);
      const others = this.columns.filter((column) => column !== name);
      writeForTab("columns", others);
      this.#stored.delete(name);
      this.message = `The column “${name}” was removed.`;
    });
  }

  /**
   * Show a change that was stored in another way, and let it be undone.
   * @param {string} entry
   * @param {string} text
   */
  noteChange(entry, text) {
    this.history.record({ subject: "metadata", entry, text });
    this.#enqueue(() => this.#reloadSaying(`Saved ${text}.`));
  }

  /** Give up any texts that were not saved, or else take back the last saved change. */
  undo() {
    if (this.failure || this.refused.size) this.discardUnsaved();
    else this.#stepThroughHistory(() => this.history.undo());
  }

  redo() {
    this.#stepThroughHistory(() => this.history.redo());
  }

  /** Give up the texts that are not saved, and show what the store has. */
  discardUnsaved() {
    if (this.failure) {
      this.#steps = [];
      this.#unsaved.clear();
    }
    this.refused.clear();
    this.failure = "";
    this.message = "";
    this.onchange();
  }

  /** Go through the steps in turn. One that fails stays, and is tried again by the next call. */
  async resume() {
    this.failure = "";
    try {
      while (this.#steps.length) {
        this.onchange();
        await this.#steps[0]();
        this.#steps.shift();
      }
    } catch (error) {
      this.failure = messageOf(error);
    }
    const hasProblem = this.failure || this.refused.size > 0;
    if (hasProblem && currentRoute().view !== "metadata") notify("Some cells in Metadata are not saved.", "error");
    this.onchange();
  }

  /** @param {() => Promise<string>} move */
  #stepThroughHistory(move) {
    let message = "";
    this.#enqueue(async () => {
      message ||= await move(); // It is not done twice if only the reloading has to be tried again.
      await this.#reloadSaying(message);
    });
  }

  /** @param {() => Promise<unknown>} step */
  #enqueue(step) {
    this.#steps.push(step);
    if (this.#steps.length === 1 || this.failure) this.resume();
    else this.onchange();
  }

  /** @param {Cell[]} cells */
  async #save(cells) {
    /** @type {Stored & {entry: string | null, errors: [column: string, clip: string, reason: string][]}} */
    const { entry, errors, ...stored } = await post("edit-metadata", { columns: byColumn(cells) });
    const reasons = new Map(errors.map(([column, clip, reason]) => [keyOf(column, clip), reason]));
    for (const cell of cells) {
      const key = keyOf(cell.column, cell.clip);
      const reason = reasons.get(key);
      if (this.#unsaved.get(key) === cell) this.#unsaved.delete(key);
      if (reason) this.refused.set(key, { ...cell, reason });
      else this.refused.delete(key);
    }
    const text = `the change of ${count(cells.length - errors.length, "cell")}`;
    if (entry) this.history.record({ subject: "metadata", entry, text });
    this.#take(stored);
    this.message = "All changes are saved.";
  }

  /** @param {string} message */
  async #reloadSaying(message) {
    this.#take(await get("metadata"));
    this.message = message;
  }

  /** @param {Stored} stored */
  #take({ columns, notes }) {
    const stored = new Map(columns);
    const gone = [...this.#stored.keys()].filter((name) => !stored.has(name));
    const come = [...stored.keys()].filter((name) => !this.columns.includes(name));
    // A column has been renamed, here or in another tab, or that has been undone.
    if (gone.length === 1 && come.length === 1) this.#showAs(gone[0], come[0]);
    this.#stored = stored;
    this.notes = notes;
  }

  /**
   * Put a column's new name in the place of its old one.
   * @param {string} old
   * @param {string} name
   */
  #showAs(old, name) {
    writeForTab("columns", this.columns.with(this.columns.indexOf(old), name));
  }
}

export const sheet = new Sheet();

addEventListener("beforeunload", (event) => {
  if (sheet.hasUnsavedCells) event.preventDefault();
});

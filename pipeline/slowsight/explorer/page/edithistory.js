// Undo and Redo for changes of zones and metadata. A tab remembers its own changes, also through a reload.

import { post } from "./server.js";
import { readForTab, writeForTab } from "./storage.js";

/** @typedef {{subject: "zones" | "metadata", entry: string, text: string}} Edit `text` says what was done. */

const MAX_EDITS = 100;

export class EditHistory {
  /** @param {string} name Each view has a history of its own. */
  constructor(name) {
    this.name = `${name} edits`;
  }

  /** @returns {{done: Edit[], undone: Edit[]}} */
  get #stacks() {
    return readForTab(this.name, { done: [], undone: [] });
  }

  get nextUndo() {
    return this.#stacks.done.at(-1);
  }

  get nextRedo() {
    return this.#stacks.undone.at(-1);
  }

  /** @param {Edit} edit */
  record(edit) {
    writeForTab(this.name, { done: [...this.#stacks.done, edit].slice(-MAX_EDITS), undone: [] });
  }

  /** Take back the last change, and say so. */
  async undo() {
    const { done, undone } = this.#stacks;
    const edit = done.at(-1);
    if (!edit) return "There is nothing to undo.";
    const isUndone = await post("undo-edit", { subject: edit.subject, entry: edit.entry });
    writeForTab(this.name, { done: done.slice(0, -1), undone: isUndone ? [...undone, edit] : undone });
    return isUndone ? `Undone: ${edit.text}.` : `That had been undone already: ${edit.text}.`;
  }

  /** Make the last undone change again, and say so. */
  async redo() {
    const { done, undone } = this.#stacks;
    const edit = undone.at(-1);
    if (!edit) return "There is nothing to redo.";
    /** @type {string | null} */
    const entry = await post("redo-edit", { subject: edit.subject, entry: edit.entry });
    writeForTab(this.name, { done: entry ? [...done, { ...edit, entry }] : done, undone: undone.slice(0, -1) });
    return entry ? `Done again: ${edit.text}.` : `That can no longer be done again: ${edit.text}.`;
  }
}

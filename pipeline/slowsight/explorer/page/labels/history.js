// The changes that this tab can undo and redo. They outlast a reload.
//
// A new tab, such as the one that opens when the explorer is started again, inherits those of the tab that was last
// used. Each change names its tab, so that another's is undone only after asking.

import { readForTab, readLocal, writeForTab, writeLocal } from "../storage.js";

/**
 * @typedef {object} Change
 * @property {string} route The server's route.
 * @property {Record<string, any>} body Its `change` is the change's id.
 * @property {string} text What the change does, in a few words.
 * @property {string} tab The id of the tab that made it.
 * @property {string} batch The changes that one key made share this id, and are undone together.
 * @property {string[]} [footage] Where the server has written it, once it is saved.
 * @property {boolean} [wasIdle] Whether it left every range as it was.
 */
/** @typedef {{done: Change[], undone: Change[]}} History */

const ID_BYTES = 16;
const MAX_CHANGES = 500;
const MAX_KEPT_CHARACTERS = 500_000; // Of each list. A browser keeps about five million for a site.

/** @type {History | undefined} */
let history;

/** Return a random id in hexadecimal. */
export function newId() {
  const bytes = crypto.getRandomValues(new Uint8Array(ID_BYTES));
  const digits = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0"));
  return digits.join("");
}

export function tabId() {
  if (!readForTab("tab", "")) writeForTab("tab", newId());
  return readForTab("tab", "");
}

function current() {
  history ??= readForTab("history", { done: readLocal("history", []), undone: [] });
  return history;
}

/**
 * Return as many of the latest changes as the browser can be asked to keep.
 * @param {Change[]} changes
 */
function latestThatFit(changes) {
  let characters = 0;
  const lastTooMany = changes.findLastIndex((change) => {
    characters += JSON.stringify(change).length;
    return characters > MAX_KEPT_CHARACTERS;
  });
  return changes.slice(lastTooMany + 1);
}

/** @param {Partial<History>} lists */
function update(lists) {
  const { done, undone } = { ...current(), ...lists };
  history = { done: done.slice(-MAX_CHANGES), undone };
  const kept = { done: latestThatFit(history.done), undone: latestThatFit(undone) };
  writeForTab("history", kept);
  writeLocal("history", kept.done);
}

/** @param {Change[]} changes */
function lastBatch(changes) {
  return changes.filter((change) => change.batch === changes.at(-1)?.batch);
}

/** Return the changes that have not been undone, oldest first. The latest may still be on their way. */
export function doneChanges() {
  return current().done;
}

/** Return the changes that Undo would take back, oldest first. */
export function nextToUndo() {
  return lastBatch(current().done);
}

/**
 * @param {Change} change
 * @param {boolean} isRedo Any other change ends the chance to redo.
 */
export function recordDone(change, isRedo) {
  const { done, undone } = current();
  update({ done: [...done, change], undone: isRedo ? undone : [] });
}

/** @param {Change[]} changes */
export function recordUndone(changes) {
  const { done, undone } = current();
  update({ done: done.filter((change) => !changes.includes(change)), undone: [...undone, ...changes] });
}

/** Return the changes that Redo makes again, oldest first, and forget them. */
export function takeToRedo() {
  const changes = lastBatch(current().undone);
  update({ undone: current().undone.filter((change) => !changes.includes(change)) });
  return changes;
}

/** @param {string} id */
export function findChange(id) {
  const { done, undone } = current();
  return [...done, ...undone].find((change) => change.body.change === id);
}

/**
 * Note what the server has said of a change.
 * @param {string} id
 * @param {Pick<Change, "footage" | "wasIdle">} facts
 */
export function recordSaved(id, facts) {
  const change = findChange(id);
  if (!change) return;
  Object.assign(change, facts);
  update({});
}

/**
 * Forget a change that was not saved, or that cannot be undone.
 * @param {string} id
 */
export function forgetChange(id) {
  const { done, undone } = current();
  const isOther = (/** @type {Change} */ change) => change.body.change !== id;
  update({ done: done.filter(isOther), undone: undone.filter(isOther) });
}

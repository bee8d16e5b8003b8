// Saving changes to labels, one at a time and in order, with undo.
//
// A change counts as saved only when the server says that it is on disk. Until then the browser keeps a backup, so the
// change can be sent again after a failure, a reload or a restart of the server. An id makes sending twice harmless.

import { button, fill, h, row, withCode } from "./dom.js";
import { count } from "./format.js";
import { messageOf } from "./notices.js";
import { post } from "./server.js";
import { localNames, readLocal, removeLocal, writeLocal } from "./storage.js";
import { emit } from "./store.js";

/**
 * @typedef {object} Change
 * @property {string} route The server's route. It is empty for an import, which cannot be sent again.
 * @property {Record<string, unknown>} body
 * @property {string} text What the change does, in a few words.
 * @property {string} [backupName] The name of the change's backup in local storage.
 * @property {string[]} [clips] The clips that the change touched, once it is saved.
 */
/** @typedef {Change | "undo" | "redo"} Step */

const BACKUP_PREFIX = "unsaved:";
const CHANGE_ID_BYTES = 16;

/** @type {Step[]} */
const queue = [];
/** @type {Change[]} */
const undoStack = [];
/** @type {Change[]} */
const redoStack = [];
const undoEvents = new EventTarget();
let isSending = false;
let errorMessage = "";
let lastMessage = "";

/** The element that says whether the labels are saved. */
export const saveStatus = h("div", { id: "saving", role: "status" });

/** Return a random id in hexadecimal. */
export function newChangeId() {
  const bytes = crypto.getRandomValues(new Uint8Array(CHANGE_ID_BYTES));
  const digits = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0"));
  return digits.join("");
}

/**
 * Back a change up in the browser, and queue it for the server.
 * @param {string} route
 * @param {object} body
 * @param {string} text What the change does, in a few words.
 */
export function save(route, body, text) {
  const id = newChangeId();
  const change = { route, body: { ...body, change: id }, text };
  // The name begins with the time, so that backups sort in the order in which they were made.
  const nowMs = performance.timeOrigin + performance.now();
  const backupName = `${BACKUP_PREFIX}${nowMs.toFixed(3)}:${id}`;
  writeLocal(backupName, change);
  enqueue({ ...change, backupName });
}

/**
 * Record a change that a job has saved, so that the change can be undone.
 * @param {string} id
 * @param {string[]} clips
 * @param {string} text
 */
export function recordSaved(id, clips, text) {
  undoStack.push({ route: "", body: { change: id }, text, clips });
  lastMessage = `Saved: ${text}.`;
  showStatus();
  emit("labels");
}

export function undo() {
  // A later visit must not save a change that was undone before it could be sent.
  const lastUnsent = pendingChanges().findLast(hasBackup);
  if (lastUnsent) removeBackup(lastUnsent);
  enqueue("undo");
}

/**
 * Tell a listener what each undone change had labelled, until the signal is aborted.
 * @param {(body: {marks?: {clip: string, start: number, stop: number}[], shown?: Shown}) => unknown} listener
 * @param {AbortSignal} signal
 */
export function onUndone(listener, signal) {
  undoEvents.addEventListener("undone", (event) => listener(/** @type {CustomEvent} */ (event).detail), { signal });
}

export function redo() {
  enqueue("redo");
}

/**
 * Return whether a change to a route has yet to be saved.
 * @param {string} route
 */
export function isPending(route) {
  return pendingChanges().some((change) => change.route === route);
}

/** Send the changes that an earlier visit left unsaved, and warn before the user leaves with more. */
export function resumeSaving() {
  for (const backupName of localNames(BACKUP_PREFIX)) {
    const change = readLocal(backupName, /** @type {Change | null} */ (null));
    if (change) enqueue({ ...change, backupName });
  }
  addEventListener("beforeunload", (event) => {
    if (queue.length) event.preventDefault();
  });
  showStatus();
}

function pendingChanges() {
  return queue.filter((step) => typeof step === "object");
}

/** @param {Change} change */
function hasBackup(change) {
  return change.backupName !== undefined && readLocal(change.backupName, null) !== null;
}

/** @param {Change} change */
function removeBackup(change) {
  if (change.backupName) removeLocal(change.backupName);
}

/** @param {Step} step */
function enqueue(step) {
  queue.push(step);
  sendQueue();
}

/** Send the queued steps in order. A step that fails stays at the front of the queue. */
async function sendQueue() {
  if (isSending) return;
  isSending = true;
  errorMessage = "";
  try {
    while (queue.length) {
      showStatus();
      lastMessage = await sendStep(queue[0]);
      emit("labels");
      queue.shift();
    }
  } catch (error) {
    errorMessage = messageOf(error);
  }
  isSending = false;
  showStatus();
}

/**
 * Send a step to the server, and return what to tell the user.
 * @param {Step} step
 */
async function sendStep(step) {
  if (step === "undo") return sendUndo();
  if (step === "redo") return sendRedo();
  await sendChange(step);
  redoStack.length = 0;
  return `Saved: ${step.text}.`;
}

/** @param {Change} change */
async function sendChange(change) {
  /** @type {string[]} */
  const clips = await post(change.route, change.body);
  undoStack.push({ ...change, clips });
  removeBackup(change);
}

async function sendUndo() {
  const change = undoStack.at(-1);
  if (!change) return "There is nothing to undo.";
  await post("undo", { change: change.body.change, clips: change.clips });
  undoStack.pop();
  redoStack.push(change);
  undoEvents.dispatchEvent(new CustomEvent("undone", { detail: change.body }));
  return `Undone: ${change.text}.`;
}

async function sendRedo() {
  const change = redoStack.at(-1);
  if (!change?.route) return "There is nothing to redo.";
  await sendChange(change);
  redoStack.pop();
  return `Saved: ${change.text}.`;
}

/** Give up the step that failed, and go on with the rest of the queue. */
function discardFailedStep() {
  const step = queue.shift();
  if (step === "undo") undoStack.pop();
  else if (step === "redo") redoStack.pop();
  else if (step) removeBackup(step);
  lastMessage = "Discarded.";
  sendQueue();
}

function showStatus() {
  if (errorMessage) {
    showFailure();
  } else if (queue.length) {
    saveStatus.className = "busy";
    fill(saveStatus, "Saving…");
  } else {
    saveStatus.className = "saved";
    fill(saveStatus, lastMessage);
  }
}

function showFailure() {
  const [failedStep, ...laterSteps] = queue;
  let unsaved = typeof failedStep === "object" ? failedStep.text : failedStep;
  if (laterSteps.length) unsaved += `, and ${count(laterSteps.length, "later change")}`;
  saveStatus.className = "failed";
  fill(
    saveStatus,
    h("strong", { role: "alert" }, `Not saved: ${unsaved}.`),
    h("p", {}, ...withCode(errorMessage)),
    row(button("Retry", sendQueue), button("Discard", discardFailedStep, { title: "Give up the first change" })),
  );
}

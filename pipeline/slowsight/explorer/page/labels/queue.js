// Sending changes to the server, one at a time and in order.
//
// A change counts as saved only when the server says that it is on disk. Until then the browser keeps a backup, so the
// change can be sent again after a failure, a reload or a restart of the server. An id makes sending twice harmless.
// A change that the server refuses can never succeed, so it is dropped, and holds up no other.

import { messageOf, notify } from "../notices.js";
import { post, Refusal } from "../server.js";
import { localNames, readLocal, removeLocal, writeLocal } from "../storage.js";
import { emit } from "../store.js";
import { findChange, forgetChange, recordDone } from "./history.js";
import { addReport, clearReports, showBusy, showFailure, showReports } from "./status.js";

/** @import { Change } from "./history.js" */
/** @import { Outcome } from "./reports.js" */
/**
 * @typedef {object} Waiting
 * @property {Change} change
 * @property {string} backupName
 * @property {{resolve: () => void, reject: (error: unknown) => void}} [asker] Is told in place of the status.
 */

const BACKUP_PREFIX = "unsaved:";

/** @type {Waiting[]} */
let queue = [];
/** @type {Promise<void> | null} */
let sending = null;
let failureMessage = "";
let backupCount = 0;
/** @type {(change: Change, outcome: Outcome) => void} */
let handleSaved = () => {};

/** Return the changes that have yet to be saved, oldest first. */
export function waitingChanges() {
  return queue.map(({ change }) => change);
}

/** Return whether a change is on its way, or the page is being told of one that has just been saved. */
export function isSending() {
  return sending !== null;
}

/** Wait until every change has been saved or refused. Throw if one could not be sent. */
export async function allSaved() {
  await sending;
  if (queue.length) throw new Error("Some labels have not been saved. Retry or discard them first, in the panel.");
}

/**
 * Back a change up in the browser, and queue it for the server.
 * @param {Change} change
 * @param {Waiting["asker"]} [asker]
 */
export function enqueue(change, asker) {
  // The name begins with the time and a count, so that backups sort in the order in which they were made.
  backupCount += 1;
  const backupName = `${BACKUP_PREFIX}${Date.now()}:${String(backupCount).padStart(9, "0")}:${change.tab}`;
  writeLocal(backupName, change);
  if (!queue.length) clearReports();
  queue.push({ change, backupName, asker });
  send();
}

/**
 * Send the changes that an earlier visit left unsaved, and warn before the user leaves with more.
 * @param {typeof handleSaved} onSaved Is told of each change that the server has saved.
 */
export function startQueue(onSaved) {
  handleSaved = onSaved;
  for (const backupName of localNames(BACKUP_PREFIX)) {
    const change = readLocal(backupName, /** @type {Change | null} */ (null));
    if (change) queue.push({ change, backupName });
  }
  addEventListener("beforeunload", (event) => {
    if (queue.length) event.preventDefault();
  });
  if (queue.length) send();
}

export function showStatus() {
  if (sending) {
    showBusy();
  } else if (queue.length) {
    const { route, text } = queue[0].change;
    const failure = { text: route === "undo" ? `undoing ${text}` : text, laterCount: queue.length - 1 };
    showFailure({ ...failure, message: failureMessage }, send, discardFirst);
  } else {
    showReports();
  }
}

function send() {
  sending ??= Promise.resolve().then(sendAll);
  showStatus();
}

/** Send the changes in order. One that fails stays at the front of the queue. */
async function sendAll() {
  try {
    while (queue.length) await sendFirst();
  } catch (error) {
    failureMessage = messageOf(error);
    for (const waiting of queue.filter(({ asker }) => asker)) giveUp(waiting, error);
  }
  sending = null;
  showStatus();
}

async function sendFirst() {
  const [waiting] = queue;
  const { route, body } = waiting.change;
  try {
    const fullBody = route === "undo" ? { ...body, footage: findChange(body.change)?.footage } : body;
    /** @type {Outcome} */
    const outcome = await post(route, fullBody);
    remove(waiting);
    handleSaved(waiting.change, outcome);
    waiting.asker?.resolve();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    giveUp(waiting, error);
  }
  emit("labels");
}

/** @param {Waiting} waiting */
function remove(waiting) {
  queue = queue.filter((other) => other !== waiting);
  removeLocal(waiting.backupName);
}

/**
 * Drop a change for good, with any undoing of it that is waiting.
 * @param {Change} change
 */
function drop({ body }) {
  for (const waiting of queue.filter(({ change }) => change.body.change === body.change)) remove(waiting);
  forgetChange(body.change);
}

/**
 * @param {Waiting} waiting
 * @param {unknown} error
 */
function giveUp({ change, asker }, error) {
  drop(change);
  if (asker) {
    asker.reject(error);
    return;
  }
  const headline = `${change.route === "undo" ? "Not undone" : "Not saved"}: ${change.text}.`;
  addReport({ headline, details: [messageOf(error)], batch: change.batch, isRefusal: true });
  notify(`${headline} ${messageOf(error)}`, "error"); // The next key clears the status.
}

/** Give up the change that failed, and go on with the rest. */
function discardFirst() {
  const { change } = queue[0];
  const stillDone = change.route === "undo" ? findChange(change.body.change) : undefined;
  drop(change);
  if (stillDone) recordDone(stillDone, true);
  // A change to several clips may have reached some. If the server cannot take that back, it is out of reach anyway.
  else
    post("undo", { change: change.body.change }).then(
      () => emit("labels"),
      () => {},
    );
  clearReports();
  addReport({ headline: stillDone ? `Not undone: ${change.text}.` : `Discarded: ${change.text}.` });
  emit("labels");
  send();
}

// Saving changes to labels, with undo and redo.

import {
  findChange,
  newId,
  nextToUndo,
  recordDone,
  recordSaved,
  recordUndone,
  tabId,
  takeToRedo,
} from "./labels/history.js";
import { enqueue, showStatus, startQueue } from "./labels/queue.js";
import { describeOutcome, isIdle } from "./labels/reports.js";
import { addReport, clearReports } from "./labels/status.js";

export { allSaved } from "./labels/queue.js";

/** @import { Change } from "./labels/history.js" */
/** @import { Outcome } from "./labels/reports.js" */

// These change no range and are taken back with a click, so Undo passes over them.
const ROUTES_WITHOUT_UNDO = ["add-label", "allow-overlap"];

/** @typedef {{marks?: {clip: string, start: number, stop: number}[], shown?: Shown}} Undone What it had labelled. */

/**
 * Moves the view's outline to what a change had labelled, and returns whether the view shows that.
 * @type {((undone: Undone) => boolean) | null}
 */
let undoListener = null;
/**
 * The last undone change, until a view has shown it or another change is made.
 * @type {Undone | null}
 */
let unshownUndo = null;
let openBatch = "";

/** Return an id that all the changes of one key share. */
function currentBatch() {
  if (!openBatch) {
    openBatch = newId();
    queueMicrotask(() => {
      openBatch = "";
    });
  }
  return openBatch;
}

/**
 * Return a new change, which Undo can take back from now on.
 * @param {Pick<Change, "route" | "body" | "text">} what
 * @param {boolean} isRedo
 */
function newChange({ route, body, text }, isRedo = false) {
  const change = { route, body: { ...body, change: newId() }, text, tab: tabId(), batch: currentBatch() };
  unshownUndo = null;
  if (!ROUTES_WITHOUT_UNDO.includes(route)) recordDone(change, isRedo);
  return change;
}

/**
 * Save a change. The panel says how that went, and keeps a change that could not be sent.
 * @param {string} route
 * @param {object} body
 * @param {string} text What the change does, in a few words.
 */
export function save(route, body, text) {
  enqueue(newChange({ route, body, text }));
}

/**
 * Save a change for a dialog, which waits. If this throws, the change has been given up.
 * @param {string} route
 * @param {object} body
 * @param {string} text
 * @returns {Promise<void>}
 */
export function saveOrThrow(route, body, text) {
  return new Promise((resolve, reject) => enqueue(newChange({ route, body, text }), { resolve, reject }));
}

/** @param {import("./labels/status.js").Report} report */
function say(report) {
  clearReports();
  addReport(report);
  showStatus();
}

export function undo() {
  const changes = nextToUndo();
  if (!changes.length) {
    say({ headline: "There is nothing to undo." });
  } else if (changes[0].tab === tabId()) {
    undoChanges(changes);
  } else {
    const details = [`The latest change of another tab was: ${changes.map(({ text }) => text).join(", ")}.`];
    const offer = { text: "Take that back", accept: () => undoChanges(changes) };
    say({ headline: "This tab has nothing to undo.", details, offer });
  }
}

/** @param {Change[]} changes */
function undoChanges(changes) {
  recordUndone(changes);
  for (const { body, text } of changes.toReversed()) {
    enqueue({ route: "undo", body: { change: body.change }, text, tab: tabId(), batch: currentBatch() });
    // The outline goes back at once, since the next key may come before the server's reply.
    unshownUndo = undoListener?.(body) ? null : body;
  }
}

export function redo() {
  const changes = takeToRedo();
  if (!changes.length) say({ headline: "There is nothing to redo." });
  for (const change of changes) enqueue(newChange(change, true));
}

/**
 * Tell a view of each undone change, until the signal is aborted, and of one that was undone before it was built.
 * @param {NonNullable<typeof undoListener>} listener
 * @param {AbortSignal} signal
 */
export function onUndone(listener, signal) {
  if (signal.aborted) return;
  undoListener = listener;
  signal.addEventListener("abort", () => {
    if (undoListener === listener) undoListener = null;
  });
  if (unshownUndo && listener(unshownUndo)) unshownUndo = null;
}

/**
 * Return the offer to make a change again without sparing the labels that were made by hand, if it spared any.
 * @param {Change} change
 * @param {Outcome} outcome
 */
function offerToOverrule({ route, body, text }, { spared }) {
  if (!spared.length || !body.spare) return undefined;
  const accept = () => save(route, { ...body, spare: false }, `${text}, over your own labels`);
  return { text: body.label ? "Replace those too" : "Remove those too", accept };
}

/**
 * @param {Change} change
 * @param {Outcome} outcome
 */
function reportSaved(change, outcome) {
  const { route, body, text, batch } = change;
  if (route === "undo") {
    const remark = findChange(body.change)?.wasIdle ? ", which had changed nothing" : "";
    addReport({ headline: `Undone: ${text}${remark}.`, batch });
    return;
  }
  recordSaved(body.change, { footage: outcome.footage, wasIdle: isIdle(change, outcome) });
  addReport({ ...describeOutcome(change, outcome), batch, offer: offerToOverrule(change, outcome) });
}

/** Start saving, first of all the changes that an earlier visit left unsaved. */
export function resumeSaving() {
  startQueue(reportSaved);
}

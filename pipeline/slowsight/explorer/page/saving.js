// Saving changes to labels, one at a time and in order, with undo.
//
// A change counts as saved only when the server says that it is on disk. Until then the browser keeps it, so it can be
// sent again after a failure, a reload or a restart of the server. Its id makes sending it twice harmless.

import { button, fill, h, withCode } from "./dom.js";
import { count } from "./format.js";
import { messageOf } from "./notices.js";
import { recall, retain, retainedNames } from "./remembered.js";
import { post } from "./server.js";
import { announce } from "./store.js";

/**
 * @typedef {object} Change
 * @property {string} route
 * @property {Record<string, unknown>} body
 * @property {string} text What it does, in a few words.
 * @property {string} [kept] The name under which the browser keeps it.
 * @property {string[]} [clips] Those that it changed, once it is saved.
 */

/** @type {(Change | "undo" | "redo")[]} */
const waiting = [];
/** @type {Change[]} */
const saved = [];
/** @type {Change[]} */
const undone = [];
let [busy, failure, latest] = [false, "", ""];

export const status = h("div", { id: "saving", role: "status" });

export function newId() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** @param {string} route @param {object} body @param {string} text */
export function save(route, body, text) {
  const change = newId();
  const kept = `unsaved:${(performance.timeOrigin + performance.now()).toFixed(3)}:${change}`;
  retain(kept, { route, body: { ...body, change }, text });
  enqueue({ route, body: { ...body, change }, text, kept });
}

/** Let a change that was saved in another way be undone. @param {string} change @param {string[]} clips @param {string} text */
export function noteSaved(change, clips, text) {
  saved.push({ route: "", body: { change }, text, clips });
  latest = `Saved: ${text}.`;
  show();
  announce("labels");
}

export function undo() {
  // A later visit must not save what was taken back before it could be sent.
  const unsent = waiting.findLast((step) => typeof step === "object" && step.kept && recall(step.kept, null));
  if (typeof unsent === "object" && unsent.kept) retain(unsent.kept, null);
  enqueue("undo");
}

export const redo = () => enqueue("redo");

/** Whether a change of some kind has yet to be saved. @param {string} route */
export const isWaiting = (route) => waiting.some((step) => typeof step === "object" && step.route === route);

/** Send what an earlier visit left unsaved, and warn before leaving with more. */
export function resumeSaving() {
  for (const kept of retainedNames("unsaved:")) {
    const change = recall(kept, /** @type {Change | null} */ (null));
    if (change) enqueue({ ...change, kept });
  }
  addEventListener("beforeunload", (event) => waiting.length && event.preventDefault());
  show();
}

/** @param {Change | "undo" | "redo"} step */
function enqueue(step) {
  waiting.push(step);
  sendAll();
}

async function sendAll() {
  if (busy) return;
  [busy, failure] = [true, ""];
  try {
    for (; waiting.length; waiting.shift()) {
      show();
      latest = await send(waiting[0]);
      announce("labels");
    }
  } catch (error) {
    failure = messageOf(error);
  }
  busy = false;
  show();
}

/** Return what to tell the user. @param {Change | "undo" | "redo"} step */
async function send(step) {
  const change = step === "undo" ? saved.at(-1) : step === "redo" ? undone.at(-1) : step;
  if (!change?.route && (step !== "undo" || !change)) return `There is nothing to ${step}.`;
  if (step === "undo") {
    await post("undo", { change: change.body.change, clips: change.clips });
    undone.push(...saved.splice(-1));
    return `Undone: ${change.text}.`;
  }
  saved.push({ ...change, clips: await post(change.route, change.body) });
  undone.splice(step === "redo" ? -1 : 0);
  if (change.kept) retain(change.kept, null);
  return `Saved: ${change.text}.`;
}

function discard() {
  const step = waiting.shift();
  if (typeof step === "object" && step.kept) retain(step.kept, null);
  if (typeof step === "string") (step === "undo" ? saved : undone).pop();
  latest = "Discarded.";
  sendAll();
}

function show() {
  status.className = failure ? "failed" : waiting.length ? "busy" : "saved";
  if (!failure) return fill(status, waiting.length ? "Saving…" : latest);
  const [first] = waiting;
  const more = waiting.length > 1 ? `, and ${count(waiting.length - 1, "later change")}` : "";
  return fill(
    status,
    h("strong", { role: "alert" }, `Not saved: ${typeof first === "object" ? first.text : first}${more}.`),
    h("p", {}, ...withCode(failure)),
    h(
      "div",
      { className: "row" },
      button("Retry", sendAll),
      button("Discard", discard, { title: "Give up the first change" }),
    ),
  );
}

// Messages, in a row of their own at the foot of the page.

import { button, byId, h, withCode } from "./dom.js";

const WARNING_LIFETIME_MS = 15_000;
const MAX_WARNINGS = 3;

/** @typedef {"error" | "warning"} NoticeKind */

/**
 * Show a message. An error takes the place of the last, and stays until it is dismissed or the user goes elsewhere.
 * A warning also goes by itself.
 * @param {string} text
 * @param {NoticeKind} kind
 */
export function notify(text, kind) {
  const area = byId("notices");
  const message = h("span", {}, ...withCode(text));
  const earlier = [...area.querySelectorAll(`.${kind}`)].reverse();
  const room = kind === "error" ? 0 : MAX_WARNINGS - 1;
  for (const [age, other] of earlier.entries()) {
    if (age >= room || other.firstChild?.isEqualNode(message)) other.remove();
  }
  const dismissButton = button("Dismiss", () => notice.remove(), { className: "quiet" });
  const role = kind === "error" ? "alert" : "status";
  const notice = h("div", { className: `notice ${kind}`, role }, message, dismissButton);
  area.append(notice);
  if (kind === "warning") setTimeout(() => notice.remove(), WARNING_LIFETIME_MS);
}

/**
 * Take away the messages of some kinds. The progress of long work stays.
 * @param {NoticeKind[]} kinds
 */
export function clearNotices(kinds) {
  for (const kind of kinds) {
    for (const notice of byId("notices").querySelectorAll(`.${kind}`)) notice.remove();
  }
}

/**
 * Return whether work ended only because the user cancelled it or went elsewhere.
 * @param {unknown} error
 */
export function isAbort(error) {
  return error instanceof DOMException && error.name === "AbortError";
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Show an error's message, unless the work was only cancelled.
 * @param {unknown} error
 */
export function showError(error) {
  if (!isAbort(error)) notify(messageOf(error), "error");
}

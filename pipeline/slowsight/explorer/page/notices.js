// Messages in the corner of the page.

import { button, byId, h, withCode } from "./dom.js";

/** Show a message until it is dismissed, or a warning for a while. @param {string} text @param {"error" | "warning"} kind */
export function notify(text, kind) {
  const [area, message] = [byId("notices"), h("span", {}, ...withCode(text))];
  for (const old of area.children) if (old.firstChild?.isEqualNode(message)) old.remove();
  const dismiss = button("Dismiss", () => notice.remove(), { className: "quiet" });
  const notice = h(
    "div",
    { className: `notice ${kind}`, role: kind === "error" ? "alert" : "status" },
    message,
    dismiss,
  );
  area.append(notice);
  if (kind === "warning") setTimeout(() => notice.remove(), 15_000);
}

/** Whether work ended only because the user cancelled it or went elsewhere. @param {unknown} error */
export function isAbort(error) {
  return error instanceof DOMException && error.name === "AbortError";
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @param {unknown} error */
export function report(error) {
  if (!isAbort(error)) notify(messageOf(error), "error");
}

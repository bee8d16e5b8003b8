// The keyboard. Each part of the page binds its own keys, and the help lists those that are bound.

import { dialog, h, table } from "./dom.js";

/**
 * @typedef {object} Binding
 * @property {string[]} keys Such as "f", "ArrowLeft", "Shift+ArrowLeft" and "Ctrl+z".
 * @property {string} help
 * @property {(key: string) => unknown} action
 * @property {string} [shown] How the help writes the keys.
 * @property {boolean} [repeats] Whether it goes on while the key is held.
 */

/** @type {Set<Binding>} */
const bound = new Set();

/** @param {Binding[]} bindings @param {AbortSignal} [signal] */
export function bind(bindings, signal) {
  if (signal?.aborted) return;
  for (const binding of bindings) {
    bound.add(binding);
    signal?.addEventListener("abort", () => bound.delete(binding));
  }
}

/** @param {KeyboardEvent} event */
function nameOf(event) {
  const control = (event.ctrlKey && !event.altKey) || event.metaKey;
  // On some layouts the digits need Shift, and the same keys should work without it.
  const digit = /^[\p{L}&"'(_]$/u.test(event.key) && /^Digit(\d)$/.exec(event.code)?.[1];
  const key = digit || (event.key.length === 1 ? event.key.toLowerCase() : event.key);
  return `${control ? "Ctrl+" : ""}${event.shiftKey && (control || key.length > 1) ? "Shift+" : ""}${key}`;
}

/** Whether the element that has the focus has its own use for a key. @param {KeyboardEvent} event */
function isTaken(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.altKey && event.key.length > 1) return true;
  if (target.closest("dialog, select, input:not([type=checkbox])")) return true;
  if (event.key === "Enter") return target.matches("a, button");
  return event.key === " " && target.matches("button, input");
}

export function listenToKeys() {
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && event.target instanceof HTMLElement && isTaken(event)) event.target.blur();
    const key = nameOf(event);
    const binding = !isTaken(event) && [...bound].findLast((each) => each.keys.includes(key));
    if (!binding) return;
    event.preventDefault();
    if (!event.repeat || binding.repeats) binding.action(key);
  });
  // A control that was worked with the mouse gives the keys back to the page.
  let pointed = false;
  addEventListener(
    "pointerdown",
    () => {
      pointed = true;
    },
    true,
  );
  addEventListener(
    "keydown",
    () => {
      pointed = false;
    },
    true,
  );
  for (const [type, controls] of [
    ["click", "button, [type=checkbox]"],
    ["change", "select"],
  ]) {
    addEventListener(type, ({ target }) => {
      if (pointed && target instanceof HTMLElement && !target.closest("dialog")) {
        /** @type {HTMLElement | null} */ (target.closest(controls))?.blur();
      }
    });
  }
}

export function showKeys() {
  const rows = [...bound]
    .reverse()
    .map(({ keys, shown, help }) => [h("kbd", {}, shown ?? keys.join(" ").toUpperCase()), help]);
  dialog("Keys in this view", h("div", { className: "keys" }, table(["Key", "Does"], rows)));
}

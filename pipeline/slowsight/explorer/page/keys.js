// The keyboard. Each part of the page binds its keys, and the help lists the keys that are bound.

import { h, openDialog, table } from "./dom.js";
import { viewHasPanel } from "./panels.js";

/**
 * @typedef {object} Binding
 * @property {string[]} keys Such as "f", "ArrowLeft", "Shift+ArrowLeft" and "Ctrl+z".
 * @property {string} help
 * @property {(key: string) => unknown} action
 * @property {string} [shown] How the help writes the keys.
 * @property {boolean} [repeats] Whether the action repeats while the key is held.
 * @property {Panel} [panel] The keys work only in the views that have this panel.
 */

/** What the digit keys type without Shift on layouts such as French and Czech. */
const UNSHIFTED_DIGIT_KEY = /^[\p{L}&"'(_]$/u;

/** @type {Set<Binding>} */
const activeBindings = new Set();

/**
 * Bind keys until the signal is aborted. If two bindings share a key, the later one wins.
 * @param {Binding[]} bindings
 * @param {AbortSignal} [signal]
 */
export function bindKeys(bindings, signal) {
  if (signal?.aborted) return;
  for (const binding of bindings) {
    activeBindings.add(binding);
    signal?.addEventListener("abort", () => activeBindings.delete(binding));
  }
}

function usableBindings() {
  return [...activeBindings].filter(({ panel }) => !panel || viewHasPanel(panel));
}

/**
 * Return a key's name without modifiers. A digit key is its digit even on a layout where digits need Shift.
 * @param {KeyboardEvent} event
 */
function baseKeyName(event) {
  const digitMatch = /^Digit(\d)$/.exec(event.code);
  if (digitMatch && UNSHIFTED_DIGIT_KEY.test(event.key)) return digitMatch[1];
  return event.key.length === 1 ? event.key.toLowerCase() : event.key;
}

/**
 * Return a key's name as a binding writes it, such as "Ctrl+Shift+z".
 * @param {KeyboardEvent} event
 */
function keyName(event) {
  const key = baseKeyName(event);
  const hasControl = (event.ctrlKey && !event.altKey) || event.metaKey;
  const isCharacter = key.length <= 1;
  const parts = [];
  if (hasControl) parts.push("Ctrl");
  if (event.shiftKey && (hasControl || !isCharacter)) parts.push("Shift");
  parts.push(key);
  return parts.join("+");
}

/**
 * Return whether the browser or the focused element has a use for a key.
 * @param {KeyboardEvent} event
 */
function isHandledNatively(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.altKey && event.key.length > 1) return true;
  if (target.closest("dialog, select, textarea, input:not([type=checkbox])")) return true;
  if (event.key === "Enter") return target.matches("a, button, summary");
  return event.key === " " && target.matches("button, input, summary");
}

/** @param {KeyboardEvent} event */
function handleKey(event) {
  if (isHandledNatively(event)) {
    if (event.key === "Escape" && event.target instanceof HTMLElement) event.target.blur();
    return;
  }
  const key = keyName(event);
  const binding = usableBindings().findLast(({ keys }) => keys.includes(key));
  if (!binding) return;
  event.preventDefault();
  if (!event.repeat || binding.repeats) binding.action(key);
}

/** Take the focus from a control once it has been worked with the mouse, so that keys go to the page again. */
function blurControlsAfterPointer() {
  let lastInputType = "";

  /** @param {Event} event */
  function recordInput(event) {
    lastInputType = event.type;
  }

  /**
   * @param {Event} event
   * @param {string} selector
   */
  function blurControl({ target }, selector) {
    if (lastInputType !== "pointerdown" || !(target instanceof HTMLElement) || target.closest("dialog")) return;
    const control = /** @type {HTMLElement | null} */ (target.closest(selector));
    control?.blur();
  }

  addEventListener("pointerdown", recordInput, { capture: true });
  addEventListener("keydown", recordInput, { capture: true });
  addEventListener("click", (event) => blurControl(event, "button, [type=checkbox], #views a"));
  addEventListener("change", (event) => blurControl(event, "select"));
}

/** Start running the bindings' actions when their keys are pressed. */
export function listenToKeys() {
  addEventListener("keydown", handleKey);
  blurControlsAfterPointer();
}

/** Open a dialog that lists the bound keys, the latest first. */
export function showKeyHelp() {
  const rows = usableBindings()
    .reverse()
    .map((binding) => {
      const keys = binding.shown ?? binding.keys.join(" ").toUpperCase();
      return [h("kbd", {}, keys), binding.help];
    });
  openDialog("Keys in this view", h("div", { className: "keys" }, table(["Key", "Does"], rows)));
}

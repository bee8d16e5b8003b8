// The buttons and keys with which a frame of an audit is answered.

import { boutPreview } from "../card.js";
import { button, h, swatch } from "../dom.js";
import { bindKeys } from "../keys.js";
import { labelColour, listedLabels } from "../palette.js";

/** @import { Audit, Seen } from "./about.js" */

const SPARE_KEYS = [..."123456789qwetyiop"];
const EXAMPLES_IN_A_ROW = 9; // So many fit beside the other choices. Each state shows at least one.

/**
 * Return each choice's key. A label has the key that it has in the list of labels, and a state has its own number.
 * @param {Audit} audit
 * @returns {(string | undefined)[]}
 */
function keysOf({ kind, choices, names }) {
  const usual = choices.map((choice) => {
    if (kind === "predictions") return listedLabels.find(({ label }) => label === names[choice])?.key;
    return kind === "states" && /^\d$/.test(choice) ? choice : null;
  });
  const free = SPARE_KEYS.filter((key) => !usual.includes(key));
  return usual.map((key) => key ?? free.shift());
}

/**
 * Return small loops of a state, since its number alone tells the user nothing.
 * @param {Audit} audit
 * @param {string} state
 * @param {AbortSignal} signal
 */
function examplesOf({ examples, choices }, state, signal) {
  const room = Math.max(Math.floor(EXAMPLES_IN_A_ROW / choices.length), 1);
  const previews = (examples[state] ?? []).slice(0, room).map((bout) => boutPreview(bout, signal));
  return h("span", { className: "examples" }, ...previews);
}

/**
 * Return the choices' element, and a function that marks the answer which the shown frame has so far.
 * @param {Audit} audit
 * @param {(seen: Seen) => unknown} answer
 * @param {AbortSignal} signal
 */
export function answerChoices(audit, answer, signal) {
  const keys = keysOf(audit);
  /** @type {Seen | undefined} */
  let marked;

  /**
   * @param {string} text
   * @param {string | undefined} key
   * @param {() => unknown} action
   */
  function choiceButton(text, key, action) {
    const shown = key && (key.length > 1 ? key : key.toUpperCase());
    if (key) bindKeys([{ keys: [key], shown, help: `Answer: ${text}`, action }], signal);
    return button(text, action, { key: shown });
  }

  /** @param {string} label */
  function choose(label) {
    if (!audit.mayOverlap) return answer([label]);
    const others = (marked ?? []).filter((other) => other !== label);
    mark(marked?.includes(label) ? others : [...others, label], false);
  }

  /**
   * @param {Seen | undefined} seen
   * @param {boolean} isAnswer False while labels are still being ticked.
   */
  function mark(seen, isAnswer = true) {
    marked = seen;
    for (const { label, element } of labelButtons) element.ariaPressed = String(seen?.includes(label) ?? false);
    noneButton.ariaPressed = String(isAnswer && seen?.length === 0);
    unsureButton.ariaPressed = String(seen === null);
    if (doneButton) doneButton.disabled = !seen?.length;
  }

  const labelButtons = audit.choices.map((label, index) => {
    const element = choiceButton(audit.names[label], keys[index], () => choose(label));
    if (audit.kind === "predictions") element.prepend(swatch(labelColour(audit.names[label])));
    if (audit.kind === "states") element.prepend(examplesOf(audit, label, signal));
    return { label, element, order: keys[index] ?? "~" };
  });
  labelButtons.sort((first, second) => first.order.localeCompare(second.order));
  const doneButton = audit.mayOverlap && choiceButton("Those ticked", "Enter", () => marked?.length && answer(marked));
  const noneText = audit.choices.length > 1 ? "None of these" : `No ${audit.names[audit.choices[0]]}`;
  const noneButton = choiceButton(noneText, "n", () => answer([]));
  const unsureButton = choiceButton("Cannot tell", "c", () => answer(null));
  if (!keys.includes("0")) bindKeys([{ keys: ["0"], help: `Answer: ${noneText}`, action: () => answer([]) }], signal);
  const buttons = [...labelButtons.map(({ element }) => element), doneButton, noneButton, unsureButton];
  return { element: h("div", { className: "row choices" }, ...buttons), mark };
}

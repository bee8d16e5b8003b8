// Keeping a list's place when the user leaves it and comes back.

import { readForTab, writeForTab } from "../storage.js";

/**
 * Scroll an element to where it was when it last showed this list, and remember where it goes from now on.
 * @param {HTMLElement} element
 * @param {string} memory
 * @param {AbortSignal} signal
 */
export function keepScroll(element, memory, signal) {
  const name = `scroll:${memory}`;
  const top = readForTab(name, 0);
  // A new grid scrolls to its outline before the next drawing, and this must come after that.
  requestAnimationFrame(() => {
    if (signal.aborted) return;
    element.scrollTop = top;
    element.addEventListener("scroll", () => writeForTab(name, element.scrollTop), { signal });
  });
}

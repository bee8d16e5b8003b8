// The outline that says which item of a list the next key will label.

import { clamp } from "./format.js";
import { readForTab, writeForTab } from "./storage.js";

/** @typedef {{name: string, element: HTMLElement, link: HTMLElement}} Item `name` stays the same for the same item. */

/**
 * Have the outline on an item when its list is next shown.
 * @param {string} memory
 * @param {string} name
 * @param {boolean} isPast Whether the outline has gone past this item, which is the last.
 */
export function rememberOutline(memory, name, isPast = false) {
  writeForTab(`outline:${memory}`, { name, isPast });
}

/** The outline stays on its item when the list is built again. After the last item is labelled, it is on none. */
export class Outline {
  /** The outlined item's index, or the number of items if all have been gone through. */
  index = 0;

  /**
   * @param {Item[]} items
   * @param {string} memory The name under which this tab remembers the outlined item.
   * @param {() => void} onchange
   */
  constructor(items, memory, onchange) {
    this.items = items;
    this.memory = memory;
    this.onchange = onchange;
    for (const [index, item] of items.entries()) item.element.addEventListener("focusin", () => this.#set(index));
  }

  /** Put the outline where it was when this list was last shown, or on the first item. */
  restore() {
    const { name, isPast } = readForTab(`outline:${this.memory}`, { name: "", isPast: false });
    const index = this.items.findIndex((item) => item.name === name);
    this.#set(index < 0 ? 0 : index + Number(isPast));
    // The list is not in the page yet.
    if (index > 0) requestAnimationFrame(() => this.items[index].element.scrollIntoView({ block: "center" }));
  }

  get isPastEnd() {
    return this.index >= this.items.length;
  }

  /** @param {number} index */
  moveTo(index) {
    this.#set(clamp(index, 0, this.items.length - 1));
    this.items[this.index].link.focus();
  }

  /** Go on from an item that has been labelled. */
  advance() {
    if (this.index + 1 < this.items.length) {
      this.moveTo(this.index + 1);
    } else {
      this.items.at(-1)?.link.blur();
      this.#set(this.items.length);
    }
  }

  /** @param {number} index */
  #set(index) {
    this.index = index;
    for (const [other, item] of this.items.entries()) item.element.classList.toggle("current", other === index);
    const { name } = this.items[Math.min(index, this.items.length - 1)];
    rememberOutline(this.memory, name, this.isPastEnd);
    this.onchange();
  }
}

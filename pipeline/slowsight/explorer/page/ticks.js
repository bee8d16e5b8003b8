// The ticked cards of a list, on all its pages. A tab remembers them.

import { cardName } from "./card.js";
import { readForTab, writeForTab } from "./storage.js";

export class Ticks {
  /** @type {Map<string, Bout>} */
  #bouts;
  #memory;

  /** @param {string} memory The name under which this tab remembers the list. */
  constructor(memory) {
    this.#memory = `ticks:${memory}`;
    this.#bouts = new Map(readForTab(this.#memory, []));
  }

  get bouts() {
    return [...this.#bouts.values()];
  }

  /** @param {Bout} bout */
  has(bout) {
    return this.#bouts.has(cardName(bout));
  }

  /**
   * Tick the bouts, or take their ticks off if all are ticked already.
   * @param {Bout[]} bouts
   */
  toggle(...bouts) {
    const areAllTicked = bouts.every((bout) => this.has(bout));
    for (const bout of bouts) {
      if (areAllTicked) this.#bouts.delete(cardName(bout));
      else this.#bouts.set(cardName(bout), bout);
    }
    this.#remember();
  }

  /**
   * Keep only the ticks of these bouts, whose rows may have other numbers by now.
   * @param {Bout[]} bouts
   */
  keepOnly(bouts) {
    const ticked = bouts.filter((bout) => this.has(bout));
    this.#bouts = new Map(ticked.map((bout) => [cardName(bout), bout]));
    this.#remember();
  }

  #remember() {
    writeForTab(this.#memory, [...this.#bouts]);
  }
}

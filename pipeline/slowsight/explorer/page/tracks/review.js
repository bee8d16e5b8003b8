// What there is to check in the tracks, and the user's place in the list of doubts.

import { runJob } from "../jobs.js";

/**
 * @typedef {object} Animal
 * @property {string} clip
 * @property {string} arena The name of the video and region that it shares with any others.
 * @property {string} name
 * @property {string} stamp Changes whenever its track may have.
 * @property {number | null} pointedFrame The frame in which the user named it by pointing at it.
 * @property {number} found The share of its frames.
 * @property {number} doubted The share of its frames.
 * @property {number} open The number of its doubts that have not been passed.
 */
/**
 * @typedef {object} DoubtDetails
 * @property {string} id
 * @property {string} key By which it is passed.
 * @property {string} reason
 * @property {number} score
 * @property {boolean} passed
 * @property {string | null} other The second animal's clip, if the doubt is about two.
 */
/** @typedef {Bout & DoubtDetails} Doubt */
/**
 * @typedef {object} CorrectionDetails
 * @property {string} id
 * @property {"swap" | "place" | "turn" | "hide"} action
 * @property {string} arena
 * @property {string | null} other
 * @property {boolean} applies
 */
/** @typedef {Bout & CorrectionDetails} Correction */
/** @typedef {{total: number, rows: Doubt[]}} Doubts The worst of them, in order. */
/** @typedef {{score: number, id: string}} Place */
/**
 * @typedef {object} ReviewData
 * @property {Animal[]} animals
 * @property {Doubts} open
 * @property {Doubts} passed
 * @property {Correction[]} corrections
 * @property {number} awaitingCrops
 */

export const ROWS_AT_FIRST = 200;

/**
 * Return a positive number if a doubt comes after a place in the list, and a negative one if it comes before.
 * @param {Place} doubt
 * @param {Place} place
 */
function compare(doubt, place) {
  if (doubt.id === place.id) return 0;
  return place.score - doubt.score || (doubt.id > place.id ? 1 : -1);
}

export class Review {
  /** @type {ReviewData} */
  data = {
    animals: [],
    open: { total: 0, rows: [] },
    passed: { total: 0, rows: [] },
    corrections: [],
    awaitingCrops: 0,
  };
  /** @type {Map<string, Animal>} */
  animals = new Map();
  /** @type {string | null} The only clip whose doubts and corrections are listed. */
  only = null;
  /** @type {Place | null} It stays where it is when its doubt leaves the list. */
  place = null;
  /** The most rows that a list has. */
  most = ROWS_AT_FIRST;
  #latestLoad = Promise.resolve();

  /** @param {AbortSignal} signal */
  constructor(signal) {
    this.signal = signal;
  }

  /** One request follows another, so that an older list never replaces a newer one. */
  load() {
    const fetchData = async () => {
      this.data = await runJob("track-review", { clip: this.only, most: this.most }, this.signal);
      this.animals = new Map(this.data.animals.map((animal) => [animal.clip, animal]));
    };
    this.#latestLoad = this.#latestLoad.then(fetchData, fetchData);
    return this.#latestLoad;
  }

  /** @param {string | null | undefined} id */
  doubtWith(id) {
    return [...this.data.open.rows, ...this.data.passed.rows].find((doubt) => doubt.id === id);
  }

  /**
   * Return the other animals of an animal's arena.
   * @param {Animal} animal
   */
  companionsOf(animal) {
    return this.data.animals.filter((other) => other.arena === animal.arena && other.clip !== animal.clip);
  }

  /**
   * Return the doubt after the place, or the one before it. More are fetched at the end of those that are listed.
   * @param {1 | -1} direction
   * @param {"open" | "passed"} list
   * @returns {Promise<Doubt | undefined>}
   */
  async neighbour(direction, list) {
    const { place } = this;
    const { rows, total } = this.data[list];
    if (!place) return rows[0];
    if (direction < 0) return rows.findLast((doubt) => compare(doubt, place) < 0);
    const next = rows.find((doubt) => compare(doubt, place) > 0);
    if (next || rows.length === total) return next;
    this.most *= 2;
    await this.load();
    return this.neighbour(direction, list);
  }
}

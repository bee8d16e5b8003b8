// A clip's pictures, fetched a short piece at a time. Each comes with its frame's number, so none can be mistaken.

import { address, request } from "../server.js";

const PIECE = 48;
const BEHIND = 12; // A step back fetches so many frames, since it costs a seek.
const HELD_BYTES = 96e6;

/** Yield each picture in a response: a line of JSON, and then as many bytes as that says. @param {Response} response */
async function* picturesIn(response) {
  const reader = /** @type {ReadableStream<Uint8Array>} */ (response.body).getReader();
  let held = new Uint8Array();
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const joined = new Uint8Array(held.length + read.value.length);
    joined.set(held);
    joined.set(read.value, held.length);
    held = joined;
    for (let end = held.indexOf(10); end >= 0; end = held.indexOf(10)) {
      const { size, error, ...about } = JSON.parse(new TextDecoder().decode(held.subarray(0, end)));
      if (error) throw new Error(error);
      if (held.length < end + 1 + size) break;
      yield/** @type {Picture} */ ({ ...about, blob: new Blob([held.subarray(end + 1, end + 1 + size)]) });
      held = held.subarray(end + 1 + size);
    }
  }
}

export class Reel {
  /** Each frame's picture, and then those of the source's frames that were not stored. @type {Map<number, Picture[]>} */
  frames = new Map();
  /** @type {{next: number, stop: number, step: number, stopper: AbortController} | null} */
  #piece = null;
  /** @type {unknown} */
  #error = null;
  #arrived = () => {};
  #bytes = 0;

  /** @param {Clip} clip @param {Part} part @param {AbortSignal} signal */
  constructor(clip, part, signal) {
    this.clip = clip;
    this.part = part;
    this.signal = signal;
  }

  /**
   * Return a frame's pictures, and fetch those that are likely to be wanted next. Only one call may wait at a time.
   * @param {number} frame @param {number} step To the next one, which is negative going back.
   * @param {number} ahead How many steps to have in hand.
   */
  async get(frame, step, ahead) {
    this.#error = null;
    while (!this.frames.has(frame)) {
      this.signal.throwIfAborted();
      if (this.#error) throw this.#error;
      if (!this.#isComing(frame)) {
        if (step < 0) this.#fetch(Math.max(frame - BEHIND, 0), BEHIND + 1, 1);
        else this.#fetch(frame, Math.min(ahead + 1, PIECE), step);
      }
      await new Promise((resolve) => {
        this.#arrived = () => resolve(null);
      });
    }
    for (let n = 1; !this.#piece && step > 0 && n <= ahead && frame + n * step < this.clip.frames; n++) {
      if (!this.frames.has(frame + n * step)) this.#fetch(frame + n * step, Math.min(ahead, PIECE), step);
    }
    return /** @type {Picture[]} */ (this.frames.get(frame));
  }

  /** @param {number} frame */
  #isComing(frame) {
    const piece = this.#piece;
    const steps = piece ? (frame - piece.next) / piece.step : -1;
    return piece && frame < piece.stop && Number.isInteger(steps) && steps >= 0 && steps <= BEHIND;
  }

  /** @param {number} start @param {number} count @param {number} step */
  async #fetch(start, count, step) {
    this.#piece?.stopper.abort();
    const stop = Math.min(start + count * step, this.clip.frames);
    const piece = { next: start, stop, step, stopper: new AbortController() };
    const signal = AbortSignal.any([this.signal, piece.stopper.signal]);
    this.#piece = piece;
    try {
      const url = address("piece", { clip: this.clip.id, start, stop, step, part: this.part });
      for await (const picture of picturesIn(await request(url, { signal }))) {
        piece.next = picture.frame + step;
        this.#keep(picture);
        this.#arrived();
      }
      if (piece.next < stop) throw new Error("The frames stopped coming. Try again.");
    } catch (error) {
      if (this.#piece === piece) this.#error = error;
    }
    if (this.#piece === piece) this.#piece = null;
    this.#arrived();
  }

  /** @param {Picture} picture */
  #keep(picture) {
    const own = this.frames.get(picture.frame) ?? [];
    if (own.some((each) => each.time >= picture.time)) return;
    own.push(picture);
    this.frames.set(picture.frame, own);
    this.#bytes += Math.max(picture.blob.size, 1e4);
    for (const [frame, old] of this.frames) {
      if (this.#bytes <= HELD_BYTES || old === own) break;
      this.frames.delete(frame);
      for (const each of old) this.#bytes -= Math.max(each.blob.size, 1e4);
    }
  }
}

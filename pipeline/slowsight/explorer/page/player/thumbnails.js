// The timeline's pictures: stored frames at once, and sharper ones from the source while nothing else needs it.

import { isAbort } from "../notices.js";
import { sourcePicture, storedPicture } from "../pictures.js";
import { request } from "../server.js";

const KEPT = 400;
const SETTLE_MS = 400;

export class Thumbnails {
  /** @type {Map<number, {bitmap: ImageBitmap | null, sharp: boolean}>} */
  #known = new Map();
  /** @type {number[]} */
  #wanted = [];
  #changed = 0;

  /** @param {Clip} clip @param {() => boolean} isIdle @param {() => void} onload @param {AbortSignal} signal */
  constructor(clip, isIdle, onload, signal) {
    this.clip = clip;
    this.onload = onload;
    this.signal = signal;
    this.#load(isIdle).catch((error) => isAbort(error) || this.#known.clear()); // The player says what is wrong.
  }

  /** Return the pictures of these frames that have come, and fetch the rest. @param {number[]} frames */
  of(frames) {
    if (frames.join() !== this.#wanted.join()) [this.#wanted, this.#changed] = [frames, performance.now()];
    return frames.map((frame) => this.#known.get(frame)?.bitmap);
  }

  /** @param {() => boolean} isIdle */
  async #load(isIdle) {
    while (!this.signal.aborted) {
      const lacking = this.#wanted.filter((frame) => !this.#known.has(frame)).slice(0, 3);
      const blurred = this.#wanted.find((frame) => !this.#known.get(frame)?.sharp);
      if (lacking.length) {
        const stored = async (/** @type {number} */ frame) =>
          this.#keep(
            frame,
            await (await request(storedPicture(this.clip, frame), { signal: this.signal })).blob(),
            false,
          );
        await Promise.all(lacking.map(stored));
      } else if (blurred !== undefined && isIdle() && performance.now() > this.#changed + SETTLE_MS) {
        await this.#keep(
          blurred,
          await sourcePicture("picture", this.clip, { frame: blurred, side: 192 }, this.signal),
          true,
        );
      } else await new Promise((resolve) => setTimeout(resolve, 50));
    }
  }

  /** @param {number} frame @param {Blob} blob @param {boolean} sharp */
  async #keep(frame, blob, sharp) {
    this.#known.set(frame, { bitmap: await createImageBitmap(blob), sharp });
    for (const old of this.#known.keys()) if (this.#known.size > KEPT) this.#known.delete(old);
    this.onload();
  }
}

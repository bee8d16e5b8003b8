// Playing and stepping through a clip.

import { clamp } from "../format.js";
import { messageOf } from "../notices.js";
import { store } from "../store.js";
import { FrameCache } from "./framecache.js";

const MAX_DISPLAY_FPS = 40; // Faster play skips frames.
const MIN_REAL_TIME_FPS = 1; // A slower clip is too slow to watch, and is played as a time-lapse.
const TIME_LAPSE_FPS = 10;
const MAX_STEP_BACK_FRAMES = 3; // A seek this short is taken for stepping back, so earlier frames are fetched too.
const SEEK_PREFETCH_FRAMES = 6;
const PLAY_PREFETCH_FRAMES = 48;
const MAX_CATCH_UP_MS = 50; // After a longer wait for frames, play goes on at its usual pace and does not catch up.
const MS_PER_SECOND = 1000;

export class Player {
  /** The frame that is wanted. The screen may still show another frame. */
  frame = 0;
  /**
   * The picture on the screen.
   * @type {{picture: Picture, bitmap: ImageBitmap} | null}
   */
  shown = null;
  /** Why the wanted frame cannot be shown. */
  errorMessage = "";
  playing = false;
  speed = 1;
  /**
   * The range that play keeps within, if not the whole clip.
   * @type {Span | null}
   */
  span = null;
  /** Whether the range is played over and over. */
  loops = false;
  /** Called when play has stopped at the end of the clip or the range. */
  onend = () => {};
  /** @type {(() => void)[]} */
  #pictureWaiters = [];
  #isSteppingBack = false;
  #isRunning = false;

  /**
   * @param {Clip} clip
   * @param {Part} part
   * @param {() => void} onchange
   * @param {AbortSignal} signal
   */
  constructor(clip, part, onchange, signal) {
    this.clip = clip;
    this.cache = new FrameCache(clip, part, signal);
    this.onchange = onchange;
    this.signal = signal;
  }

  /** Frames a second at normal speed. */
  get rate() {
    if (!this.clip.rate) return store.assumedRate;
    return this.#isRealTime ? this.clip.rate : TIME_LAPSE_FPS;
  }

  get #isRealTime() {
    return this.clip.rate >= MIN_REAL_TIME_FPS;
  }

  /** @returns {Span} */
  get #playedSpan() {
    return this.span ?? [0, this.clip.frames];
  }

  /**
   * @param {Span | null} span
   * @param {boolean} loops
   */
  confine(span, loops) {
    this.span = span;
    this.loops = loops;
  }

  /** Wait until the wanted frame is shown, or cannot be. */
  async nextPicture() {
    if (!this.#isRunning || this.shown?.picture.frame === this.frame) return;
    await new Promise((resolve) => this.#pictureWaiters.push(() => resolve(null)));
  }

  #wakeWaiters() {
    for (const wake of this.#pictureWaiters.splice(0)) wake();
  }

  /** @param {number} frame A frame outside the range that is played ends the play of that range. */
  seek(frame) {
    const target = clamp(Math.round(frame), 0, this.clip.frames - 1);
    const [start, stop] = this.#playedSpan;
    if (target < start || target >= stop) this.confine(null, false);
    const framesBack = this.frame - target;
    this.#isSteppingBack = framesBack > 0 && framesBack <= MAX_STEP_BACK_FRAMES;
    this.frame = target;
    this.errorMessage = "";
    this.#run();
  }

  /**
   * Play or pause. Play starts over if the frame is the last one, or is outside the range.
   * @param {boolean} playing
   */
  setPlaying(playing) {
    this.playing = playing;
    const [start, stop] = this.#playedSpan;
    const mustRewind = playing && (this.frame < start || this.frame >= stop - 1);
    this.seek(mustRewind ? start : this.frame);
  }

  /** Show pictures until the player is at rest. One loop serves all seeks, so a burst costs only its first and last. */
  async #run() {
    this.onchange();
    if (this.#isRunning) return;
    this.#isRunning = true;
    try {
      let dueMs = 0;
      while (this.playing || !this.#showsWantedFrame()) {
        if (this.playing && this.shown?.picture.frame === this.frame) {
          dueMs = await this.#advance(this.shown.picture, dueMs);
        } else {
          const step = this.#isSteppingBack ? -1 : 1;
          const [picture] = await this.cache.get(this.frame, step, SEEK_PREFETCH_FRAMES);
          const bitmap = await createImageBitmap(picture.blob);
          this.#show(picture, bitmap);
        }
      }
    } catch (error) {
      this.playing = false;
      this.errorMessage = messageOf(error);
    }
    this.#isRunning = false;
    this.onchange();
    this.#wakeWaiters();
  }

  /** Return whether the screen shows the wanted frame itself, and not a source frame that follows it. */
  #showsWantedFrame() {
    const wanted = this.cache.frames.get(this.frame)?.[0];
    return this.shown !== null && this.shown.picture === wanted;
  }

  /**
   * Show the next picture when it is due, and return the time at which it was due.
   * @param {Picture} current
   * @param {number} currentDueMs When the current picture was due.
   */
  async #advance(current, currentDueMs) {
    const step = Math.ceil((this.speed * this.rate) / MAX_DISPLAY_FPS);
    let picture = this.#nextPictureWithinFrame(current, step);
    if (!picture) {
      const [start, stop] = this.#playedSpan;
      const isAtEnd = current.frame >= stop - 1;
      if (isAtEnd && !this.loops) {
        this.playing = false;
        this.onend();
        return currentDueMs;
      }
      const nextFrame = isAtEnd ? start : Math.min(current.frame + step, stop - 1);
      [picture] = await this.cache.get(nextFrame, step, PLAY_PREFETCH_FRAMES);
    }
    const bitmap = await createImageBitmap(picture.blob);
    const delayMs = (MS_PER_SECOND * this.#secondsBetween(current, picture, step)) / this.speed;
    const dueMs = Math.max(currentDueMs + delayMs, performance.now() - MAX_CATCH_UP_MS);
    await new Promise((resolve) => setTimeout(resolve, dueMs - performance.now()));
    const isStillWanted = this.playing && this.frame === current.frame;
    if (isStillWanted) {
      this.frame = picture.frame;
      this.#show(picture, bitmap);
    } else {
      bitmap.close();
    }
    return dueMs;
  }

  /**
   * Return the next source frame to show before the next stored frame, if there is one and play is slow enough.
   * @param {Picture} current
   * @param {number} step
   */
  #nextPictureWithinFrame(current, step) {
    if (step !== 1 || !this.#isRealTime) return undefined;
    const earliestTime = current.time + this.speed / (2 * MAX_DISPLAY_FPS);
    return this.cache.frames.get(current.frame)?.find((picture) => picture.time > earliestTime);
  }

  /**
   * Return the seconds between two pictures at normal speed. A gap in the recording is cut short.
   * @param {Picture} current
   * @param {Picture} next
   * @param {number} step
   */
  #secondsBetween(current, next, step) {
    if (this.#isRealTime && next.time > current.time) {
      return Math.min(next.time - current.time, step / MIN_REAL_TIME_FPS);
    }
    return step / this.rate;
  }

  /**
   * @param {Picture} picture
   * @param {ImageBitmap} bitmap
   */
  #show(picture, bitmap) {
    this.signal.throwIfAborted();
    this.shown?.bitmap.close();
    this.shown = { picture, bitmap };
    this.onchange();
    if (picture.frame === this.frame) this.#wakeWaiters();
  }
}

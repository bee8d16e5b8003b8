// One frame of an audit: the still that counts, beside a loop around it that halts on that frame.

import { h } from "../dom.js";
import { Panel } from "../player/panel.js";
import { store } from "../store.js";

const CONTEXT_SECONDS = 1;
const MIN_CONTEXT_FRAMES = 3;
const HALT_MS = 600;
const SUBJECT_ZOOM = 1.7; // Closer than the player goes, since the question is about this animal alone.

/**
 * @param {import("../player/panel.js").PanelOptions} options
 * @param {AbortSignal} signal
 */
function blindPanel(options, signal) {
  const panel = new Panel({ blind: true, transport: false, keys: false, ...options }, signal);
  panel.viewport.canvas.removeAttribute("id"); // Several are on the page at once.
  return panel;
}

export class FramePictures {
  /** Whether the still has been shown, or a note on why its video cannot be read. */
  isReady = false;
  #controller = new AbortController();
  #timer = 0;
  #isPlaying = false;
  /** @type {Promise<void> | null} */
  #loopLoaded = null;
  #followedFrame = -1;
  #loopCaption = h("figcaption");

  /**
   * Start to fetch the still. The pictures can be put on the page out of sight, and shown later.
   * @param {Clip} clip
   * @param {number} frame
   * @param {AbortSignal} viewSignal
   */
  constructor(clip, frame, viewSignal) {
    const signal = AbortSignal.any([viewSignal, this.#controller.signal]);
    const reach = Math.max(Math.round(CONTEXT_SECONDS * (clip.rate || store.assumedRate)), MIN_CONTEXT_FRAMES);
    this.clip = clip;
    this.frame = frame;
    this.start = Math.max(frame - reach, 0);
    this.stop = Math.min(frame + reach + 1, clip.frames);
    this.still = blindPanel({}, signal);
    this.loop = blindPanel({ onchange: () => this.#followLoop(), onend: () => this.#playOn() }, signal);
    this.loopFigure = h("figure", { className: "around" }, this.loop.element, this.#loopCaption);
    const stillFigure = h("figure", { className: "counts" }, this.still.element, h("figcaption", {}, "This frame"));
    this.element = h("div", { className: "frame-pictures" }, stillFigure, this.loopFigure);
    signal.addEventListener("abort", () => this.pause());
    this.stillLoaded = this.#openStill();
  }

  /** Play the loop from its start. It is fetched only now, so that it never keeps a still waiting. */
  async play() {
    this.#isPlaying = true;
    this.#loopLoaded ??= this.#openLoop();
    await this.#loopLoaded;
    if (this.#isPlaying) this.#playRange([this.start, this.frame + 1]);
  }

  pause() {
    this.#isPlaying = false;
    clearTimeout(this.#timer);
    this.loop.pause();
  }

  async togglePlay() {
    if (this.#isPlaying) this.pause();
    else await this.play();
  }

  discard() {
    this.#controller.abort();
    this.element.remove();
  }

  async #openStill() {
    await this.still.open(this.clip, { frame: this.frame });
    this.still.zoomToSubject();
    if (this.clip.hasTrack) this.still.viewport.zoomBy(SUBJECT_ZOOM);
    this.isReady = true;
  }

  async #openLoop() {
    await this.stillLoaded;
    await this.loop.open(this.clip, { frame: this.start });
    // A subject may be missing where the loop starts, but never on the frame that counts.
    if (this.clip.hasTrack) this.loop.viewport.setView(this.still.viewport.view);
    else this.loop.zoomToSubject();
  }

  /** @param {Span} range */
  #playRange(range) {
    this.loop.range = range;
    this.loop.seek(range[0]);
    this.loop.play("range");
  }

  /** Go on after a halt: from the frame that counts to the loop's end, or from there back to its start. */
  #playOn() {
    const hasMore = this.loop.frame === this.frame && this.frame + 1 < this.stop;
    /** @type {Span} */
    const range = hasMore ? [this.frame, this.stop] : [this.start, this.frame + 1];
    clearTimeout(this.#timer);
    if (this.#isPlaying) this.#timer = setTimeout(() => this.#playRange(range), HALT_MS);
  }

  /** Keep the subject in the middle of the loop, and say where the loop is. */
  #followLoop() {
    const picture = this.loop.onScreen?.picture;
    if (!picture || picture.frame === this.#followedFrame) return;
    this.#followedFrame = picture.frame;
    const side = Math.sign(picture.frame - this.frame);
    this.#loopCaption.textContent = `Loop: ${["just before", "this frame", "just after"][side + 1]}`;
    this.loopFigure.classList.toggle("counts", side === 0);
    const [x, y] = picture.poses[0] ?? [];
    if (x != null && y != null) this.loop.viewport.zoomToPoint({ x, y });
  }
}

// The frames of a preview, with what was found in them, and a slider to step through them.

import { field, h, row } from "../dom.js";
import { clamp, count } from "../format.js";
import { showError } from "../notices.js";
import { Viewport } from "../player/viewport.js";
import { apiUrl } from "../server.js";
import { drawAnimals, drawArenas, drawZone } from "./marks.js";

/** @import { Subjects } from "./draft.js" */
/** @import { Pose } from "./marks.js" */
/** @import { Tool } from "./tools.js" */
/** @import { Overlay } from "../player/viewport.js" */
/** @typedef {{number: number, poses: (Pose | null)[]}} Frame */
/**
 * @typedef {object} Preview
 * @property {string} id
 * @property {Subjects} reading How the file would be read.
 * @property {[height: number, width: number]} size
 * @property {number} pixelAspect
 * @property {Frame[]} frames
 * @property {string[]} subjects Their names.
 * @property {number | null} found The share of the frames in which a subject was found.
 * @property {string[]} notes
 * @property {string | null} failure
 */

/**
 * Return whether a frame shows which animal is which. Otherwise only the run, which sees every frame, can tell.
 * @param {Subjects} reading
 * @param {Frame} frame
 */
function showsWhoIsWho({ tracks, follow, point_at: points, point_frame: pointed = 0 }, frame) {
  return Boolean(tracks) || follow === 1 || (Boolean(points) && frame.number === pointed);
}

export class PreviewPicture {
  /** @type {Preview | null} */
  preview = null;
  /** @type {Tool | null} */
  #tool = null;
  /** @type {Frame | null} The frame whose picture is on the screen. */
  #drawn = null;
  #slider = h("input", { type: "range", min: "0", max: "0", oninput: () => this.#showFrame() });
  #caption = h("span", { className: "muted" });

  /** @param {AbortSignal} signal */
  constructor(signal) {
    this.viewport = new Viewport(signal);
    this.viewport.overlays = [this.#draw];
    this.steps = row(field("Step through", this.#slider), this.#caption);
  }

  /** @returns {Frame | undefined} */
  get frame() {
    return this.preview?.frames[this.#slider.valueAsNumber];
  }

  /**
   * @param {Preview | null} preview
   * @param {number} [frameNumber] The frame to show, if the preview has it.
   */
  show(preview, frameNumber) {
    const frames = preview?.frames ?? [];
    this.preview = preview;
    this.#drawn = null;
    if (!preview) this.viewport.image = null;
    this.steps.hidden = frames.length === 0;
    this.viewport.canvas.hidden = frames.length === 0;
    this.#slider.max = String(frames.length - 1);
    const wanted = frames.findIndex((frame) => frame.number === frameNumber);
    this.#slider.valueAsNumber = Math.max(wanted, 0);
    this.#showFrame();
  }

  /** @param {number} step */
  step(step) {
    const index = clamp(this.#slider.valueAsNumber + step, 0, Number(this.#slider.max));
    if (index === this.#slider.valueAsNumber) return;
    this.#slider.valueAsNumber = index;
    this.#showFrame();
  }

  /** @param {Tool | null} tool */
  set tool(tool) {
    this.#tool = tool;
    this.viewport.pointer = tool?.pointer ?? null;
    this.viewport.redraw();
  }

  async #showFrame() {
    const { preview, frame, viewport } = this;
    if (!preview || !frame) return;
    this.#tool?.onframe?.(frame.number);
    this.#caption.textContent = this.#describe(preview, frame);
    this.#slider.ariaValueText = this.#caption.textContent;
    const url = apiUrl("setup-picture", { preview: preview.id, frame: String(frame.number) });
    await viewport.showStill(url, preview).catch(showError);
    if (frame !== this.frame) return;
    this.#drawn = frame;
    viewport.redraw();
  }

  /**
   * @param {Preview} preview
   * @param {Frame} frame
   */
  #describe({ reading, subjects }, frame) {
    const title = `Frame ${frame.number.toLocaleString("en")}`;
    if (!subjects.length) return title;
    const found = `${title}. Found: ${frame.poses.filter(Boolean).length} of ${count(subjects.length, "animal")}.`;
    return showsWhoIsWho(reading, frame) ? found : `${found} The run works out who is who.`;
  }

  /** @type {Overlay} */
  #draw = (context, transform) => {
    if (this.#tool) return this.#tool.overlay(context, transform);
    if (!this.preview || !this.#drawn) return;
    const { reading, subjects } = this.preview;
    drawArenas(context, transform, Object.entries(reading.regions ?? {}));
    drawZone(context, transform, reading.search_zone ?? []);
    const names = subjects.map((name) => (name === "0" && subjects.length === 1 ? "animal" : name));
    drawAnimals(context, transform, this.#drawn.poses, showsWhoIsWho(reading, this.#drawn) ? names : null);
  };
}

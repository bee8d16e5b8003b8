// A correction that is being made. It says in words what it will do, and nothing is stored until it is saved.

import { button, field, fill, form, h, row, select } from "../dom.js";
import { clips } from "../store.js";
import { DONE, describeFrames, nameOf } from "./wording.js";

/** @import { Panel, PanelOverlay } from "../player/panel.js" */
/** @import { Point } from "../player/viewport.js" */
/** @import { Animal, Correction } from "./review.js" */
/** @typedef {Correction["action"]} Action */
/**
 * @typedef {object} Request
 * @property {string} clip
 * @property {string} stamp
 * @property {Action} action
 * @property {number} start
 * @property {number} stop
 * @property {string} [other]
 * @property {number[]} [at]
 * @property {number[]} [to]
 */
/**
 * @typedef {object} DraftOptions
 * @property {Action} action
 * @property {Animal} animal
 * @property {Animal[]} others
 * @property {string | null} nearest The clip of the animal that a swap is most likely with.
 * @property {(request: Request, done: string) => Promise<unknown>} onsave
 * @property {() => unknown} oncancel
 */

export const ACTIONS = {
  swap: { title: "Swap", key: "S", help: "Exchange the names of two animals" },
  place: { title: "Place", key: "M", help: "Move the animal to where you click" },
  turn: { title: "Turn", key: "T", help: "Exchange its head and tail" },
  hide: { title: "Hide", key: "H", help: "Mark it as not in sight" },
};
const EXTENTS = {
  onward: "from this frame on",
  before: "all before this frame",
  range: "the selected range",
  frame: "this frame only",
};
const MARK_COLOUR = "#7dff9b";
const MARK_RADIUS_PX = 6;
const HALF_PIXEL = 0.5; // A track counts from the middle of the first pixel, and the picture from its corner.

/**
 * Return the frames that a correction is most likely for. A swap leaves the names right where the user gave them.
 * @param {Panel} panel
 * @param {DraftOptions} options
 */
function usualExtent({ frame, range }, { action, animal }) {
  if (action !== "swap") return range ? "range" : "frame";
  return frame > 0 && frame <= (animal.pointedFrame ?? -1) ? "before" : "onward";
}

export class Draft {
  /** @type {{at?: Point, to?: Point}} */
  #points = {};
  #sentence = h("p", { id: "draft", role: "status" });
  #hint = h("p", { className: "muted" });
  #saveButton = h("button", { className: "primary" }, "Save", h("kbd", { ariaHidden: "true" }, "Enter"));
  /** The frames for which the points of a place were given. */
  #pointedSpan = "";

  /**
   * @param {Panel} panel
   * @param {DraftOptions} options
   */
  constructor(panel, options) {
    const { action, others, nearest, oncancel } = options;
    this.panel = panel;
    this.options = options;
    this.extentSelect = select("Frames", EXTENTS, usualExtent(panel, options), () => this.#changeExtent());
    const names = Object.fromEntries(others.map((other) => [other.clip, nameOf(other)]));
    this.otherSelect = select("With", names, nearest, () => this.update());
    this.element = form(
      () => this.#save(),
      this.#sentence,
      this.#hint,
      field("Frames", this.extentSelect),
      action === "swap" && others.length > 1 && field("With", this.otherSelect),
      row(this.#saveButton, button("Cancel", oncancel, { key: "Esc" })),
    );
    this.element.className = "draft";
    panel.pause();
    // Enter is to save, and not to press whatever had the focus.
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
    if (action === "place") panel.viewport.pointer = { click: (point) => this.#point(point) };
    this.#changeExtent();
  }

  close() {
    this.panel.viewport.pointer = null;
  }

  /** Go on to the next choice of frames. */
  cycleExtent() {
    this.extentSelect.selectedIndex = (this.extentSelect.selectedIndex + 1) % this.extentSelect.length;
    this.#changeExtent();
  }

  /** Say what saving would now do. */
  update() {
    const span = this.#span();
    if (String(span) !== this.#pointedSpan) this.#points = {};
    const { title, key } = ACTIONS[this.options.action];
    const sentence = span ? `${title} ${this.#describe(span)}.` : "There are no such frames.";
    const hint = [this.#pointingHint(span), `${key} chooses other frames.`].filter(Boolean).join(" ");
    if (sentence !== this.#sentence.textContent) fill(this.#sentence, sentence);
    if (hint !== this.#hint.textContent) fill(this.#hint, hint);
    this.#saveButton.disabled = !this.#isComplete(span);
  }

  /** @type {PanelOverlay} */
  draw = (context, { toCanvas }) => {
    const points = [this.#points.at, this.#points.to].flatMap((point) => (point ? toCanvas(point.x, point.y) : []));
    context.strokeStyle = MARK_COLOUR;
    context.fillStyle = MARK_COLOUR;
    context.beginPath();
    for (const { x, y } of points) context.lineTo(x, y);
    context.stroke();
    for (const { x, y } of points) {
      context.beginPath();
      context.arc(x, y, MARK_RADIUS_PX, 0, 2 * Math.PI);
      context.fill();
    }
  };

  get #clip() {
    return clips.get(this.options.animal.clip);
  }

  /** @returns {Span | null} */
  #span() {
    const { frame, range } = this.panel;
    /** @type {Record<string, Span | null>} */
    const spans = {
      onward: [frame, this.#clip?.frames ?? frame + 1],
      before: frame > 0 ? [0, frame] : null,
      range,
      frame: [frame, frame + 1],
    };
    return spans[this.extentSelect.value];
  }

  /** @param {Span | null} span */
  #isComplete(span) {
    return span !== null && (this.options.action !== "place" || this.#points.at !== undefined);
  }

  #changeExtent() {
    const { range } = this.panel;
    if (this.options.action === "place" && this.extentSelect.value === "range" && range) this.panel.seek(range[0]);
    this.update();
    this.panel.update();
  }

  /** @param {Span} span */
  #describe(span) {
    const { action, animal, others } = this.options;
    const name = nameOf(animal);
    const frames = describeFrames(span, this.#clip);
    if (action === "swap") {
      return `${name} and ${nameOf(others.find((other) => other.clip === this.otherSelect.value))} ${frames}`;
    }
    if (action === "turn") return `${name} head to tail ${frames}`;
    const [at, to] = [this.#points.at, this.#points.to].map((point) => point && inTrack(point).map(Math.round));
    if (!at) return `${name} ${frames}`;
    if (!to) return `${name} at (${at.join(", ")}) ${frames}`;
    return `${name} on a straight line from (${at.join(", ")}) to (${to.join(", ")}) ${frames}`;
  }

  /** @param {Span | null} span */
  #pointingHint(span) {
    if (!span) return "Select a range with I and O, or on the timeline.";
    if (this.options.action !== "place") return "";
    const [start, stop] = span;
    if (stop - start === 1) return "Click the middle of its body.";
    if (this.extentSelect.value !== "range") return "Click the middle of its body. It stays there in all these frames.";
    if (!this.#points.at) return `Click the middle of its body in frame ${start}.`;
    return this.#points.to ? "" : `If it moves, click where it is in frame ${stop - 1}.`;
  }

  /**
   * Take a click. In a range, the first is where the animal begins, and the next where it ends.
   * @param {Point} point
   */
  #point(point) {
    const span = this.#span();
    if (!span) return;
    const [start, stop] = span;
    const mayMove = this.extentSelect.value === "range" && stop - start > 1;
    const isEnd = mayMove && this.#points.at !== undefined && 2 * this.panel.frame > start + stop - 1;
    this.#pointedSpan = String(span);
    this.#points[isEnd ? "to" : "at"] = point;
    if (mayMove && !this.#points.to) this.panel.seek(stop - 1);
    else this.panel.viewport.canvas.blur();
    this.panel.update();
  }

  async #save() {
    const { action, animal, onsave } = this.options;
    const span = this.#span();
    if (!span || !this.#isComplete(span)) return;
    const [start, stop] = span;
    const { at, to } = this.#points;
    const other = action === "swap" ? this.otherSelect.value : undefined;
    const points = { at: at && inTrack(at), to: to && inTrack(to) };
    const done = `${DONE[action]} ${this.#describe(span)} of ${animal.arena}`;
    this.panel.pause();
    await onsave({ clip: animal.clip, stamp: animal.stamp, action, start, stop, other, ...points }, done);
  }
}

/** @param {Point} point */
function inTrack({ x, y }) {
  return [x - HALF_PIXEL, y - HALF_PIXEL];
}

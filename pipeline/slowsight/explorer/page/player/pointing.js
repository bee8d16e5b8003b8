// The mouse and the keyboard on a viewport. Both give the same events, in the source's pixels.

import { clamp } from "../format.js";

/** @import { Overlay, Point, Viewport } from "./viewport.js" */
/**
 * Every point lies within the picture. There are no events while the picture is not the whole source.
 * @typedef {object} PointerHandlers
 * @property {(point: Point) => boolean | void} [down] Returns true to take the drag, which otherwise pans.
 * @property {(point: Point) => unknown} [move] Called with and without a press.
 * @property {(point: Point) => unknown} [up] Ends a drag that `down` took.
 * @property {(point: Point) => unknown} [click] A press and a release at one place, after any `up`.
 */

const DOUBLE_CLICK_ZOOM = 3;
const KEY_ZOOM_FACTOR = 2;
const DRAG_THRESHOLD_PX = 4; // A shorter drag is a click.
const EDGE_TOLERANCE_PX = 12; // A press this near to the picture counts as a press on its edge.
const KEY_STEP_PX = 2;
const SHIFT_STEP_PX = 20;
const CROSS_ARM_PX = 12;
const PRIMARY_BUTTON = 0;
/** @type {Record<string, [right: number, down: number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEY_HELP = "The picture. The arrows move a cross, further with Shift. Enter presses there, and + and − zoom.";

export class Pointing {
  /** @type {PointerHandlers | null} */
  #handlers = null;
  /** @type {Point | null} */
  #cross = null;
  /** @type {{start: Point, last: Point, isTaken: boolean, hasMoved: boolean} | null} Points of the canvas. */
  #press = null;

  /** @param {Viewport} viewport */
  constructor(viewport) {
    this.viewport = viewport;
    const { canvas } = viewport;
    canvas.onpointerdown = (event) => {
      if (event.button !== PRIMARY_BUTTON) return;
      canvas.setPointerCapture(event.pointerId);
      this.#down({ x: event.offsetX, y: event.offsetY });
    };
    canvas.onpointermove = (event) => this.#move({ x: event.offsetX, y: event.offsetY });
    canvas.onlostpointercapture = () => this.#up();
    canvas.onmousedown = (event) => {
      // The mouse does not give the canvas the focus, so that the arrow keys still step through frames.
      event.preventDefault();
      if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
    };
    canvas.ondblclick = (event) => {
      if (this.#handlers?.click) return;
      if (viewport.view.zoom > 1) viewport.resetZoom();
      else viewport.zoomBy(DOUBLE_CLICK_ZOOM, { x: event.offsetX, y: event.offsetY });
    };
    canvas.onkeydown = (event) => this.#handleKey(event);
    canvas.onfocus = () => this.startCross();
    canvas.onblur = () => {
      if (this.#press?.isTaken && this.#press.hasMoved) this.#up();
      viewport.redraw();
    };
  }

  /** @param {PointerHandlers | null} handlers */
  setHandlers(handlers) {
    const { canvas } = this.viewport;
    this.#handlers = handlers;
    this.#press = null;
    canvas.classList.toggle("pointable", handlers !== null);
    canvas.role = handlers ? "application" : "img";
    canvas.ariaLabel = handlers ? KEY_HELP : "The frame";
    if (handlers) canvas.tabIndex = 0;
    else canvas.removeAttribute("tabindex");
  }

  /** @param {Point} [point] */
  startCross(point) {
    const { canvas } = this.viewport;
    this.#cross = point ?? this.#cross ?? this.#toSource({ x: canvas.clientWidth / 2, y: canvas.clientHeight / 2 });
    canvas.focus();
    this.viewport.redraw();
  }

  /** @type {Overlay} */
  drawCross = (context, { toCanvas }) => {
    if (!this.#cross || document.activeElement !== this.viewport.canvas) return;
    const { x, y } = toCanvas(this.#cross.x, this.#cross.y);
    context.beginPath();
    for (const [right, down] of Object.values(ARROWS)) {
      context.moveTo(x + 3 * right, y + 3 * down);
      context.lineTo(x + CROSS_ARM_PX * right, y + CROSS_ARM_PX * down);
    }
    context.strokeStyle = "#000";
    context.lineWidth = 4;
    context.stroke();
    context.strokeStyle = "#fff";
    context.lineWidth = 2;
    context.stroke();
  };

  /**
   * Return the point of the source that is nearest to a point of the canvas, or null if it is too far away.
   * @param {Point} onCanvas
   */
  #toSource(onCanvas, tolerancePx = Infinity) {
    const transform = this.viewport.transform();
    const size = this.viewport.image?.size;
    if (!transform || !size) return null;
    const [height, width] = size;
    const origin = transform.toCanvas(0, 0);
    const x = clamp((onCanvas.x - origin.x) / transform.scaleX, 0, width);
    const y = clamp((onCanvas.y - origin.y) / transform.scaleY, 0, height);
    const nearest = transform.toCanvas(x, y);
    return Math.hypot(nearest.x - onCanvas.x, nearest.y - onCanvas.y) <= tolerancePx ? { x, y } : null;
  }

  /** @param {Point} onCanvas */
  #down(onCanvas) {
    const point = this.#toSource(onCanvas, EDGE_TOLERANCE_PX);
    const isTaken = point !== null && this.#handlers?.down?.(point) === true;
    this.#press = { start: onCanvas, last: onCanvas, isTaken, hasMoved: false };
    this.viewport.redraw();
  }

  /** @param {Point} onCanvas */
  #move(onCanvas, thresholdPx = DRAG_THRESHOLD_PX) {
    const press = this.#press;
    if (press) {
      press.hasMoved ||= Math.hypot(onCanvas.x - press.start.x, onCanvas.y - press.start.y) > thresholdPx;
      if (!press.hasMoved) return;
      if (!press.isTaken) this.viewport.panBy(onCanvas.x - press.last.x, onCanvas.y - press.last.y);
      press.last = onCanvas;
    }
    const point = this.#toSource(onCanvas);
    if (!point || !this.#handlers?.move) return;
    this.#handlers.move(point);
    this.viewport.redraw();
  }

  #up() {
    const press = this.#press;
    this.#press = null;
    if (!press) return;
    const point = this.#toSource(press.last, press.isTaken ? Infinity : EDGE_TOLERANCE_PX);
    if (point && press.isTaken) this.#handlers?.up?.(point);
    if (point && !press.hasMoved) this.#handlers?.click?.(point);
    this.viewport.redraw();
  }

  /** @param {KeyboardEvent} event */
  #handleKey(event) {
    const { viewport } = this;
    if (!this.#cross) this.startCross();
    const cross = this.#cross && viewport.transform()?.toCanvas(this.#cross.x, this.#cross.y);
    if (!cross || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Escape") {
      this.#press = null;
      viewport.canvas.blur();
      return;
    }
    if (event.key in ARROWS) this.#stepCross(cross, ARROWS[event.key], event.shiftKey ? SHIFT_STEP_PX : KEY_STEP_PX);
    else if (event.key === "Enter") this.#pressAt(cross);
    else if (event.key === "+" || event.key === "=") viewport.zoomBy(KEY_ZOOM_FACTOR, cross);
    else if (event.key === "-") viewport.zoomBy(1 / KEY_ZOOM_FACTOR, cross);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  /**
   * Click, or take hold of what a handler lets be dragged, or let go of it.
   * @param {Point} onCanvas
   */
  #pressAt(onCanvas) {
    const wasHolding = this.#press !== null;
    if (!wasHolding) this.#down(onCanvas);
    if (wasHolding || !this.#press?.isTaken) this.#up();
  }

  /**
   * @param {Point} from
   * @param {[right: number, down: number]} direction
   * @param {number} stepPx
   */
  #stepCross(from, [right, down], stepPx) {
    const { viewport } = this;
    const to = { x: from.x + right * stepPx, y: from.y + down * stepPx };
    this.#cross = this.#toSource(to);
    this.#move(to, 0);
    const isInSight =
      to.x >= 0 && to.y >= 0 && to.x <= viewport.canvas.clientWidth && to.y <= viewport.canvas.clientHeight;
    if (!isInSight && this.#cross) viewport.zoomToPoint(this.#cross);
    viewport.redraw();
  }
}

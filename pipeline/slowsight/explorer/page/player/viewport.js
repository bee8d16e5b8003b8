// A picture with zoom and pan. Overlays draw on it, and handlers get points on it, in the source's upright pixels.
//
// The wheel zooms, and a drag that no handler takes pans. While the canvas has the focus, the arrow keys move a cross,
// and Enter presses where the cross is.

import { makeRedraw } from "../canvas.js";
import { h } from "../dom.js";
import { clamp } from "../format.js";
import { request } from "../server.js";
import { Pointing } from "./pointing.js";

/** @typedef {{x: number, y: number}} Point */
/** @typedef {[top: number, left: number, height: number, width: number]} Box */
/** @typedef {{zoom: number, x: number, y: number}} Zoom The centre is given as fractions of the picture. */
/**
 * @typedef {object} Transform
 * @property {(x: number, y: number) => Point} toCanvas
 * @property {number} scaleX The canvas's pixels for one of the source's.
 * @property {number} scaleY
 */
/** @typedef {(context: CanvasRenderingContext2D, transform: Transform) => void} Overlay */
/**
 * @typedef {object} Image
 * @property {ImageBitmap} bitmap
 * @property {[height: number, width: number] | null} size The source's size, or null if this is not the whole source.
 * @property {number} pixelAspect
 * @property {boolean} isSmooth Whether to smooth the pixels.
 */

const MAX_ZOOM = 32;
const WHEEL_ZOOM_PX = 400; // Scrolling this far zooms by a factor of e.
const MAX_SMOOTHED_SCALE = 6; // At a greater magnification, pixels are drawn as squares.
const BOX_SHARE = 0.4;
const MAX_BOX_ZOOM = 8;

/**
 * Move the centre of the view along one axis, if need be, so that the view stays within the picture.
 * @param {number} centre As a fraction of the picture.
 * @param {number} canvasPx
 * @param {number} picturePx
 */
function clampCentre(centre, canvasPx, picturePx) {
  const margin = Math.min(canvasPx / picturePx, 1) / 2;
  return clamp(centre, margin, 1 - margin);
}

export class Viewport {
  canvas = h("canvas", { className: "screen", role: "img", ariaLabel: "The frame" });
  /** The element to put on the page. In a flex column it takes the room that is left. */
  element = h("div", { className: "stage" }, this.canvas);
  /** @type {Overlay[]} */
  overlays = [];
  /** @type {Zoom} */
  view = { zoom: 1, x: 0.5, y: 0.5 };
  /** Called after the zoom or the centre has changed. */
  onzoom = () => {};
  /** Called when the picture has been drawn. */
  ondraw = () => {};
  /** @type {Image | null} */
  image = null;
  #latestStill = 0;
  #pointing;

  /** @param {AbortSignal} signal */
  constructor(signal) {
    this.signal = signal;
    this.redraw = makeRedraw(this.canvas, (context) => this.#draw(context), signal);
    this.#pointing = new Pointing(this);
    this.canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY / WHEEL_ZOOM_PX), { x: event.offsetX, y: event.offsetY });
    };
  }

  /** @param {import("./pointing.js").PointerHandlers | null} handlers */
  set pointer(handlers) {
    this.#pointing.setHandlers(handlers);
  }

  /**
   * Take the focus, and put the keyboard's cross at a point, or where it last was.
   * @param {Point} [point]
   */
  pointByKeyboard(point) {
    this.#pointing.startCross(point);
  }

  /** @param {Image} image */
  show(image) {
    this.image = image;
    this.redraw();
  }

  /**
   * Show a still. Give `size` if the still is a smaller copy of the source.
   * @param {string | Blob} still
   * @param {{size?: [height: number, width: number], pixelAspect?: number}} options
   */
  async showStill(still, { size, pixelAspect = 1 } = {}) {
    this.#latestStill += 1;
    const thisStill = this.#latestStill;
    const response = typeof still === "string" ? await request(still, { signal: this.signal }) : new Response(still);
    const bitmap = await createImageBitmap(await response.blob());
    if (thisStill !== this.#latestStill) return;
    this.show({ bitmap, size: size ?? [bitmap.height, bitmap.width], pixelAspect, isSmooth: true });
  }

  /** @param {Zoom} view */
  setView({ zoom, x, y }) {
    this.view = { zoom: clamp(zoom, 1, MAX_ZOOM), x: clamp(x, 0, 1), y: clamp(y, 0, 1) };
    this.redraw();
    this.onzoom();
  }

  /** Show the whole picture. */
  resetZoom() {
    this.setView({ zoom: 1, x: 0.5, y: 0.5 });
  }

  /**
   * Bring a point of the source to the middle. A zoom of 1 shows the whole picture.
   * @param {Point} point
   * @param {number} zoom
   */
  zoomToPoint({ x, y }, zoom = this.view.zoom) {
    if (!this.image?.size) return;
    const [height, width] = this.image.size;
    this.setView({ zoom, x: x / width, y: y / height });
  }

  /**
   * Zoom so that a box of the source is in the middle, with room around it.
   * @param {Box} box
   * @param {number} share How much of the canvas the box takes up.
   */
  zoomToBox([top, left, height, width], share = BOX_SHARE) {
    const transform = this.transform();
    if (!transform) return;
    const across = this.canvas.clientWidth / (width * transform.scaleX);
    const down = this.canvas.clientHeight / (height * transform.scaleY);
    const zoom = share * this.view.zoom * Math.min(across, down);
    this.zoomToPoint({ x: left + width / 2, y: top + height / 2 }, Math.min(zoom, MAX_BOX_ZOOM) || 1);
  }

  /**
   * @param {number} factor
   * @param {Point} [anchor] The point of the canvas that stays in place. It is the middle, if none is given.
   */
  zoomBy(factor, anchor = { x: this.canvas.clientWidth / 2, y: this.canvas.clientHeight / 2 }) {
    const { left, top, width, height, centre } = this.#layout();
    const zoom = clamp(this.view.zoom * factor, 1, MAX_ZOOM);
    const fraction = 1 - this.view.zoom / zoom;
    const x = centre.x + ((anchor.x - left) / width - centre.x) * fraction;
    const y = centre.y + ((anchor.y - top) / height - centre.y) * fraction;
    this.setView({ zoom, x, y });
  }

  /**
   * Move the picture by some of the canvas's pixels.
   * @param {number} rightPx
   * @param {number} downPx
   */
  panBy(rightPx, downPx) {
    const { width, height, centre } = this.#layout();
    this.setView({ zoom: this.view.zoom, x: centre.x - rightPx / width, y: centre.y - downPx / height });
  }

  /**
   * Return how the source lies on the canvas, or null while the picture is not the whole source.
   * @returns {Transform | null}
   */
  transform() {
    if (!this.image?.size) return null;
    const { left, top, width, height } = this.#layout();
    const [sourceHeight, sourceWidth] = this.image.size;
    const scaleX = width / sourceWidth;
    const scaleY = height / sourceHeight;
    return { scaleX, scaleY, toCanvas: (x, y) => ({ x: left + x * scaleX, y: top + y * scaleY }) };
  }

  /** Return where the picture lies on the canvas. */
  #layout() {
    const canvasWidth = this.canvas.clientWidth || 1;
    const canvasHeight = this.canvas.clientHeight || 1;
    const { bitmap, pixelAspect } = this.image ?? { bitmap: { width: 1, height: 1 }, pixelAspect: 1 };
    const displayWidth = bitmap.width * pixelAspect;
    const scale = this.view.zoom * Math.min(canvasWidth / displayWidth, canvasHeight / bitmap.height);
    const width = displayWidth * scale;
    const height = bitmap.height * scale;
    const x = clampCentre(this.view.x, canvasWidth, width);
    const y = clampCentre(this.view.y, canvasHeight, height);
    const left = canvasWidth / 2 - x * width;
    const top = canvasHeight / 2 - y * height;
    return { left, top, width, height, scale, centre: { x, y } };
  }

  /** @param {CanvasRenderingContext2D} context */
  #draw(context) {
    if (!this.image) return;
    const { left, top, width, height, scale } = this.#layout();
    context.imageSmoothingEnabled = this.image.isSmooth && scale < MAX_SMOOTHED_SCALE;
    context.imageSmoothingQuality = "medium";
    context.drawImage(this.image.bitmap, left, top, width, height);
    this.ondraw();
    const transform = this.transform();
    if (!transform) return;
    for (const overlay of [...this.overlays, this.#pointing.drawCross]) {
      context.save();
      context.lineWidth = 1.5;
      context.lineJoin = "round";
      context.shadowColor = "#000";
      context.shadowBlur = 2;
      overlay(context, transform);
      context.restore();
    }
  }
}

// The map's points on a viewport, which gives them zoom and pan. One point has a ring, which the mouse and keys move.

import { GREY, themeOf } from "../colours.js";
import { Viewport } from "../player/viewport.js";
import { entryOf } from "./legend.js";

/** @import { MapPoint, Mark } from "./colouring.js" */
/** @import { Point, Transform } from "../player/viewport.js" */

// The points lie on a blank sheet, which stands for the viewport's picture.
const SHEET = { width: 300, height: 200, margin: 6 };
const POINT_RADIUS_PX = 3.2;
const RING_RADIUS_PX = 7;
const GREY_OPACITY = 0.45;
const COLOUR_OPACITY = 0.85;
const FADED_OPACITY = 0.08;
const CLICK_REACH_PX = 16;
const MIN_ARROW_MOVE_PX = 6;
const SIDEWAYS_COST = 2; // For an arrow key, a pixel to the side counts as this many pixels ahead.

/**
 * @param {MapPoint} point
 * @returns {Point}
 */
function onSheet({ x, y }) {
  const { width, height, margin } = SHEET;
  return { x: margin + x * (width - 2 * margin), y: margin + y * (height - 2 * margin) };
}

/**
 * Return the point with the lowest cost.
 * @param {MapPoint[]} points
 * @param {(point: MapPoint) => number} cost
 */
function minBy(points, cost) {
  return points.reduce((best, point) => (cost(point) < cost(best) ? point : best));
}

export class Plot {
  /** Called when the ring has moved. */
  onring = () => {};
  /** Called when the ringed point is clicked. */
  onopen = () => {};
  /** @type {string | null} */
  #picked = null;

  /**
   * @param {Map<MapPoint, Mark>} marks
   * @param {MapPoint} ringed
   * @param {AbortSignal} signal
   */
  constructor(marks, ringed, signal) {
    this.marks = marks;
    this.ringed = ringed;
    this.viewport = new Viewport(signal);
    this.viewport.overlays.push((context, transform) => this.#draw(context, transform));
    this.viewport.pointer = { move: (place) => this.#ringNearest(place), click: (place) => this.#click(place) };
    const { canvas } = this.viewport;
    canvas.id = "map";
    canvas.role = "img";
    canvas.ariaLabel = "The map. Arrows move between frames, and Enter opens one.";
    // The keys move the ring from point to point, so the viewport's own cross is not wanted.
    canvas.removeAttribute("tabindex");
    const sheet = new OffscreenCanvas(SHEET.width, SHEET.height);
    sheet.getContext("2d");
    const bitmap = sheet.transferToImageBitmap();
    this.viewport.show({ bitmap, size: [SHEET.height, SHEET.width], pixelAspect: 1, isSmooth: false });
  }

  /**
   * Let the points of one entry of the legend stand out, or with null all points. The ring keeps to those.
   * @param {string | null} entry
   */
  pick(entry) {
    const isOnMap = [...this.marks.values()].some((mark) => entryOf(mark) === entry);
    this.#picked = isOnMap ? entry : null;
    this.#ringNearest(onSheet(this.ringed));
    this.viewport.redraw();
  }

  /**
   * Zoom, and keep the ringed point where it is.
   * @param {number} factor
   */
  zoomBy(factor) {
    this.viewport.zoomBy(factor, this.#isRingInSight() ? this.#onCanvas(this.ringed) : undefined);
  }

  /**
   * Move the ring to the nearest point that lies mostly in a direction.
   * @param {[right: number, down: number]} direction
   */
  step([right, down]) {
    const from = this.#onCanvas(this.ringed);

    /** @param {MapPoint} point */
    const costOf = (point) => {
      const { x, y } = this.#onCanvas(point);
      const ahead = (x - from.x) * right + (y - from.y) * down;
      const sideways = Math.abs((x - from.x) * down + (y - from.y) * right);
      return ahead > MIN_ARROW_MOVE_PX ? ahead + SIDEWAYS_COST * sideways : Infinity;
    };

    const next = minBy(this.#pickedPoints(), costOf);
    if (costOf(next) < Infinity) this.#ring(next);
    if (!this.#isRingInSight()) this.viewport.zoomToPoint(onSheet(this.ringed));
  }

  /** @param {Mark} mark */
  #isPicked(mark) {
    return this.#picked === null || entryOf(mark) === this.#picked;
  }

  #pickedPoints() {
    return [...this.marks].filter(([, mark]) => this.#isPicked(mark)).map(([point]) => point);
  }

  /** @param {MapPoint} point */
  #onCanvas(point) {
    const { x, y } = onSheet(point);
    return this.viewport.transform()?.toCanvas(x, y) ?? { x, y };
  }

  #isRingInSight() {
    const { x, y } = this.#onCanvas(this.ringed);
    const { clientWidth, clientHeight } = this.viewport.canvas;
    return x >= 0 && y >= 0 && x <= clientWidth && y <= clientHeight;
  }

  /** @param {MapPoint} point */
  #ring(point) {
    if (point === this.ringed) return;
    this.ringed = point;
    this.onring();
    this.viewport.redraw();
  }

  /**
   * Ring the point that is nearest to a place on the sheet, and return their distance.
   * @param {Point} place
   */
  #ringNearest(place) {
    /** @param {MapPoint} point */
    function distanceTo(point) {
      const { x, y } = onSheet(point);
      return Math.hypot(x - place.x, y - place.y);
    }

    this.#ring(minBy(this.#pickedPoints(), distanceTo));
    return distanceTo(this.ringed);
  }

  /** @param {Point} place */
  #click(place) {
    const distancePx = this.#ringNearest(place) * (this.viewport.transform()?.scaleX ?? 1);
    if (distancePx <= CLICK_REACH_PX) this.onopen();
  }

  /** @param {Mark} mark */
  #opacityOf(mark) {
    if (!this.#isPicked(mark)) return FADED_OPACITY;
    return mark.colour === GREY && this.#picked === null ? GREY_OPACITY : COLOUR_OPACITY;
  }

  /**
   * Draw the faint points, the others over them, and the ring.
   * @param {CanvasRenderingContext2D} context
   * @param {Transform} transform
   */
  #draw(context, { toCanvas }) {
    /**
     * @param {MapPoint} point
     * @param {number} radius
     */
    function traceCircle(point, radius) {
      const place = onSheet(point);
      const { x, y } = toCanvas(place.x, place.y);
      context.beginPath();
      context.arc(x, y, radius, 0, 2 * Math.PI);
    }

    context.shadowColor = "transparent";
    const faintFirst = [...this.marks].sort(
      ([, first], [, second]) => this.#opacityOf(first) - this.#opacityOf(second),
    );
    for (const [point, mark] of faintFirst) {
      context.globalAlpha = this.#opacityOf(mark);
      context.fillStyle = mark.colour;
      context.strokeStyle = mark.colour;
      traceCircle(point, POINT_RADIUS_PX);
      if (mark.isUnknown) context.stroke();
      else context.fill();
    }
    context.globalAlpha = 1;
    context.lineWidth = 2;
    context.strokeStyle = themeOf(this.viewport.canvas)("text");
    traceCircle(this.ringed, RING_RADIUS_PX);
    context.stroke();
  }
}

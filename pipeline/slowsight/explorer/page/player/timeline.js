// A clip's zoomable timeline: a ruler, thumbnails, and a lane of bands for each kind of range.
//
// Dragging over the ruler or the thumbnails moves through the clip. Dragging over a lane selects a range, and a click
// selects the band under the pointer. The wheel zooms, and the scrollbar at the bottom pans.

import { makeRedraw } from "../canvas.js";
import { h } from "../dom.js";
import { clamp } from "../format.js";
import { Thumbnails } from "./thumbnails.js";
import {
  GUTTER_WIDTH_PX,
  LANE_HEIGHT_PX,
  LANES_TOP_PX,
  laneTop,
  SCROLLBAR_HEIGHT_PX,
  TimelinePainter,
} from "./timelinepainter.js";

/** @import { Player } from "./player.js" */
/**
 * @typedef {object} Lane
 * @property {string} title
 * @property {Band[]} bands
 * @property {string} hint What the lane says while it has no bands.
 * @property {(value: string | number) => string} colour Returns the colour for a band's value.
 * @property {(value: string | number) => string} text Returns the text for a band's value.
 */

const MIN_VISIBLE_FRAMES = 8;
const CONTEXT_RANGE_LENGTHS = 8; // A selection is shown with this many times its length in sight.
const MIN_CONTEXT_SECONDS = 20;
const REVEAL_MARGIN = 0.2; // The fraction of the visible frames that lies before a frame that was panned to.
const WHEEL_ZOOM_PX = 300; // Scrolling this far zooms by a factor of e.
const HIT_TOLERANCE_PX = 3; // A pointer this near to a band points at the band.
const DRAG_THRESHOLD_PX = 3; // A shorter drag is a click.
const PRIMARY_BUTTON = 0;

/**
 * Return how far a turn of the wheel scrolls sideways, which is 0 if the turn is mostly vertical.
 * @param {WheelEvent} event
 */
function sidewaysScroll({ deltaX, deltaY, shiftKey }) {
  if (shiftKey) return deltaX + deltaY;
  return Math.abs(deltaX) > Math.abs(deltaY) ? deltaX : 0;
}

export class Timeline {
  canvas = h("canvas", { id: "timeline", role: "slider", ariaLabel: "Timeline", ariaValueMin: "0", tabIndex: 0 });
  /** @type {Span | null} */
  selection = null;
  /** @type {Lane[]} */
  #lanes = [];

  /**
   * @param {Player} player
   * @param {Details} details
   * @param {() => void} onchange
   * @param {AbortSignal} signal
   */
  constructor(player, details, onchange, signal) {
    this.player = player;
    this.details = details;
    this.onchange = onchange;
    /** The frames that are in sight. After a zoom, the ends need not be whole numbers. */
    this.visible = { start: 0, stop: player.clip.frames };
    const painter = new TimelinePainter(this);
    this.redraw = makeRedraw(this.canvas, (context, width, height) => painter.draw(context, width, height), signal);
    const isPlayerIdle = () => !player.playing && player.shown?.picture.frame === player.frame;
    this.thumbnails = new Thumbnails(player.clip, isPlayerIdle, this.redraw, signal);
    this.canvas.ariaValueMax = String(player.clip.frames - 1);
    this.canvas.onpointerdown = (event) => this.#startDrag(event);
    this.canvas.onmousemove = (event) => this.#hover(event);
    this.canvas.onwheel = (event) => this.#scroll(event);
  }

  get lanes() {
    return this.#lanes;
  }

  set lanes(lanes) {
    this.#lanes = lanes;
    const descriptions = lanes.map(({ title, bands, hint }) => `${title}: ${bands.length ? bands.length : hint}`);
    this.canvas.ariaDescription = descriptions.join(". ");
    this.canvas.style.height = `${laneTop(lanes.length) + SCROLLBAR_HEIGHT_PX}px`;
    this.redraw();
  }

  get visibleFrames() {
    return this.visible.stop - this.visible.start;
  }

  /** The width of the part of the canvas that shows frames. */
  get plotWidth() {
    return this.canvas.clientWidth - GUTTER_WIDTH_PX;
  }

  get pixelsPerFrame() {
    return this.plotWidth / this.visibleFrames;
  }

  /**
   * Bring a range of frames into sight, as nearly as the clip's length allows.
   * @param {number} start
   * @param {number} frameCount
   */
  show(start, frameCount) {
    const clipFrames = this.player.clip.frames;
    const allowedCount = Math.min(Math.max(frameCount, MIN_VISIBLE_FRAMES), clipFrames);
    const allowedStart = clamp(start, 0, clipFrames - allowedCount);
    this.visible = { start: allowedStart, stop: allowedStart + allowedCount };
    this.onchange();
  }

  /** Bring any selection into sight, with its surroundings. */
  showAroundSelection() {
    if (!this.selection) return;
    const [start, stop] = this.selection;
    const frameCount = Math.max(CONTEXT_RANGE_LENGTHS * (stop - start), MIN_CONTEXT_SECONDS * this.player.rate);
    this.show((start + stop - frameCount) / 2, frameCount);
  }

  /**
   * @param {number} factor A factor above 1 shows more frames.
   * @param {number} anchorFrame The frame that stays in place.
   */
  zoom(factor, anchorFrame) {
    const allowedFactor = Math.max(factor, MIN_VISIBLE_FRAMES / this.visibleFrames);
    const start = anchorFrame - (anchorFrame - this.visible.start) * allowedFactor;
    this.show(start, this.visibleFrames * allowedFactor);
  }

  /**
   * Pan, if need be, so that a frame is in sight.
   * @param {number} frame
   */
  reveal(frame) {
    if (this.isVisible(frame, frame + 1)) return;
    this.show(frame - this.visibleFrames * REVEAL_MARGIN, this.visibleFrames);
  }

  /**
   * Return whether any part of a range of frames is in sight.
   * @param {number} start
   * @param {number} stop
   */
  isVisible(start, stop) {
    return stop > this.visible.start && start < this.visible.stop;
  }

  /** @param {number} frame */
  xOf(frame, pixelsPerFrame = this.pixelsPerFrame) {
    return GUTTER_WIDTH_PX + (frame - this.visible.start) * pixelsPerFrame;
  }

  /**
   * Return the position in frames, with a fraction, at an x of the canvas. The position is always inside the clip.
   * @param {number} x
   */
  #frameAt(x) {
    const frame = this.visible.start + (x - GUTTER_WIDTH_PX) / this.pixelsPerFrame;
    const justBeforeEnd = this.player.clip.frames - 0.001;
    return clamp(frame, 0, justBeforeEnd);
  }

  /**
   * Return the lane and the band under the pointer.
   * @param {MouseEvent} event
   * @returns {{lane?: Lane, band?: Band}}
   */
  #hitTest({ offsetX, offsetY }) {
    const lane = this.#lanes[Math.floor((offsetY - LANES_TOP_PX) / LANE_HEIGHT_PX)];
    if (!lane) return {};
    const frame = this.#frameAt(offsetX);
    /** @param {number} tolerance In frames. */
    const findBand = (tolerance) =>
      lane.bands.findLast(([start, stop]) => start - tolerance <= frame && frame < stop + tolerance);
    const band = findBand(0) ?? findBand(HIT_TOLERANCE_PX / this.pixelsPerFrame);
    return { lane, band };
  }

  /** @param {MouseEvent} event */
  #hover(event) {
    const { lane, band } = this.#hitTest(event);
    this.canvas.style.cursor = lane ? "crosshair" : "ew-resize";
    if (lane && band) {
      const [start, stop, value] = band;
      this.canvas.title = `${lane.text(value)}, frames ${start} to ${stop - 1}`;
    } else {
      this.canvas.title = "";
    }
  }

  /** @param {WheelEvent} event */
  #scroll(event) {
    event.preventDefault();
    const sidewaysPx = sidewaysScroll(event);
    if (sidewaysPx) this.show(this.visible.start + sidewaysPx / this.pixelsPerFrame, this.visibleFrames);
    else this.zoom(Math.exp(event.deltaY / WHEEL_ZOOM_PX), this.#frameAt(event.offsetX));
  }

  /** @param {PointerEvent} press */
  #startDrag(press) {
    if (press.button !== PRIMARY_BUTTON || press.offsetX < GUTTER_WIDTH_PX) return;
    const { lane, band } = this.#hitTest(press);
    const pressedFrame = Math.floor(this.#frameAt(press.offsetX));

    /** @param {PointerEvent} event */
    const pan = ({ offsetX }) => {
      const middleFrame = ((offsetX - GUTTER_WIDTH_PX) / this.plotWidth) * this.player.clip.frames;
      this.show(middleFrame - this.visibleFrames / 2, this.visibleFrames);
    };

    /** @param {PointerEvent} event */
    const selectAndSeek = ({ offsetX }) => {
      const frame = Math.floor(this.#frameAt(offsetX));
      const isDrag = Math.abs(offsetX - press.offsetX) > DRAG_THRESHOLD_PX;
      if (isDrag && (lane || press.shiftKey)) {
        this.selection = [Math.min(pressedFrame, frame), Math.max(pressedFrame, frame) + 1];
      } else if (band) {
        const [start, stop] = band;
        this.selection = [start, stop];
      } else if (lane) {
        this.selection = null;
      }
      this.player.seek(frame);
    };

    const isOnScrollbar = press.offsetY >= this.canvas.clientHeight - SCROLLBAR_HEIGHT_PX;
    const followPointer = isOnScrollbar ? pan : selectAndSeek;
    this.canvas.setPointerCapture(press.pointerId);
    this.canvas.onpointermove = followPointer;
    this.canvas.onlostpointercapture = () => {
      this.canvas.onpointermove = null;
    };
    followPointer(press);
  }
}

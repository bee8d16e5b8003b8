// A clip's zoomable timeline: a ruler, thumbnails, and a lane of bands for each kind of range.
//
// Dragging over the ruler or the thumbnails moves through the clip. Dragging over a lane selects a range, and a click
// selects the band under the pointer. The wheel zooms, and the scrollbar at the bottom pans.

import { makeRedraw } from "../canvas.js";
import { themeOf } from "../colours.js";
import { h } from "../dom.js";
import { clamp } from "../format.js";
import { rulerTicks } from "./ruler.js";
import { Thumbnails } from "./thumbnails.js";

/** @import { Player } from "./player.js" */
/**
 * @typedef {object} Lane
 * @property {string} title
 * @property {Band[]} bands
 * @property {string} hint What the lane says while it has no bands.
 * @property {(value: string | number) => string} colour Returns the colour for a band's value.
 * @property {(value: string | number) => string} text Returns the text for a band's value.
 */

const GUTTER_WIDTH_PX = 76; // The lanes' titles are written here, to the left of the frames.
const RULER_HEIGHT_PX = 18;
const THUMBNAIL_HEIGHT_PX = 34;
const LANES_TOP_PX = RULER_HEIGHT_PX + THUMBNAIL_HEIGHT_PX;
const LANE_HEIGHT_PX = 20;
const LANE_GAP_PX = 2;
const BAND_HEIGHT_PX = LANE_HEIGHT_PX - LANE_GAP_PX;
const SCROLLBAR_HEIGHT_PX = 12;
const MIN_TICK_SPACING_PX = 80;
const MIN_THUMBNAIL_ASPECT = 0.7;
const MAX_THUMBNAIL_ASPECT = 2;
const MIN_BAND_WIDTH_PX = 1.5;
const MIN_GAPPED_BAND_PX = 4; // A wider band ends a pixel early, which sets it off from the next band.
const MIN_CAPTIONED_BAND_PX = 20;
const BAND_TEXT_COLOUR = "#10151c";
const MIN_PLAYHEAD_PX = 2;
const MAX_OPAQUE_PLAYHEAD_PX = 6;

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

/** @param {number} index */
function laneTop(index) {
  return LANES_TOP_PX + index * LANE_HEIGHT_PX + LANE_GAP_PX;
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
    this.redraw = makeRedraw(this.canvas, (context, width, height) => this.#draw(context, width, height), signal);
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

  get #visibleFrames() {
    return this.visible.stop - this.visible.start;
  }

  /** The width of the part of the canvas that shows frames. */
  get #plotWidth() {
    return this.canvas.clientWidth - GUTTER_WIDTH_PX;
  }

  get #pixelsPerFrame() {
    return this.#plotWidth / this.#visibleFrames;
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
    const allowedFactor = Math.max(factor, MIN_VISIBLE_FRAMES / this.#visibleFrames);
    const start = anchorFrame - (anchorFrame - this.visible.start) * allowedFactor;
    this.show(start, this.#visibleFrames * allowedFactor);
  }

  /**
   * Pan, if need be, so that a frame is in sight.
   * @param {number} frame
   */
  reveal(frame) {
    if (this.#isVisible(frame, frame + 1)) return;
    this.show(frame - this.#visibleFrames * REVEAL_MARGIN, this.#visibleFrames);
  }

  /**
   * Return whether any part of a range of frames is in sight.
   * @param {number} start
   * @param {number} stop
   */
  #isVisible(start, stop) {
    return stop > this.visible.start && start < this.visible.stop;
  }

  /** @param {number} frame */
  #xOf(frame, pixelsPerFrame = this.#pixelsPerFrame) {
    return GUTTER_WIDTH_PX + (frame - this.visible.start) * pixelsPerFrame;
  }

  /**
   * Return the position in frames, with a fraction, at an x of the canvas. The position is always inside the clip.
   * @param {number} x
   */
  #frameAt(x) {
    const frame = this.visible.start + (x - GUTTER_WIDTH_PX) / this.#pixelsPerFrame;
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
    const band = findBand(0) ?? findBand(HIT_TOLERANCE_PX / this.#pixelsPerFrame);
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
    if (sidewaysPx) this.show(this.visible.start + sidewaysPx / this.#pixelsPerFrame, this.#visibleFrames);
    else this.zoom(Math.exp(event.deltaY / WHEEL_ZOOM_PX), this.#frameAt(event.offsetX));
  }

  /** @param {PointerEvent} press */
  #startDrag(press) {
    if (press.button !== PRIMARY_BUTTON || press.offsetX < GUTTER_WIDTH_PX) return;
    const { lane, band } = this.#hitTest(press);
    const pressedFrame = Math.floor(this.#frameAt(press.offsetX));

    /** @param {PointerEvent} event */
    const pan = ({ offsetX }) => {
      const middleFrame = ((offsetX - GUTTER_WIDTH_PX) / this.#plotWidth) * this.player.clip.frames;
      this.show(middleFrame - this.#visibleFrames / 2, this.#visibleFrames);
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

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} width
   * @param {number} height
   */
  #draw(context, width, height) {
    const theme = themeOf(this.canvas);
    const lanesBottom = height - SCROLLBAR_HEIGHT_PX;
    context.fillStyle = theme("muted");
    for (const [index, lane] of this.#lanes.entries()) {
      context.fillText(lane.title, 0, laneTop(index) + BAND_HEIGHT_PX / 2);
    }
    context.beginPath();
    context.rect(GUTTER_WIDTH_PX, 0, width - GUTTER_WIDTH_PX, height);
    context.clip();
    this.#drawRuler(context);
    this.#drawThumbnails(context);
    for (const [index, lane] of this.#lanes.entries()) this.#drawLane(context, theme, lane, laneTop(index));
    this.#drawScrollbar(context, theme, lanesBottom);
    this.#drawSelection(context, theme, lanesBottom);
    this.#drawPlayhead(context, theme, lanesBottom);
  }

  /** @param {CanvasRenderingContext2D} context */
  #drawRuler(context) {
    const { start, stop } = this.visible;
    const maxTicks = this.#plotWidth / MIN_TICK_SPACING_PX;
    const paddingPx = 4;
    for (const tick of rulerTicks(this.player.clip, this.details, [start, stop], maxTicks)) {
      const x = this.#xOf(tick.frame);
      context.fillRect(x, paddingPx, 1, RULER_HEIGHT_PX - paddingPx);
      context.fillText(tick.text, x + paddingPx, RULER_HEIGHT_PX / 2);
    }
  }

  /** Return the width of the clip's pictures divided by their height. A subject's pictures are square. */
  #pictureAspect() {
    const { subjects, regions, size } = this.details;
    if (subjects.length) return 1;
    const region = regions.find((candidate) => candidate.clip === this.player.clip.id);
    const [height, width] = region ? region.box.slice(2) : size;
    return width / height;
  }

  /** @param {CanvasRenderingContext2D} context */
  #drawThumbnails(context) {
    const idealWidth = THUMBNAIL_HEIGHT_PX * clamp(this.#pictureAspect(), MIN_THUMBNAIL_ASPECT, MAX_THUMBNAIL_ASPECT);
    // Steps are powers of two, so that after a zoom most of the pictures have been fetched already.
    const exponent = Math.round(Math.log2(idealWidth / this.#pixelsPerFrame));
    const stepFrames = 2 ** Math.max(exponent, 0);
    const firstFrame = stepFrames * Math.floor(this.visible.start / stepFrames);
    const frames = [];
    for (let frame = firstFrame; frame < this.visible.stop; frame += stepFrames) frames.push(frame);

    // Each picture is cropped about its centre to fill its slot.
    const slotWidth = stepFrames * this.#pixelsPerFrame - 1;
    const widthFraction = Math.min(slotWidth / idealWidth, 1);
    const heightFraction = Math.min(idealWidth / slotWidth, 1);
    for (const [index, bitmap] of this.thumbnails.get(frames).entries()) {
      if (!bitmap) continue;
      const width = bitmap.width * widthFraction;
      const height = bitmap.height * heightFraction;
      const left = (bitmap.width - width) / 2;
      const top = (bitmap.height - height) / 2;
      const slotLeft = this.#xOf(frames[index]);
      context.drawImage(bitmap, left, top, width, height, slotLeft, RULER_HEIGHT_PX, slotWidth, THUMBNAIL_HEIGHT_PX);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Theme} theme
   * @param {Lane} lane
   * @param {number} top
   */
  #drawLane(context, theme, lane, top) {
    context.fillStyle = theme("sunken");
    context.fillRect(GUTTER_WIDTH_PX, top, this.#plotWidth, BAND_HEIGHT_PX);
    context.fillStyle = theme("muted");
    if (!lane.bands.length) context.fillText(lane.hint, GUTTER_WIDTH_PX + 6, top + BAND_HEIGHT_PX / 2);
    this.#drawBands(context, lane, top);
  }

  /**
   * Draw a lane's bands. A band that ends in a pixel that is already drawn is skipped, since there may be thousands.
   * @param {CanvasRenderingContext2D} context
   * @param {Lane} lane
   * @param {number} top
   */
  #drawBands(context, lane, top) {
    // The canvas's size is read from the layout once, and not for each band.
    const canvasWidth = this.canvas.clientWidth;
    const pixelsPerFrame = this.#pixelsPerFrame;
    let drawnUpToX = 0;
    for (const [start, stop, value] of lane.bands) {
      if (!this.#isVisible(start, stop)) continue;
      const left = Math.max(this.#xOf(start, pixelsPerFrame), GUTTER_WIDTH_PX);
      const right = Math.min(this.#xOf(stop, pixelsPerFrame), canvasWidth);
      if (right <= drawnUpToX) continue;
      drawnUpToX = Math.max(right, left + 1);
      const width = right - left;
      const gap = width > MIN_GAPPED_BAND_PX ? 1 : 0;
      context.fillStyle = lane.colour(value);
      context.fillRect(left, top, Math.max(width - gap, MIN_BAND_WIDTH_PX), BAND_HEIGHT_PX);
      if (width <= MIN_CAPTIONED_BAND_PX) continue;
      const text = lane.text(value);
      const textFits = context.measureText(text).width < width - 6;
      context.fillStyle = BAND_TEXT_COLOUR;
      if (textFits) context.fillText(text, left + 4, top + BAND_HEIGHT_PX / 2);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Theme} theme
   * @param {number} top
   */
  #drawScrollbar(context, theme, top) {
    const clipFrames = this.player.clip.frames;
    if (this.#visibleFrames >= clipFrames) return;
    const pixelsPerClipFrame = this.#plotWidth / clipFrames;
    const paddingPx = 3; // The thumb stays visible however far the timeline is zoomed in.
    const left = GUTTER_WIDTH_PX + this.visible.start * pixelsPerClipFrame - paddingPx;
    const width = this.#visibleFrames * pixelsPerClipFrame + 2 * paddingPx;
    context.fillStyle = theme("line");
    context.fillRect(left, top + 4, width, SCROLLBAR_HEIGHT_PX - 5);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Theme} theme
   * @param {number} bottom
   */
  #drawSelection(context, theme, bottom) {
    if (!this.selection) return;
    context.lineWidth = 2;
    const beyondCanvas = this.canvas.clientWidth + context.lineWidth;
    const [left, right] = this.selection.map((frame) => clamp(this.#xOf(frame), 0, beyondCanvas));
    const height = bottom - RULER_HEIGHT_PX;
    context.strokeStyle = theme("accent");
    context.strokeRect(left, RULER_HEIGHT_PX, right - left, height);
    context.fillStyle = theme("accent");
    context.globalAlpha = 0.18;
    context.fillRect(left, RULER_HEIGHT_PX, right - left, height);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Theme} theme
   * @param {number} bottom
   */
  #drawPlayhead(context, theme, bottom) {
    const width = Math.max(this.#pixelsPerFrame, MIN_PLAYHEAD_PX);
    context.globalAlpha = width > MAX_OPAQUE_PLAYHEAD_PX ? 0.35 : 1;
    context.fillStyle = theme("text");
    context.fillRect(this.#xOf(this.player.frame), 0, width, bottom);
  }
}

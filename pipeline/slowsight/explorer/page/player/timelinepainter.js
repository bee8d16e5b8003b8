// Painting a timeline, and the sizes of its parts.

import { themeOf } from "../colours.js";
import { clamp } from "../format.js";
import { rulerTicks } from "./ruler.js";

/** @import { Lane, Timeline } from "./timeline.js" */

export const GUTTER_WIDTH_PX = 76; // The lanes' titles are written here, to the left of the frames.
const RULER_HEIGHT_PX = 18;
const THUMBNAIL_HEIGHT_PX = 34;
export const LANES_TOP_PX = RULER_HEIGHT_PX + THUMBNAIL_HEIGHT_PX;
export const LANE_HEIGHT_PX = 20;
const LANE_GAP_PX = 2;
const BAND_HEIGHT_PX = LANE_HEIGHT_PX - LANE_GAP_PX;
export const SCROLLBAR_HEIGHT_PX = 12;
const MIN_TICK_SPACING_PX = 80;
const MIN_THUMBNAIL_ASPECT = 0.7;
const MAX_THUMBNAIL_ASPECT = 2;
const MIN_BAND_WIDTH_PX = 1.5;
const MIN_GAPPED_BAND_PX = 4; // A wider band ends a pixel early, which sets it off from the next band.
const MIN_CAPTIONED_BAND_PX = 20;
const BAND_TEXT_COLOUR = "#10151c";
const MIN_PLAYHEAD_PX = 2;
const MAX_OPAQUE_PLAYHEAD_PX = 6;

/** @param {number} index */
export function laneTop(index) {
  return LANES_TOP_PX + index * LANE_HEIGHT_PX + LANE_GAP_PX;
}

export class TimelinePainter {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} width
   * @param {number} height
   */
  draw(context, width, height) {
    const theme = themeOf(this.timeline.canvas);
    const lanesBottom = height - SCROLLBAR_HEIGHT_PX;
    context.fillStyle = theme("muted");
    for (const [index, lane] of this.timeline.lanes.entries()) {
      context.fillText(lane.title, 0, laneTop(index) + BAND_HEIGHT_PX / 2);
    }
    context.beginPath();
    context.rect(GUTTER_WIDTH_PX, 0, width - GUTTER_WIDTH_PX, height);
    context.clip();
    this.#drawRuler(context);
    this.#drawThumbnails(context);
    for (const [index, lane] of this.timeline.lanes.entries()) this.#drawLane(context, theme, lane, laneTop(index));
    this.#drawScrollbar(context, theme, lanesBottom);
    this.#drawSelection(context, theme, lanesBottom);
    this.#drawPlayhead(context, theme, lanesBottom);
  }

  /** @param {CanvasRenderingContext2D} context */
  #drawRuler(context) {
    const { start, stop } = this.timeline.visible;
    const maxTicks = this.timeline.plotWidth / MIN_TICK_SPACING_PX;
    const paddingPx = 4;
    for (const tick of rulerTicks(this.timeline.player.clip, this.timeline.details, [start, stop], maxTicks)) {
      const x = this.timeline.xOf(tick.frame);
      context.fillRect(x, paddingPx, 1, RULER_HEIGHT_PX - paddingPx);
      context.fillText(tick.text, x + paddingPx, RULER_HEIGHT_PX / 2);
    }
  }

  /** Return the width of the clip's pictures divided by their height. A subject's pictures are square. */
  #pictureAspect() {
    const { subjects, regions, size } = this.timeline.details;
    if (subjects.length) return 1;
    const region = regions.find((candidate) => candidate.clip === this.timeline.player.clip.id);
    const [height, width] = region ? region.box.slice(2) : size;
    return width / height;
  }

  /** @param {CanvasRenderingContext2D} context */
  #drawThumbnails(context) {
    const idealWidth = THUMBNAIL_HEIGHT_PX * clamp(this.#pictureAspect(), MIN_THUMBNAIL_ASPECT, MAX_THUMBNAIL_ASPECT);
    // Steps are powers of two, so that after a zoom most of the pictures have been fetched already.
    const exponent = Math.round(Math.log2(idealWidth / this.timeline.pixelsPerFrame));
    const stepFrames = 2 ** Math.max(exponent, 0);
    const firstFrame = stepFrames * Math.floor(this.timeline.visible.start / stepFrames);
    const frames = [];
    for (let frame = firstFrame; frame < this.timeline.visible.stop; frame += stepFrames) frames.push(frame);

    // Each picture is cropped about its centre to fill its slot.
    const slotWidth = stepFrames * this.timeline.pixelsPerFrame - 1;
    const widthFraction = Math.min(slotWidth / idealWidth, 1);
    const heightFraction = Math.min(idealWidth / slotWidth, 1);
    for (const [index, bitmap] of this.timeline.thumbnails.get(frames).entries()) {
      if (!bitmap) continue;
      const width = bitmap.width * widthFraction;
      const height = bitmap.height * heightFraction;
      const left = (bitmap.width - width) / 2;
      const top = (bitmap.height - height) / 2;
      const slotLeft = this.timeline.xOf(frames[index]);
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
    context.fillRect(GUTTER_WIDTH_PX, top, this.timeline.plotWidth, BAND_HEIGHT_PX);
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
    const canvasWidth = this.timeline.canvas.clientWidth;
    const pixelsPerFrame = this.timeline.pixelsPerFrame;
    let drawnUpToX = 0;
    for (const [start, stop, value] of lane.bands) {
      if (!this.timeline.isVisible(start, stop)) continue;
      const left = Math.max(this.timeline.xOf(start, pixelsPerFrame), GUTTER_WIDTH_PX);
      const right = Math.min(this.timeline.xOf(stop, pixelsPerFrame), canvasWidth);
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
    const clipFrames = this.timeline.player.clip.frames;
    if (this.timeline.visibleFrames >= clipFrames) return;
    const pixelsPerClipFrame = this.timeline.plotWidth / clipFrames;
    const paddingPx = 3; // The thumb stays visible however far the timeline is zoomed in.
    const left = GUTTER_WIDTH_PX + this.timeline.visible.start * pixelsPerClipFrame - paddingPx;
    const width = this.timeline.visibleFrames * pixelsPerClipFrame + 2 * paddingPx;
    context.fillStyle = theme("line");
    context.fillRect(left, top + 4, width, SCROLLBAR_HEIGHT_PX - 5);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Theme} theme
   * @param {number} bottom
   */
  #drawSelection(context, theme, bottom) {
    if (!this.timeline.selection) return;
    context.lineWidth = 2;
    const beyondCanvas = this.timeline.canvas.clientWidth + context.lineWidth;
    const [left, right] = this.timeline.selection.map((frame) => clamp(this.timeline.xOf(frame), 0, beyondCanvas));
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
    const width = Math.max(this.timeline.pixelsPerFrame, MIN_PLAYHEAD_PX);
    context.globalAlpha = width > MAX_OPAQUE_PLAYHEAD_PX ? 0.35 : 1;
    context.fillStyle = theme("text");
    context.fillRect(this.timeline.xOf(this.timeline.player.frame), 0, width, bottom);
  }
}

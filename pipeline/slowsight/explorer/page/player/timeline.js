// A clip's zoomable timeline: a ruler, thumbnails, and a lane of bands for each kind of bout.
//
// Dragging over the ruler or the thumbnails moves through the clip. Dragging over a lane selects a range, and a click
// selects the band under it. The wheel zooms, and the bar at the bottom pans.

import { painter } from "../canvas.js";
import { themeOf } from "../colours.js";
import { h } from "../dom.js";
import { clamp } from "../format.js";
import { ticks } from "./ruler.js";
import { Thumbnails } from "./thumbnails.js";

/** @import { Player } from "./player.js" */
/**
 * @typedef {object} Lane
 * @property {string} title
 * @property {Band[]} bands
 * @property {string} hint What it says while it has no bands.
 * @property {(value: string | number) => string} colour
 * @property {(value: string | number) => string} text
 */

const [GUTTER, RULER, STRIP, LANE, BAR] = [76, 18, 44, 20, 12];
const FEWEST_FRAMES = 8;

export class Timeline {
  canvas = h("canvas", { id: "timeline", role: "slider", ariaLabel: "Timeline", ariaValueMin: "0", tabIndex: 0 });
  /** @type {Lane[]} */
  #lanes = [];
  /** @type {Span | null} */
  selection = null;

  /** @param {Player} player @param {Details} details @param {() => void} onchange @param {AbortSignal} signal */
  constructor(player, details, onchange, signal) {
    this.player = player;
    this.details = details;
    this.onchange = onchange;
    /** The frames that are in sight. @type {Span} */
    this.span = [0, player.clip.frames];
    this.redraw = painter(this.canvas, (context, width, height) => this.#draw(context, width, height), signal);
    const isIdle = () => !player.playing && player.shown?.picture.frame === player.frame;
    this.thumbnails = new Thumbnails(player.clip, isIdle, this.redraw, signal);
    this.canvas.ariaValueMax = String(player.clip.frames - 1);
    this.canvas.onpointerdown = (event) => this.#drag(event);
    this.canvas.onmousemove = (event) => {
      const { lane, band } = this.#under(event);
      this.canvas.title = lane && band ? `${lane.text(band[2])}, frames ${band[0]} to ${band[1] - 1}` : "";
      this.canvas.style.cursor = lane ? "crosshair" : "ew-resize";
    };
    this.canvas.onwheel = (event) => {
      event.preventDefault();
      const sideways = event.shiftKey
        ? event.deltaX + event.deltaY
        : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
      if (sideways) this.show(this.span[0] + sideways / this.#scale, this.#length);
      else this.zoom(Math.exp(event.deltaY / 300), this.#frameAt(event.offsetX));
    };
  }

  /** @param {Lane[]} lanes */
  set lanes(lanes) {
    this.#lanes = lanes;
    this.canvas.style.height = `${RULER + STRIP + lanes.length * LANE + BAR + 2}px`;
    this.redraw();
  }

  get #length() {
    return this.span[1] - this.span[0];
  }

  /** Pixels for each frame. */
  get #scale() {
    return (this.canvas.clientWidth - GUTTER) / this.#length;
  }

  /** @param {number} start @param {number} length */
  show(start, length) {
    const { frames } = this.player.clip;
    const shown = Math.min(Math.max(length, FEWEST_FRAMES), frames);
    const first = clamp(start, 0, frames - shown);
    this.span = [first, first + shown];
    this.onchange();
  }

  /** @param {number} factor Above 1 it shows more. @param {number} frame It stays in its place. */
  zoom(factor, frame) {
    const used = Math.max(factor, FEWEST_FRAMES / this.#length);
    this.show(frame - (frame - this.span[0]) * used, this.#length * used);
  }

  /** Pan, if need be, so that a frame is in sight. @param {number} frame */
  reveal(frame) {
    if (frame + 1 <= this.span[0] || frame >= this.span[1]) this.show(frame - this.#length / 5, this.#length);
  }

  /** @param {number} x */
  #frameAt(x) {
    return clamp(this.span[0] + (x - GUTTER) / this.#scale, 0, this.player.clip.frames - 0.001);
  }

  /** @param {MouseEvent} event */
  #under({ offsetX, offsetY }) {
    const lane = offsetY >= RULER + STRIP ? this.#lanes[Math.floor((offsetY - RULER - STRIP) / LANE)] : undefined;
    const frame = this.#frameAt(offsetX);
    const within = (/** @type {number} */ slack) =>
      lane?.bands.findLast(([start, stop]) => start - slack <= frame && frame < stop + slack);
    return { lane, band: within(0) ?? within(3 / this.#scale) };
  }

  /** @param {PointerEvent} down */
  #drag(down) {
    if (down.button || down.offsetX < GUTTER) return;
    const [{ lane, band }, first] = [this.#under(down), Math.floor(this.#frameAt(down.offsetX))];
    const isOnBar = down.offsetY >= this.canvas.clientHeight - BAR;
    const move = (/** @type {PointerEvent} */ { offsetX }) => {
      const frame = Math.floor(this.#frameAt(offsetX));
      if (isOnBar) {
        const middle = ((offsetX - GUTTER) / (this.canvas.clientWidth - GUTTER)) * this.player.clip.frames;
        return this.show(middle - this.#length / 2, this.#length);
      }
      if (Math.abs(offsetX - down.offsetX) > 3 && (lane || down.shiftKey)) {
        this.selection = [Math.min(first, frame), Math.max(first, frame) + 1];
      } else if (lane) this.selection = band ? [band[0], band[1]] : null;
      return this.player.seek(frame);
    };
    this.canvas.setPointerCapture(down.pointerId);
    this.canvas.onpointermove = move;
    this.canvas.onlostpointercapture = () => {
      this.canvas.onpointermove = null;
    };
    move(down);
  }

  /** @param {CanvasRenderingContext2D} context @param {number} width @param {number} height */
  #draw(context, width, height) {
    const [theme, scale, bottom] = [themeOf(this.canvas), this.#scale, height - BAR];
    const x = (/** @type {number} */ frame) => GUTTER + (frame - this.span[0]) * scale;
    const topOf = (/** @type {number} */ lane) => RULER + STRIP + lane * LANE + 2;
    context.fillStyle = theme("muted");
    for (const [number, lane] of this.#lanes.entries()) context.fillText(lane.title, 0, topOf(number) + LANE / 2 - 1);
    context.beginPath();
    context.rect(GUTTER, 0, width - GUTTER, height);
    context.clip();

    for (const { frame, text } of ticks(this.player.clip, this.details, this.span, (width - GUTTER) / 80)) {
      context.fillRect(x(frame), 4, 1, RULER - 4);
      context.fillText(text, x(frame) + 4, RULER / 2);
    }
    this.#drawThumbnails(context, x);
    for (const [number, lane] of this.#lanes.entries()) {
      context.fillStyle = theme("sunken");
      context.fillRect(GUTTER, topOf(number), width, LANE - 2);
      context.fillStyle = theme("muted");
      if (!lane.bands.length) context.fillText(lane.hint, GUTTER + 6, topOf(number) + LANE / 2 - 1);
      this.#drawBands(context, lane, topOf(number), x);
    }

    const whole = (width - GUTTER) / this.player.clip.frames;
    context.fillStyle = theme("line");
    if (this.#length < this.player.clip.frames)
      context.fillRect(GUTTER + this.span[0] * whole - 3, bottom + 4, this.#length * whole + 6, BAR - 5);
    context.fillStyle = context.strokeStyle = theme("accent");
    if (this.selection) {
      const [left, right] = this.selection.map((frame) => clamp(x(frame), 0, width + 2));
      context.lineWidth = 2;
      context.strokeRect(left, RULER, right - left, bottom - RULER);
      context.globalAlpha = 0.18;
      context.fillRect(left, RULER, right - left, bottom - RULER);
    }
    context.globalAlpha = scale > 6 ? 0.35 : 1;
    context.fillStyle = theme("text");
    context.fillRect(x(this.player.frame), 0, Math.max(scale, 2), bottom);
  }

  /** @param {CanvasRenderingContext2D} context @param {(frame: number) => number} x */
  #drawThumbnails(context, x) {
    const { subjects, regions, size } = this.details;
    const [rows, columns] = subjects.length
      ? [1, 1]
      : (regions.find(({ clip }) => clip === this.player.clip.id)?.box.slice(2) ?? size);
    const wide = STRIP * clamp(columns / rows, 0.7, 2);
    // Steps are powers of two, so that zooming finds most of its pictures already fetched.
    const step = 2 ** Math.max(Math.round(Math.log2(wide / this.#scale)), 0);
    const frames = [];
    for (let frame = step * Math.floor(this.span[0] / step); frame < this.span[1]; frame += step) frames.push(frame);
    for (const [number, bitmap] of this.thumbnails.of(frames).entries()) {
      const slot = step * this.#scale - 1;
      const [across, down] = [Math.min(slot / wide, 1), Math.min(wide / slot, 1)];
      if (!bitmap) continue;
      const { width, height } = bitmap;
      const [left, top] = [(width * (1 - across)) / 2, (height * (1 - down)) / 2];
      context.drawImage(bitmap, left, top, width * across, height * down, x(frames[number]), RULER, slot, STRIP);
    }
  }

  /** @param {CanvasRenderingContext2D} context @param {Lane} lane @param {number} top @param {(frame: number) => number} x */
  #drawBands(context, lane, top, x) {
    let drawnTo = 0;
    for (const [start, stop, value] of lane.bands) {
      const [left, right] = [Math.max(x(start), GUTTER), Math.min(x(stop), this.canvas.clientWidth)];
      if (stop <= this.span[0] || start >= this.span[1] || right <= drawnTo) continue;
      drawnTo = Math.max(right, left + 1);
      context.fillStyle = lane.colour(value);
      context.fillRect(left, top, Math.max(right - left - (right - left > 4 ? 1 : 0), 1.5), LANE - 2);
      const text = right - left > 20 ? lane.text(value) : "";
      context.fillStyle = "#10151c";
      if (text && context.measureText(text).width < right - left - 6)
        context.fillText(text, left + 4, top + LANE / 2 - 1);
    }
  }
}

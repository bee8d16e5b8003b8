// Events on the player's picture and on its timeline.

import { EVENT_COLOUR, sortByStart } from "../player/lanes.js";

/** @import { EventPart } from "./choice.js" */

const CAPTION_PX = 16;
const BOX_HOLDS_SECONDS = 0.25; // On each side of its frame, as in a digest.

/**
 * Draw the box of the event that a picture lies in. It holds only at the event's peak, and is dashed at other times.
 * @param {CanvasRenderingContext2D} context
 * @param {import("../player/viewport.js").Transform} transform
 * @param {Picture} picture
 * @param {EventPart[]} parts Those in the picture's clip.
 */
export function drawBoxes(context, { toCanvas, scaleX, scaleY }, { frame, time }, parts) {
  const part = parts.find(({ start_frame, stop_frame }) => start_frame <= frame && frame < stop_frame);
  if (!part) return;
  const holds = Math.abs(time - part.time) <= BOX_HOLDS_SECONDS;
  const { x, y } = toCanvas(part.left, part.top);
  context.strokeStyle = EVENT_COLOUR;
  context.lineWidth = holds ? 3 : 1.5;
  context.setLineDash(holds ? [] : [6, 6]);
  context.strokeRect(x, y, part.width * scaleX, part.height * scaleY);
  if (holds) return;
  const text = time < part.time ? "will be here" : "was here";
  const bottom = y + part.height * scaleY;
  context.fillStyle = EVENT_COLOUR;
  context.fillRect(x, bottom - CAPTION_PX, context.measureText(text).width + CAPTION_PX / 2, CAPTION_PX);
  context.fillStyle = "#000";
  context.shadowBlur = 0;
  context.fillText(text, x + CAPTION_PX / 4, bottom - CAPTION_PX / 2);
}

/**
 * @param {EventPart[]} parts
 * @returns {import("../player/timeline.js").Lane}
 */
export function eventLane(parts) {
  const bands = sortByStart(parts.map((part) => [part.start_frame, part.stop_frame, ""]));
  return { title: "Events", bands, hint: "None of the shown events", colour: () => EVENT_COLOUR, text: () => "" };
}

// What the view Zones paints over the picture: the zones, the unsaved drawing, their handles, and a bar for the scale.

import { categoryColour } from "../colours.js";
import { outlineZone } from "../player/overlays.js";
import { niceStep } from "../player/ruler.js";
import { handlesOf, outlineOf, parseShape } from "./shapes.js";

/** @import { Point, Transform } from "../player/viewport.js" */
/** @import { Drawing } from "./drawing.js" */
/** @import { Shape } from "./shapes.js" */

const DRAFT_COLOUR = "#ffffff";
const HANDLE_RADIUS_PX = 4.5;
const MIDPOINT_RADIUS_PX = 2.5;
const MIN_BAR_PX = 50;
const BAR_MARGIN_PX = 14;
const MICROMETRES_PER_CM = 1e4;
/** @type {[name: string, micrometres: number][]} */
const UNITS = [
  ["m", 1e6],
  ["cm", 1e4],
  ["mm", 1e3],
  ["µm", 1],
];

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Transform} transform
 * @param {Shape} shape
 * @param {{name: string, colour: string, isFilled: boolean}} look
 */
function paintShape(context, transform, shape, { name, colour, isFilled }) {
  const points = outlineOf(shape).map(({ x, y }) => /** @type {[number, number]} */ ([x, y]));
  context.lineWidth = isFilled ? 2.5 : 1.5;
  outlineZone(context, transform, { name, points }, colour);
  if (!isFilled) return;
  context.globalAlpha = 0.16;
  context.fill();
  context.globalAlpha = 1;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Transform} transform
 * @param {{at: Point, isMidpoint?: boolean}[]} handles
 */
function paintHandles(context, { toCanvas }, handles) {
  context.fillStyle = DRAFT_COLOUR;
  context.strokeStyle = "#000";
  context.lineWidth = 1;
  for (const { at, isMidpoint } of handles) {
    const { x, y } = toCanvas(at.x, at.y);
    context.beginPath();
    context.arc(x, y, isMidpoint ? MIDPOINT_RADIUS_PX : HANDLE_RADIUS_PX, 0, 2 * Math.PI);
    context.fill();
    context.stroke();
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Transform} transform
 * @param {Drawing} drawing
 */
export function paintDrawing(context, transform, { zones, selected, changed, draft, hover, editable }) {
  for (const [index, zone] of zones.entries()) {
    const isFilled = zone === selected;
    const shape = (isFilled && changed) || parseShape(zone.shape);
    paintShape(context, transform, shape, { name: zone.name, colour: categoryColour(index), isFilled });
  }
  if (draft) {
    const { kind, points } = draft.shape;
    const isOpenPolygon = kind === "polygon" && !draft.isComplete;
    const shape = isOpenPolygon && hover ? { kind, points: [...points, hover] } : draft.shape;
    paintShape(context, transform, shape, { name: "", colour: DRAFT_COLOUR, isFilled: true });
    const corners = points.map((at) => ({ at }));
    if (isOpenPolygon) paintHandles(context, transform, corners);
  }
  if (editable) paintHandles(context, transform, handlesOf(editable));
}

/**
 * Paint a bar of a round length in the canvas's lower left corner.
 * @param {CanvasRenderingContext2D} context
 * @param {Transform} transform
 * @param {number} pxPerCm
 */
export function paintScaleBar(context, { scaleX }, pxPerCm) {
  const canvasPxPerMicrometre = (pxPerCm * scaleX) / MICROMETRES_PER_CM;
  const micrometres = niceStep(MIN_BAR_PX / canvasPxPerMicrometre);
  const [unit, unitMicrometres] = UNITS.find(([, size]) => micrometres >= size) ?? UNITS[UNITS.length - 1];
  const width = micrometres * canvasPxPerMicrometre;
  const top = context.canvas.clientHeight - BAR_MARGIN_PX;
  context.shadowBlur = 0;
  context.fillStyle = "#0b0d10b8";
  context.fillRect(BAR_MARGIN_PX - 6, top - 20, width + 12, 28);
  context.fillStyle = DRAFT_COLOUR;
  context.fillRect(BAR_MARGIN_PX, top, width, 3);
  context.fillText(`${micrometres / unitMicrometres} ${unit}`, BAR_MARGIN_PX, top - 9);
}

// What is drawn over a preview: the animals that were found, the user's points, the search zone and the arenas.

import { categoryColour } from "../colours.js";
import { clamp } from "../format.js";
import { RADIUS_PER_BODY_LENGTH } from "../player/overlays.js";

/** @import { Box, Transform } from "../player/viewport.js" */
/** @import { Position } from "./draft.js" */
/** @typedef {[x: number, y: number, length: number, axis: number]} Pose */

const GUIDE_COLOUR = "#5fd0ff";
const UNNAMED_COLOUR = "#ffd23f";
const MIN_RADIUS_PX = 8;
const POINT_RADIUS_PX = 4;
const NAME_GAP_PX = 9;
const FONT = "600 13px system-ui, sans-serif";
/** Positions count from the centre of the first pixel, and the viewport counts from its corner. */
export const HALF_PIXEL = 0.5;

/**
 * @param {Transform} transform
 * @param {Position | Pose} position
 */
function onCanvas({ toCanvas }, [x, y]) {
  return toCanvas(x + HALF_PIXEL, y + HALF_PIXEL);
}

/**
 * Write a name with a dark edge, so that it shows on any floor.
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {number} x
 * @param {number} y
 */
function drawName(context, name, x, y) {
  context.save();
  context.font = FONT;
  context.strokeStyle = "#000";
  context.lineWidth = 3;
  const left = clamp(x, 0, context.canvas.clientWidth - context.measureText(name).width);
  const middle = clamp(y, NAME_GAP_PX, context.canvas.clientHeight - NAME_GAP_PX);
  context.strokeText(name, left, middle);
  context.fillText(name, left, middle);
  context.restore();
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} colour
 */
function useColour(context, colour) {
  context.strokeStyle = colour;
  context.fillStyle = colour;
  context.lineWidth = 2;
}

/**
 * Return whether the nearest other animal is higher in the picture, where a name would cover it.
 * @param {Pose} pose
 * @param {(Pose | null)[]} poses
 */
function hasNeighbourAbove(pose, poses) {
  const distance = (/** @type {Pose} */ other) => Math.hypot(other[0] - pose[0], other[1] - pose[1]);
  const others = poses.filter((other) => other !== null).filter((other) => other !== pose);
  const [nearest] = others.sort((first, second) => distance(first) - distance(second));
  return nearest !== undefined && nearest[1] < pose[1];
}

/**
 * Ring each animal that was found, with a line along its body.
 * @param {CanvasRenderingContext2D} context
 * @param {Transform} transform
 * @param {(Pose | null)[]} poses
 * @param {string[] | null} names Null where it is not yet known which animal is which.
 */
export function drawAnimals(context, transform, poses, names) {
  for (const [index, pose] of poses.entries()) {
    if (!pose) continue;
    const [, , length, axis] = pose;
    const { x, y } = onCanvas(transform, pose);
    const halfBody = (length * transform.scaleY) / 2;
    const radius = Math.max(2 * halfBody * RADIUS_PER_BODY_LENGTH, MIN_RADIUS_PX);
    useColour(context, names && poses.length > 1 ? categoryColour(index) : UNNAMED_COLOUR);
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    context.moveTo(x - halfBody * Math.cos(axis), y - halfBody * Math.sin(axis));
    context.lineTo(x + halfBody * Math.cos(axis), y + halfBody * Math.sin(axis));
    context.stroke();
    if (!names) continue;
    const side = hasNeighbourAbove(pose, poses) ? 1 : -1;
    drawName(context, names[index], x - radius, y + side * (radius + NAME_GAP_PX));
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Transform} transform
 * @param {Position} position
 */
function drawDot(context, transform, position) {
  const { x, y } = onCanvas(transform, position);
  context.beginPath();
  context.arc(x, y, POINT_RADIUS_PX, 0, 2 * Math.PI);
  context.fill();
  return { x, y };
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Transform} transform
 * @param {{name: string, position: Position | null}[]} points
 */
export function drawPoints(context, transform, points) {
  for (const [index, { name, position }] of points.entries()) {
    if (!position) continue;
    useColour(context, categoryColour(index));
    const { x, y } = drawDot(context, transform, position);
    drawName(context, name, x + 2 * POINT_RADIUS_PX, y - 2 * POINT_RADIUS_PX);
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Transform} transform
 * @param {Position[]} corners
 */
export function drawZone(context, transform, corners) {
  useColour(context, GUIDE_COLOUR);
  const points = corners.map((corner) => drawDot(context, transform, corner));
  context.beginPath();
  for (const { x, y } of points) context.lineTo(x, y);
  context.closePath();
  context.setLineDash([6, 4]);
  context.stroke();
  context.setLineDash([]);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Transform} transform
 * @param {[name: string, box: Box][]} arenas
 */
export function drawArenas(context, { toCanvas, scaleX, scaleY }, arenas) {
  useColour(context, GUIDE_COLOUR);
  for (const [name, [top, left, height, width]] of arenas) {
    const { x, y } = toCanvas(left, top);
    context.strokeRect(x, y, width * scaleX, height * scaleY);
    drawName(context, name, x + 5, y + 14);
  }
}

// Zones, regions and tracks, drawn over the picture.

import { categoryColour } from "../colours.js";

/** @import { OnScreen, PanelOverlay } from "./panel.js" */
/** @import { Transform } from "./viewport.js" */

const THIS_CLIP_COLOUR = "#ffd23f";
const OTHER_CLIP_COLOUR = "#5fd0ff";
const NAME_COLOUR = "#10151c";
const NAME_HEIGHT_PX = 15;
const TRAIL_FRAMES = 30;
export const RADIUS_PER_BODY_LENGTH = 0.7;
const MIN_RADIUS_PX = 6;
const HEADING_LINE_PX = 8;

/**
 * @param {CanvasRenderingContext2D} context
 * @param {boolean} isThisClip
 */
function useColour(context, isThisClip) {
  const colour = isThisClip ? THIS_CLIP_COLOUR : OTHER_CLIP_COLOUR;
  context.strokeStyle = colour;
  context.fillStyle = colour;
}

/**
 * Outline a zone, and write its name inside its highest corner. The path stays, so that it can be filled.
 * @param {CanvasRenderingContext2D} context
 * @param {Transform} transform
 * @param {{name: string, points: [x: number, y: number][]}} zone
 * @param {string} colour
 */
export function outlineZone(context, { toCanvas }, { name, points }, colour) {
  const corners = points.map(([x, y]) => toCanvas(x, y));
  context.strokeStyle = colour;
  context.fillStyle = colour;
  context.beginPath();
  for (const { x, y } of corners) context.lineTo(x, y);
  context.closePath();
  context.stroke();
  const highest = corners.reduce((best, corner) => (corner.y < best.y ? corner : best));
  const left = Math.min(...corners.map(({ x }) => x));
  const right = Math.max(...corners.map(({ x }) => x));
  const width = context.measureText(name).width + 8;
  const nameLeft = Math.max(Math.min(highest.x - width / 2, right - width), left);
  context.save();
  context.shadowBlur = 0;
  if (name) context.fillRect(nameLeft, highest.y, width, NAME_HEIGHT_PX);
  context.fillStyle = NAME_COLOUR;
  context.fillText(name, nameLeft + 4, highest.y + NAME_HEIGHT_PX / 2);
  context.restore();
}

/** @type {PanelOverlay} */
export function drawZones(context, transform, { details }) {
  for (const [index, zone] of details.zones.entries()) outlineZone(context, transform, zone, categoryColour(index));
}

/** @type {PanelOverlay} */
export function drawRegions(context, { toCanvas, scaleX, scaleY }, { clip, details }) {
  for (const region of details.regions.toReversed()) {
    const [top, left, height, width] = region.box;
    const { x, y } = toCanvas(left, top);
    useColour(context, region.clip === clip.id);
    context.strokeRect(x, y, width * scaleX, height * scaleY);
    context.fillText(region.name, x + 4, y + 9);
  }
}

/**
 * Extend the path back through a subject's earlier positions, as far as their frames are in the cache.
 * @param {CanvasRenderingContext2D} context
 * @param {Transform} transform
 * @param {OnScreen} onScreen
 * @param {number} subjectIndex
 */
function traceTrail(context, { toCanvas }, { picture, player }, subjectIndex) {
  for (let age = 1; age < TRAIL_FRAMES; age++) {
    const earlier = player.cache.frames.get(picture.frame - age)?.[0];
    const [column, row] = earlier?.poses[subjectIndex] ?? [];
    if (column == null || row == null) continue;
    const { x, y } = toCanvas(column, row);
    context.lineTo(x, y);
  }
}

/**
 * Return the corner of a subject that faces away from its nearest neighbour, or else the upper right one.
 * @param {Picture} picture
 * @param {number} subjectIndex
 */
function sideAwayFromOthers({ poses }, subjectIndex) {
  const [ownX, ownY] = poses[subjectIndex].map(Number);
  const others = poses.filter(([x, y], index) => index !== subjectIndex && x != null && y != null);
  const offsets = others.map(([x, y]) => ({ x: Number(x) - ownX, y: Number(y) - ownY }));
  const [nearest] = offsets.sort((one, other) => Math.hypot(one.x, one.y) - Math.hypot(other.x, other.y));
  return { x: nearest?.x > 0 ? -1 : 1, y: nearest?.y < 0 ? 1 : -1 };
}

/**
 * Draw each subject's position, heading and trail.
 * @type {PanelOverlay}
 */
export function drawTracks(context, transform, onScreen) {
  for (const [index, subject] of onScreen.details.subjects.entries()) {
    const [column, row, length, heading] = onScreen.picture.poses[index] ?? [];
    if (column == null || row == null) continue;
    const { x, y } = transform.toCanvas(column, row);
    const radius = Math.max((length ?? 0) * transform.scaleY * RADIUS_PER_BODY_LENGTH, MIN_RADIUS_PX);
    useColour(context, subject.clip === onScreen.clip.id);
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    if (heading != null) {
      const outerRadius = radius + HEADING_LINE_PX;
      context.moveTo(x + radius * Math.cos(heading), y + radius * Math.sin(heading));
      context.lineTo(x + outerRadius * Math.cos(heading), y + outerRadius * Math.sin(heading));
    }
    context.moveTo(x, y);
    traceTrail(context, transform, onScreen, index);
    context.stroke();
    const nameOffset = 0.8 * radius + 2; // Just outside the circle.
    const side = sideAwayFromOthers(onScreen.picture, index);
    context.textAlign = side.x > 0 ? "left" : "right";
    context.fillText(subject.name, x + side.x * nameOffset, y + side.y * nameOffset);
  }
}

/**
 * Mark the clip's own subject or region, with no name and nothing of the others.
 * @type {PanelOverlay}
 */
export function markOwnSubject(context, transform, onScreen) {
  const { clip, details } = onScreen;
  const subjects = details.subjects.slice(0, 1).map((subject) => ({ ...subject, name: "" }));
  const regions = details.regions
    .filter((region) => region.clip === clip.id)
    .map((region) => ({ ...region, name: "" }));
  const nameless = { ...onScreen, details: { ...details, subjects, regions } };
  drawRegions(context, transform, nameless);
  drawTracks(context, transform, nameless);
}

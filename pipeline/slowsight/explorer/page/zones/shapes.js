// The shapes that are drawn on the picture, and the handles by which they are changed.

/** @import { Point } from "../player/viewport.js" */
/** @typedef {"polygon" | "rectangle" | "circle" | "length"} Kind */
/**
 * A rectangle has two opposite corners, a circle its centre and a point on its rim, and a length its two ends.
 * @typedef {{kind: Kind, points: Point[]}} Shape
 */
/** @typedef {{at: Point, isMidpoint?: boolean, moved: (to: Point) => Shape}} Handle */

const CIRCLE_CORNERS = 96;

/**
 * @param {Point} first
 * @param {Point} second
 */
export function distance(first, second) {
  return Math.hypot(first.x - second.x, first.y - second.y);
}

/**
 * Read a shape as the store writes it, such as "circle:50,50,30".
 * @param {string} text
 * @returns {Shape}
 */
export function parseShape(text) {
  const [kind, numbersText] = text.split(":");
  const numbers = numbersText.split(/[ ,]/).map(Number);
  const [x, y, width, height] = numbers;
  const first = { x, y };
  if (kind === "rectangle") return { kind, points: [first, { x: x + width, y: y + height }] };
  if (kind === "circle") return { kind, points: [first, { x: x + width, y }] };
  const points = [];
  for (let index = 0; index < numbers.length; index += 2) points.push({ x: numbers[index], y: numbers[index + 1] });
  return { kind: "polygon", points };
}

/**
 * Write a zone's shape as the store takes it, to a tenth of a pixel.
 * @param {Shape} shape
 */
export function shapeText({ kind, points }) {
  const [first, second] = points;
  let numbers = points.flatMap(({ x, y }) => [x, y]);
  if (kind === "circle") numbers = [first.x, first.y, distance(first, second)];
  if (kind === "rectangle") {
    const corner = [Math.min(first.x, second.x), Math.min(first.y, second.y)];
    numbers = [...corner, Math.abs(first.x - second.x), Math.abs(first.y - second.y)];
  }
  return `${kind}:${numbers.map((number) => Number(number.toFixed(1))).join(",")}`;
}

/**
 * Return the points round a shape's edge.
 * @param {Shape} shape
 * @returns {Point[]}
 */
export function outlineOf({ kind, points }, circleCorners = CIRCLE_CORNERS) {
  const [first, second] = points;
  if (kind === "rectangle") return [first, { x: second.x, y: first.y }, second, { x: first.x, y: second.y }];
  if (kind !== "circle") return points;
  const radius = distance(first, second);
  return Array.from({ length: circleCorners }, (_, index) => {
    const angle = (2 * Math.PI * index) / circleCorners;
    return { x: first.x + radius * Math.cos(angle), y: first.y + radius * Math.sin(angle) };
  });
}

/**
 * Return whether a point lies in a shape, by the number of edges that a ray from it crosses.
 * @param {Shape} shape
 * @param {Point} point
 */
export function contains(shape, { x, y }) {
  const corners = outlineOf(shape);
  const crossed = corners.filter((from, index) => {
    const to = corners[(index + 1) % corners.length];
    return from.y > y !== to.y > y && x < from.x + ((to.x - from.x) * (y - from.y)) / (to.y - from.y);
  });
  return crossed.length % 2 === 1;
}

/**
 * Return the area of the box round a shape.
 * @param {Shape} shape
 */
export function extentOf(shape) {
  const corners = outlineOf(shape);
  const [xs, ys] = [corners.map(({ x }) => x), corners.map(({ y }) => y)];
  return (Math.max(...xs) - Math.min(...xs)) * (Math.max(...ys) - Math.min(...ys));
}

/**
 * Return a handle that moves a whole shape.
 * @param {Shape} shape
 * @param {Point} at
 * @returns {Handle}
 */
export function wholeHandle({ kind, points }, at) {
  return {
    at,
    moved: (to) => ({ kind, points: points.map(({ x, y }) => ({ x: x + to.x - at.x, y: y + to.y - at.y })) }),
  };
}

/**
 * Return a shape's handles. One in the middle of a polygon's edge adds a corner.
 * @param {Shape} shape
 * @returns {Handle[]}
 */
export function handlesOf(shape) {
  const { kind, points } = shape;
  const corners = outlineOf(shape, 4);
  if (kind === "circle") return corners.map((at) => ({ at, moved: (to) => ({ kind, points: [points[0], to] }) }));
  if (kind === "rectangle") {
    return corners.map((at, index) => ({ at, moved: (to) => ({ kind, points: [corners[(index + 2) % 4], to] }) }));
  }
  /** @type {Handle[]} */
  const handles = points.map((at, index) => ({ at, moved: (to) => ({ kind, points: points.with(index, to) }) }));
  if (kind === "length") return handles;
  for (const [index, from] of points.entries()) {
    const next = points[(index + 1) % points.length];
    const at = { x: (from.x + next.x) / 2, y: (from.y + next.y) / 2 };
    handles.push({ at, isMidpoint: true, moved: (to) => ({ kind, points: points.toSpliced(index + 1, 0, to) }) });
  }
  return handles;
}

/**
 * Return a polygon without a corner that was just put down on its neighbour, and any other shape as it is.
 * @param {Shape} shape
 * @param {Point} dropped
 * @param {number} tolerance
 * @returns {Shape}
 */
export function withoutMergedCorner(shape, dropped, tolerance) {
  const { kind, points } = shape;
  const index = points.findIndex((point) => distance(point, dropped) === 0);
  if (kind !== "polygon" || points.length <= 3 || index < 0) return shape;
  const neighbours = [points[(index + points.length - 1) % points.length], points[(index + 1) % points.length]];
  const isMerged = neighbours.some((neighbour) => distance(neighbour, dropped) < tolerance);
  return isMerged ? { kind, points: points.toSpliced(index, 1) } : shape;
}

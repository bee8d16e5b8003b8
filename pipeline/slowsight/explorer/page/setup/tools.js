// Three ways to guide the search for animals: pointing at them, a search zone, and arenas.

import { categoryColour } from "../colours.js";
import { button, fill, h, row, swatch } from "../dom.js";
import { drawArenas, drawPoints, drawZone, HALF_PIXEL } from "./marks.js";

/** @import { Box, Overlay, Point } from "../player/viewport.js" */
/** @import { PointerHandlers } from "../player/pointing.js" */
/** @import { Position, Subjects } from "./draft.js" */
/**
 * @typedef {object} Tool
 * @property {string} advice
 * @property {string} action The text of the button that keeps the work.
 * @property {boolean} canShare Whether the result may hold for other files too.
 * @property {HTMLElement} controls
 * @property {PointerHandlers} pointer
 * @property {Overlay} overlay
 * @property {() => Subjects} change Throws if the work is not complete.
 * @property {(frame: number) => void} [onframe]
 */

const MIN_ARENA_PX = 8;

/**
 * @param {Point} point
 * @returns {Position}
 */
export function positionOf({ x, y }) {
  return [Math.max(Math.round(x - HALF_PIXEL), 0), Math.max(Math.round(y - HALF_PIXEL), 0)];
}

/**
 * Return a text field that writes to an item's name.
 * @param {{name: string}} item
 * @param {string} ariaLabel
 * @param {() => void} redraw
 */
function nameInput(item, ariaLabel, redraw) {
  const input = h("input", { type: "text", value: item.name, size: 9, required: true, ariaLabel });
  input.oninput = () => {
    item.name = input.value.trim();
    redraw();
  };
  return input;
}

/** @param {{name: string}[]} items */
function requireDistinctNames(items) {
  const names = items.map((item) => item.name);
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  if (repeated !== undefined) throw new Error(`The name “${repeated}” is used twice. Give each its own.`);
}

/**
 * @param {Subjects} reading
 * @param {number} frame The frame on the screen.
 * @param {() => void} redraw
 * @returns {Tool}
 */
export function pointingTool(reading, frame, redraw) {
  const earlier = Object.entries(reading.point_at ?? {});
  const isSameFrame = frame === (reading.point_frame ?? 0);
  /** @type {{name: string, position: Position | null}[]} */
  const animals = Array.from({ length: reading.follow ?? 1 }, (_, index) => ({
    name: earlier[index]?.[0] ?? `animal${index + 1}`,
    position: (isSameFrame && earlier[index]?.[1]) || null,
  }));
  const radios = animals.map((_, index) => {
    return h("input", { type: "radio", name: "animal", checked: index === 0, ariaLabel: `Place animal ${index + 1}` });
  });
  const entries = animals.map((animal, index) => {
    const name = nameInput(animal, `Name of animal ${index + 1}`, redraw);
    return h("span", { className: "field" }, radios[index], swatch(categoryColour(index)), name);
  });

  /** @param {Point} point */
  function place(point) {
    const index = radios.findIndex((radio) => radio.checked);
    animals[index].position = positionOf(point);
    radios[(index + 1) % radios.length].checked = true;
  }

  function change() {
    const unplaced = animals.find((animal) => !animal.position);
    if (unplaced) throw new Error(`Click on ${unplaced.name} in the picture too.`);
    requireDistinctNames(animals);
    const points = animals.map(({ name, position }) => [name, position]);
    return { point_at: Object.fromEntries(points), point_frame: frame };
  }

  /** @param {number} other */
  function onframe(other) {
    if (other === frame) return;
    frame = other;
    for (const animal of animals) animal.position = null;
    radios[0].checked = true;
  }

  return {
    advice:
      animals.length > 1
        ? "Choose a frame in which the animals are apart, and click on each in turn."
        : "Click on the animal, in any frame.",
    action: "Use these points",
    canShare: false,
    controls: row(...entries),
    pointer: { click: place },
    overlay: (context, transform) => drawPoints(context, transform, animals),
    change,
    onframe,
  };
}

/**
 * @param {Subjects} reading
 * @param {() => void} redraw
 * @returns {Tool}
 */
export function zoneTool(reading, redraw) {
  const corners = [...(reading.search_zone ?? [])];
  /** @param {number} length */
  const keep = (length) => {
    corners.length = Math.max(length, 0);
    redraw();
  };
  return {
    advice: "Click the corners in order. Nothing outside is looked at, so leave room for whole bodies.",
    action: "Use this zone",
    canShare: true,
    controls: row(
      button("Take back a corner", () => keep(corners.length - 1)),
      button("Clear the zone", () => keep(0)),
    ),
    pointer: { click: (point) => corners.push(positionOf(point)) },
    overlay: (context, transform) => drawZone(context, transform, corners),
    change: () => ({ search_zone: corners }),
  };
}

/**
 * @param {Point} from
 * @param {Point} to
 * @returns {Box}
 */
function boxBetween(from, to) {
  const [left, right] = [from.x, to.x].map(Math.round).sort((a, b) => a - b);
  const [top, bottom] = [from.y, to.y].map(Math.round).sort((a, b) => a - b);
  return [top, left, bottom - top, right - left];
}

/**
 * @param {Subjects} reading
 * @param {() => void} redraw
 * @returns {Tool}
 */
export function arenaTool(reading, redraw) {
  let arenas = Object.entries(reading.regions ?? {}).map(([name, box]) => ({ name, box }));
  /** @type {{from: Point, to: Point} | null} */
  let drag = null;
  const controls = row();

  function showArenas() {
    const entries = arenas.map((arena, index) => {
      const remove = () => {
        arenas = arenas.filter((other) => other !== arena);
        showArenas();
      };
      const remover = button("×", remove, { className: "quiet", ariaLabel: `Remove arena ${index + 1}` });
      return h("span", { className: "field" }, nameInput(arena, `Name of arena ${index + 1}`, redraw), remover);
    });
    fill(controls, ...entries);
    redraw();
  }

  /** @param {Point} to */
  function finish(to) {
    const box = boxBetween(drag?.from ?? to, to);
    drag = null;
    let number = arenas.length + 1;
    while (arenas.some(({ name }) => name === `arena${number}`)) number += 1;
    if (Math.min(box[2], box[3]) >= MIN_ARENA_PX) arenas.push({ name: `arena${number}`, box });
    showArenas();
  }

  /** @type {PointerHandlers} */
  const pointer = {
    down: (point) => {
      drag = { from: point, to: point };
      return true;
    },
    move: (point) => drag && Object.assign(drag, { to: point }),
    up: finish,
  };

  /** @type {Overlay} */
  function overlay(context, transform) {
    const shown = drag ? [...arenas, { name: "", box: boxBetween(drag.from, drag.to) }] : arenas;
    drawArenas(
      context,
      transform,
      shown.map(({ name, box }) => [name, box]),
    );
  }

  function change() {
    requireDistinctNames(arenas);
    const regions = Object.fromEntries(arenas.map(({ name, box }) => [name, box]));
    return arenas.length && reading.point_at ? { regions, point_at: {} } : { regions };
  }

  showArenas();
  const pointsGo = reading.point_at ? " Arenas take the place of this file's points." : "";
  const advice = `Drag a box round each arena. Each is searched by itself.${pointsGo}`;
  return { advice, action: "Use these arenas", canShare: true, controls, pointer, overlay, change };
}

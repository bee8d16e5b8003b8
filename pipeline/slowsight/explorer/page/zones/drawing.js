// Drawing on the picture: a new shape, or a change of the selected zone. Nothing here talks to the server.

import { readForTab, writeForTab } from "../storage.js";
import { contains, distance, extentOf, handlesOf, parseShape, wholeHandle, withoutMergedCorner } from "./shapes.js";

/** @import { Point, Viewport } from "../player/viewport.js" */
/** @import { Handle, Kind, Shape } from "./shapes.js" */
/** @typedef {{name: string, shape: string, clips: number, namesakes: number}} Zone */
/** @typedef {{shape: Shape, isComplete: boolean, text: string}} Draft `text` is its name or its length, as typed. */

const GRAB_PX = 9; // A pointer this near to a handle takes hold of it.
const MERGE_PX = 5;
const MIN_POLYGON_CORNERS = 3;

/** @returns {Record<string, Draft | null>} Each drawing that is not saved yet, by the size of its picture. */
function drafts() {
  return readForTab("drafts", {});
}

export function hasDrafts() {
  return Object.values(drafts()).some(Boolean);
}

export class Drawing {
  /** @type {Zone[]} */
  zones = [];
  /** @type {string | null} */
  selectedName = null;
  /** @type {Kind | null} The kind of shape that the next press begins. */
  tool = null;
  /** @type {Shape | null} The selected zone's shape while it is dragged and saved. */
  changed = null;
  /** @type {Point | null} */
  hover = null;
  /** Called when anything but a position has changed. */
  onchange = () => {};
  /** @type {(zone: Zone, shape: Shape) => unknown} */
  onreshape = () => {};
  /** @type {Handle | null} */
  #held = null;
  #hasMoved = false;

  /**
   * @param {Viewport} viewport
   * @param {string} pictureSize
   */
  constructor(viewport, pictureSize) {
    this.viewport = viewport;
    this.pictureSize = pictureSize;
    viewport.pointer = {
      down: (point) => this.#down(point),
      move: (point) => this.#move(point),
      up: (point) => this.#up(point),
      click: (point) => this.#click(point),
    };
  }

  /** The drawing that is not saved yet. It outlasts a reload, and is shown on every picture of its size. */
  get draft() {
    return drafts()[this.pictureSize] ?? null;
  }

  set draft(draft) {
    writeForTab("drafts", { ...drafts(), [this.pictureSize]: draft });
  }

  get selected() {
    return this.zones.find((zone) => zone.name === this.selectedName) ?? null;
  }

  /** The shape that has handles. */
  get editable() {
    if (this.draft) return this.draft.isComplete ? this.draft.shape : null;
    return this.selected && !this.tool ? (this.changed ?? parseShape(this.selected.shape)) : null;
  }

  /** @param {Kind | null} tool */
  chooseTool(tool) {
    this.tool = tool;
    this.selectedName = null;
    this.onchange();
  }

  /** @param {string | null} name */
  select(name) {
    this.tool = null;
    this.selectedName = name;
    this.onchange();
  }

  get canClosePolygon() {
    return this.draft?.isComplete === false && this.draft.shape.points.length >= MIN_POLYGON_CORNERS;
  }

  closePolygon() {
    if (this.draft && this.canClosePolygon) this.#complete(this.draft);
  }

  removeLastCorner() {
    if (!this.draft || this.draft.isComplete) return;
    const points = this.draft.shape.points.slice(0, -1);
    this.draft = points.length ? { ...this.draft, shape: { kind: "polygon", points } } : null;
    this.tool = "polygon";
    this.onchange();
  }

  /** Let go of what is being dragged, and leave it as it was saved. Return whether anything was. */
  letGo() {
    const wasHeld = this.#held !== null;
    if (wasHeld && this.draft && !this.draft.isComplete) this.draft = null;
    this.#held = null;
    this.changed = null;
    return wasHeld;
  }

  /** @param {Draft} draft */
  #complete(draft) {
    this.draft = { ...draft, isComplete: true };
    this.tool = null;
    this.onchange();
  }

  /** @param {number} canvasPx */
  #inSourcePixels(canvasPx) {
    return canvasPx / (this.viewport.transform()?.scaleY ?? 1);
  }

  /** @param {Point} point */
  #handleAt(point) {
    const shape = this.editable;
    if (!shape) return null;
    const [nearest] = handlesOf(shape).sort((first, second) => distance(first.at, point) - distance(second.at, point));
    if (distance(nearest.at, point) <= this.#inSourcePixels(GRAB_PX)) return nearest;
    return contains(shape, point) ? wholeHandle(shape, point) : null;
  }

  /** @param {Point} point */
  #down(point) {
    const kind = this.tool;
    this.#hasMoved = false;
    if (kind && kind !== "polygon" && !this.draft) {
      this.#held = { at: point, moved: (to) => ({ kind, points: [point, to] }) };
    } else {
      // A zone whose last change is still being saved cannot be taken hold of.
      this.#held = this.changed ? null : this.#handleAt(point);
    }
    return this.#held !== null;
  }

  /** @param {Point} point */
  #move(point) {
    this.hover = point;
    if (!this.#held) {
      this.viewport.canvas.style.cursor = this.tool ? "" : this.#handleAt(point) ? "move" : "default";
      return;
    }
    this.#hasMoved = true;
    this.#setShape(this.#held.moved(point));
  }

  /** @param {Shape} shape */
  #setShape(shape) {
    if (this.draft || this.tool) this.draft = { text: "", isComplete: false, ...this.draft, shape };
    else this.changed = shape;
  }

  /** @param {Point} point */
  #up(point) {
    const held = this.#held;
    this.#held = null;
    if (!held || !this.#hasMoved) return;
    const shape = withoutMergedCorner(held.moved(point), point, this.#inSourcePixels(MERGE_PX));
    this.#setShape(shape);
    if (this.draft) this.#complete(this.draft);
    else if (this.selected) this.onreshape(this.selected, shape);
  }

  /** @param {Point} point */
  #click(point) {
    if (this.draft ? !this.draft.isComplete : this.tool === "polygon") this.#addCorner(point);
    else if (!this.draft && !this.tool) this.select(this.#zoneAt(point)?.name ?? null);
  }

  /**
   * Add a corner, or close the polygon at a click on its first or last corner.
   * @param {Point} point
   */
  #addCorner(point) {
    const points = this.draft?.shape.points ?? [];
    const ends = [...points.slice(0, 1), ...points.slice(-1)];
    if (ends.some((end) => distance(end, point) <= this.#inSourcePixels(GRAB_PX))) {
      this.closePolygon();
      return;
    }
    this.#setShape({ kind: "polygon", points: [...points, point] });
    this.onchange();
  }

  /**
   * Return the smallest zone that holds a point.
   * @param {Point} point
   */
  #zoneAt(point) {
    const holding = this.zones.filter((zone) => contains(parseShape(zone.shape), point));
    return holding
      .sort((first, second) => extentOf(parseShape(first.shape)) - extentOf(parseShape(second.shape)))
      .at(0);
  }
}

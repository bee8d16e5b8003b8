// Choosing a span of time in the grid of days and hours, by mouse or keyboard.

import { clamp } from "../format.js";
import { choose, keepingFocus } from "./choice.js";
import { spanOfHours } from "./words.js";

/** @typedef {{camera: string, day: number, cells: HTMLElement[]}} Line The day's own cell, and then one for each hour. */
/** @typedef {{line: number, column: number}} Place */

export const HOURS = Array.from({ length: 24 }, (_, hour) => hour);
/** @type {Record<string, [lines: number, columns: number]>} */
const STEPS = {
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  Home: [0, -24],
  End: [0, 24],
};

/**
 * Where the user last was in the grid, which is built again with each choice.
 * @type {{camera: string, day: number, column: number, scrollTop: number} | null}
 */
let lastVisit = null;

/** Lets the user choose from one cell to another of the same camera. */
export class SpanPicker {
  #isDragging = false;
  /** @type {Place | null} Where the span that is being drawn began. */
  #anchor = null;
  /** @type {Place} */
  #place = { line: 0, column: 0 };
  /** @type {Map<EventTarget | null, Place>} */
  #places = new Map();

  /**
   * @param {HTMLElement} scroller
   * @param {Line[]} lines
   * @param {boolean} hasOtherCameras
   * @param {AbortSignal} signal
   */
  constructor(scroller, lines, hasOtherCameras, signal) {
    this.scroller = scroller;
    this.lines = lines;
    this.hasOtherCameras = hasOtherCameras;
    for (const [line, { cells }] of lines.entries()) {
      for (const [column, cell] of cells.entries()) this.#places.set(cell, { line, column });
    }
    scroller.onpointerdown = (event) => this.#press(event);
    scroller.onpointerover = (event) => this.#drag(event);
    scroller.onkeydown = (event) => this.#handleKey(event);
    addEventListener("pointerup", () => this.#release(), { signal });
    this.#moveTo(this.#firstPlace());
  }

  get cell() {
    return this.lines[this.#place.line].cells[this.#place.column];
  }

  /** Scroll to where the grid was before, and on from there if the chosen span is out of sight. */
  reveal() {
    const { scroller } = this;
    scroller.scrollTop = lastVisit?.scrollTop ?? 0;
    const isChosen = this.cell.parentElement?.querySelector("[aria-selected=true]");
    const shown = isChosen ? this.cell : (scroller.querySelector("[aria-selected=true]") ?? this.cell);
    const { top, bottom, height } = shown.getBoundingClientRect();
    const frame = scroller.getBoundingClientRect();
    const isInSight = top >= frame.top + height && bottom <= frame.bottom + 1;
    if (!isInSight) scroller.scrollTop += top - (frame.top + frame.bottom) / 2;
  }

  /** Return where the user last was, or else the first chosen hour, or else the first camera's latest day. */
  #firstPlace() {
    const visited = this.lines.findIndex(({ camera, day }) => camera === lastVisit?.camera && day === lastVisit.day);
    if (lastVisit && visited >= 0) return { line: visited, column: lastVisit.column };
    const latest = this.lines.findLastIndex(({ camera }) => camera === this.lines[0].camera);
    return this.#places.get(this.scroller.querySelector("[aria-selected=true]")) ?? { line: latest, column: 0 };
  }

  /** @param {Place} place */
  #moveTo(place) {
    this.cell.tabIndex = -1;
    delete this.cell.dataset.control;
    this.#place = place;
    keepingFocus("hours", this.cell).tabIndex = 0;
    const [first, last] = this.#hours();
    for (const cell of this.scroller.querySelectorAll(".drawn")) cell.classList.remove("drawn");
    if (!this.#anchor) return;
    for (const { camera, day, cells } of this.lines) {
      if (camera !== this.lines[place.line].camera) continue;
      for (const hour of HOURS) {
        if (first <= 24 * day + hour && 24 * day + hour <= last) cells[hour + 1].classList.add("drawn");
      }
    }
  }

  /** Return the first and last hour of the span that is being drawn. A day's own cell stands for all of its hours. */
  #hours() {
    const hours = [this.#anchor ?? this.#place, this.#place].flatMap(({ line, column }) => {
      const midnight = 24 * this.lines[line].day;
      return column ? [midnight + column - 1] : [midnight, midnight + 23];
    });
    return [Math.min(...hours), Math.max(...hours)];
  }

  /** @param {Place} place */
  #isOnSameCamera(place) {
    return this.lines[place.line].camera === this.lines[this.#place.line].camera;
  }

  /** @param {PointerEvent} event */
  #press(event) {
    const place = this.#places.get(event.target);
    if (!place || event.button) return;
    event.preventDefault();
    this.#isDragging = true;
    this.#anchor = event.shiftKey && this.#isOnSameCamera(place) ? this.#place : place;
    this.#moveTo(place);
  }

  /** @param {PointerEvent} event */
  #drag(event) {
    const place = this.#places.get(event.target);
    if (this.#isDragging && place && this.#isOnSameCamera(place)) this.#moveTo(place);
  }

  #release() {
    if (this.#isDragging) this.#choose();
    this.#isDragging = false;
  }

  /** @param {KeyboardEvent} event */
  #handleKey(event) {
    if (event.key === "Enter" || event.key === " ") this.#choose();
    else if (event.key === "Escape") this.#leave();
    else if (event.key in STEPS && !event.altKey) this.#step(STEPS[event.key], event.shiftKey);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  #leave() {
    this.#anchor = null;
    this.#moveTo(this.#place);
    this.cell.blur();
  }

  /**
   * @param {[lines: number, columns: number]} step
   * @param {boolean} isExtending
   */
  #step([lines, columns], isExtending) {
    const { line, column } = this.#place;
    const passesMidnight = columns === 1 && column === 24 && line + 1 < this.lines.length;
    const place = passesMidnight
      ? { line: line + 1, column: 1 }
      : { line: clamp(line + lines, 0, this.lines.length - 1), column: clamp(column + columns, 0, 24) };
    if (isExtending && !this.#isOnSameCamera(place)) return;
    this.#anchor = isExtending ? (this.#anchor ?? this.#place) : null;
    this.#moveTo(place);
    this.cell.focus();
  }

  #choose() {
    const [first, last] = this.#hours();
    const { camera, day } = this.lines[this.#place.line];
    lastVisit = { camera, day, column: this.#place.column, scrollTop: this.scroller.scrollTop };
    choose({ when: spanOfHours(first, last), camera: this.hasOtherCameras ? camera : null });
  }
}

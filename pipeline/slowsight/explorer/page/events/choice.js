// What the user has chosen to see. It lies in the address, and every request of the view carries it.

import { reloadView } from "../address.js";
import { shownOf } from "../answers.js";
import { runJob } from "../jobs.js";
import { post } from "../server.js";

/** @typedef {import("../player/viewport.js").Box} Box */
/** @typedef {Bout & {frame: number, time: number, left: number, top: number, width: number, height: number}} EventPart */
/**
 * @typedef {object} EventFacts
 * @property {string} key Names the event in an address.
 * @property {string} camera
 * @property {string} kind
 * @property {string | null} clock The date and time at which it began, as the camera's clock read.
 * @property {number} seconds
 * @property {boolean} isStartCut Whether the footage just before it was not examined, so that it may have begun earlier.
 * @property {boolean} isEndCut
 * @property {number} rarity
 * @property {EventPart[]} parts One for each file that it runs through.
 * @property {EventPart} peak The part in which the thing shows best.
 * @property {{source: Box, stored: Box, pixelAspect: number}} picture What the peak's pictures show of the source.
 */
/** @typedef {EventPart & EventFacts} WholeEvent */
/** @typedef {{total: number, first: number, earlier: number, cut: number, events: WholeEvent[]}} EventPage */
/**
 * @typedef {object} Choice
 * @property {string | null} answer
 * @property {string[] | null} clips
 * @property {string | null} camera
 * @property {string | null} when
 * @property {string | null} kind What a model took the events for.
 * @property {string | null} label What the user called them.
 * @property {number[]} [rows]
 */
/**
 * @typedef {object} Selection
 * @property {Choice} choice
 * @property {string | null} zone
 * @property {string} order
 * @property {string} memory The name under which the ticks and the outline are remembered.
 */
/** @typedef {Answer<{unfit: Record<string, string>}>} EventsAnswer */

export const ORDERS = {
  earliest: "Earliest first",
  latest: "Latest first",
  longest: "Longest first",
  strongest: "Most striking first",
  rarest: "In unusual places first",
};

/** The name of the control that had the focus when the view was last built again. */
let focusedControl = "";

/**
 * Return what an address chooses of an answer. The events of a zone are an answer of their own, which may take a while.
 * @param {EventsAnswer | null} answer
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 * @returns {Promise<Selection>}
 */
export async function selectionOf(answer, params, signal) {
  const zone = params.get("zone");
  /** @type {string | null | undefined} */
  const answerId = answer && zone ? await runJob("events-in-zone", { answer: answer.id, zone }, signal) : answer?.id;
  const filters = {
    answer: answerId ?? null,
    camera: params.get("camera"),
    when: params.get("when"),
    kind: answer?.options.kinds ? params.get("kind") : null,
    label: params.get("label"),
  };
  const order = params.get("order") ?? "";
  return {
    choice: { ...filters, clips: shownOf({ id: "" }).clips },
    zone,
    order: Object.hasOwn(ORDERS, order) ? order : "earliest",
    memory: JSON.stringify([filters, params.get("filter")]),
  };
}

/**
 * Fetch some of the chosen events.
 * @param {Selection} selection
 * @param {{first?: number, count: number, key?: string}} which
 * @param {AbortSignal} signal
 * @returns {Promise<EventPage>}
 */
export function fetchEvents({ choice, order }, which, signal) {
  return post("whole-events", { choice, order, ...which }, signal);
}

/**
 * Change some filters, and show the first page of what they leave.
 * @param {Params} changes
 */
export function choose(changes) {
  const focused = document.activeElement;
  const isByKeyboard = focused instanceof HTMLElement && focused.matches(":focus-visible") && !isPointing;
  focusedControl = isByKeyboard ? (focused.dataset.control ?? "") : "";
  reloadView({ ...changes, first: null });
}

let isPointing = false;
for (const type of ["pointerdown", "keydown"]) {
  addEventListener(
    type,
    () => {
      isPointing = type === "pointerdown";
    },
    { capture: true },
  );
}

/**
 * Name a control, so that the keyboard's focus returns to it after it has changed a filter.
 * @template {HTMLElement} T
 * @param {string} name
 * @param {T} control
 */
export function keepingFocus(name, control) {
  control.dataset.control = name;
  return control;
}

/** @param {HTMLElement} main */
export function restoreFocus(main) {
  /** @type {HTMLElement | null} */
  const control = main.querySelector(`[data-control="${CSS.escape(focusedControl)}"]`);
  control?.focus();
  focusedControl = "";
}

// The forms and the pages of cards that the views share.

import { currentFilter, reloadView } from "../address.js";
import { currentScope, describeScope, nextScopeNote, shownOf } from "../answers.js";
import { cardGrid } from "../cards.js";
import { button, field, form, h, row, select } from "../dom.js";
import { exportButton } from "../exports.js";
import { count } from "../format.js";
import { runJob } from "../jobs.js";
import { bindKeys } from "../keys.js";
import { post } from "../server.js";
import { store } from "../store.js";

/**
 * @typedef {object} Question
 * @property {string} kind The kind of job that answers the question.
 * @property {string} action The text of the button that asks the question.
 * @property {import("../dom.js").Child[]} [fields]
 * @property {() => object | Promise<object>} [readOptions] Returns the job's options, as the fields now have them.
 * @property {HTMLElement} [scopeNote] Says which clips will be asked about. By default, those that are listed.
 */

/**
 * @typedef {object} Listing
 * @property {Answer} answer
 * @property {Shown["where"]} [where]
 * @property {import("../exports.js").Export["warning"]} [warning]
 * @property {import("../exports.js").Export["update"]} [update]
 * @property {string | null} [order] A column, after a minus if the greatest comes first.
 * @property {import("../dom.js").Child[]} [controls] What stands between the heading and the button that exports.
 */

export const CARDS_PER_PAGE = 24;

/**
 * The last value of each persistent control, by name.
 * @type {Record<string, string>}
 */
const lastValues = {};

/**
 * Return a form that asks a question of the listed clips.
 * @param {Question} question
 * @param {AbortSignal} signal
 */
export function questionForm({ kind, action, fields = [], readOptions = () => ({}), scopeNote }, signal) {
  const submitButton = h("button", { className: "primary" }, action, h("kbd", { ariaHidden: "true" }, "R"));
  const submit = async () => runJob(kind, { scope: currentScope(), ...(await readOptions()) });
  const element = form(submit, submitButton, scopeNote ?? nextScopeNote(signal), ...fields);
  bindKeys([{ keys: ["r"], help: action, action: () => element.requestSubmit() }], signal);
  return element;
}

/**
 * Make a control keep its value when the view is built again, and return the control.
 * @template {HTMLInputElement | HTMLSelectElement} T
 * @param {string} name
 * @param {T} control
 * @param {unknown} [asked] What the shown answer was asked with, which holds until the user changes the control.
 */
export function persistent(name, control, asked) {
  control.value = lastValues[name] ?? String(asked ?? control.value);
  control.addEventListener("input", () => {
    lastValues[name] = control.value;
  });
  return control;
}

/**
 * Return the fields that states and training both have, their captions, and a function that reads their values.
 * @param {"states" | "train"} kind
 * @param {Answer["options"]} asked
 */
export function segmentationFields(kind, asked = {}) {
  const captions = { by: "Tell apart by", shortest: "Shortest stretch" };
  const defaultText = kind === "train" ? "whatever does best" : "looks and movement";
  /** @type {Record<string, string>} */
  const featureOptions = { "": defaultText, appearance: "looks", motion: "movement" };
  for (const name of store.encoders) featureOptions[name] = `the network ${name}`;
  const featureSelect = persistent(`${kind} by`, select(captions.by, featureOptions, ""), asked.by);
  const shortestInput = h("input", { size: 8, placeholder: "automatic", title: "Such as 2 s or 1 min" });
  persistent(`${kind} shortest`, shortestInput, asked.shortest);
  return {
    fields: [field(captions.by, featureSelect), field(captions.shortest, shortestInput)],
    captions,
    readOptions: () => ({ by: featureSelect.value || null, shortest: shortestInput.value || null }),
  };
}

/**
 * Return one page of an answer's rows as cards, under a heading that counts them and a button that exports them.
 * @param {Listing & import("../card.js").CardStyle & Omit<import("../cards.js").GridOptions, "memory">} listing
 * @param {URLSearchParams} params The view's parameters.
 * @param {AbortSignal} signal
 */
export async function cardPage(listing, params, signal) {
  const { answer, noun, where = {}, order, controls = [], warning, update } = listing;
  const shown = shownOf(answer, where);
  const first = Number(params.get("first")) || 0;
  /** @type {{total: number, rows: Bout[]}} */
  const { total, rows } = await post("rows", { shown, order, first, count: CARDS_PER_PAGE }, signal);
  const memory = JSON.stringify([answer.id, where, currentFilter()]);
  const { element, tickedRows } = cardGrid(rows, { ...listing, memory }, signal);
  const scope = describeScope(answer);
  const exporter = exportButton("Export these", { noun, scope, shown, tickedRows, warning, update });
  const heading = row(h("h2", {}, `${count(total, noun)} ${scope}`), ...controls, exporter);
  const hasPages = first > 0 || total > CARDS_PER_PAGE;
  return h("div", {}, heading, element, hasPages && pagination(first, rows.length, total, signal));
}

/**
 * Return the buttons that turn a page of cards, and bind their keys.
 * @param {number} first The index of the page's first card.
 * @param {number} shownCount
 * @param {number} total
 * @param {AbortSignal} signal
 */
export function pagination(first, shownCount, total, signal) {
  const hasPrevious = first > 0;
  const hasNext = first + CARDS_PER_PAGE < total;
  const showPrevious = () => hasPrevious && reloadView({ first: Math.max(first - CARDS_PER_PAGE, 0) });
  const showNext = () => hasNext && reloadView({ first: first + CARDS_PER_PAGE });
  bindKeys(
    [
      { keys: ["p"], help: "The page before", action: showPrevious },
      { keys: ["n"], help: "The next page", action: showNext },
    ],
    signal,
  );
  return row(
    hasPrevious && button("Previous", showPrevious, { key: "P" }),
    h("span", { className: "muted" }, `${first + 1} to ${first + shownCount} of ${total.toLocaleString("en")}`),
    hasNext && button("Next", showNext, { key: "N" }),
  );
}

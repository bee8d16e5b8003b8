// The form of what to measure: the part of each video, the periods and the thresholds. The address holds its values.

import { reloadView } from "../address.js";
import { currentScope } from "../answers.js";
import { button, field, form, h } from "../dom.js";
import { runJob } from "../jobs.js";

/**
 * @typedef {object} Column
 * @property {string} name
 * @property {string} title
 * @property {string} unit
 * @property {string} meaning
 * @property {"text" | "number" | "count"} kind
 * @property {string | null} behind The zone or the behaviour whose stretches add up to the number.
 */
/** @typedef {"scale" | "zones" | "times" | "checks" | "sightings" | "freezing" | "crops"} Lack */
/**
 * @typedef {object} Measurement
 * @property {string} id
 * @property {number} animals
 * @property {Record<Lack, string[]>} lacking The clips that lack each thing.
 * @property {number} uncheckedDoubts
 * @property {{shorter: string[], longer: string[], ratio: number}} sizes Clips whose bodies differ by over the ratio.
 * @property {number} wellFound The share of the time for which an animal should be found.
 * @property {string[]} groupings The columns of the metadata.
 * @property {string | null} usualGrouping
 * @property {Record<string, string>} labels The title of each zone and behaviour that has stretches.
 * @property {Column[]} columns
 */
/** @typedef {Record<string, [caption: string, usual: string, help: string]>} Fields */

/** @type {Fields} */
const TIME_FIELDS = {
  start: ["From", "the start", "Where in each video to begin, such as 30 s or 1:00"],
  end: ["To", "the end", "Where in each video to stop, such as 10 min"],
  every: ["Length of a period", "all in one", "A row for each period of this length, such as 2 min"],
};
/** @type {Fields} */
const THRESHOLD_FIELDS = {
  immobile_below: ["Immobile below", "0.2 bodies/s", "A speed, such as 2 cm/s"],
  freezing_below: ["Freezing below", "2%", "The share of the pixels around the animal that may change in 0.1 s"],
  shortest: ["Shortest rest", "1 s", "The least length of immobility or freezing"],
  margin: ["Margin of a zone", "0.25 bodies", "How far an animal may briefly step out of a zone without leaving it"],
  near: ["Near within", "2 bodies", "The distance between two animals' centres, such as 10 cm"],
  following_within: ["Following within", "3 bodies", "The distance between two animals' centres, such as 20 cm"],
  facing_within: ["Facing within", "45°", "The angle to either side of straight ahead"],
  smoothing: ["Smoothing", "1", "A multiple of the smoothing that the track's jitter needs. 0 takes it as it is"],
};
const FIELDS = { ...TIME_FIELDS, ...THRESHOLD_FIELDS };
const CAPTIONS = Object.fromEntries(Object.entries(FIELDS).map(([name, [caption]]) => [name, caption]));

/**
 * Measure the listed clips. The server answers at once if it has done so, and nothing has changed since.
 * @param {{get: (name: string) => string | null | undefined}} values
 * @param {AbortSignal} signal
 * @returns {Promise<Measurement>}
 */
export async function measure(values, signal) {
  const options = Object.fromEntries(Object.keys(FIELDS).map((name) => [name, values.get(name) || null]));
  return runJob("measure-animals", { options, captions: CAPTIONS, scope: currentScope() }, signal);
}

/**
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 */
export function optionsForm(params, signal) {
  /** @type {Map<string, HTMLInputElement>} */
  const inputs = new Map();
  const unapplied = h("span", { className: "bad", role: "status", hidden: true }, "Not applied yet");

  /** @param {Fields} fields */
  function fieldsOf(fields) {
    return Object.entries(fields).map(([name, [caption, placeholder, title]]) => {
      const input = h("input", { value: params.get(name) ?? "", placeholder, title, size: 9, maxLength: 100 });
      inputs.set(name, input);
      return field(caption, input);
    });
  }

  function typedValues() {
    return new Map([...inputs].map(([name, input]) => [name, input.value.trim()]));
  }

  async function apply() {
    const values = typedValues();
    await measure(values, signal);
    reloadView({ ...Object.fromEntries(values), first: null, row: null });
  }

  function toggleThresholds() {
    thresholds.hidden = !thresholds.hidden;
    toggle.ariaExpanded = String(!thresholds.hidden);
  }

  const advice = "Lengths are in cm, mm, px or bodies. If your groups differ in size, give them in cm.";
  const thresholdFields = [...fieldsOf(THRESHOLD_FIELDS), h("p", { className: "muted" }, advice)];
  const thresholds = h("div", { className: "thresholds", hidden: true }, ...thresholdFields);
  const changed = Object.keys(THRESHOLD_FIELDS).filter((name) => params.get(name)).length;
  const toggle = button(changed ? `Thresholds (${changed} changed)` : "Thresholds", toggleThresholds);
  toggle.ariaExpanded = "false";
  const element = form(apply, ...fieldsOf(TIME_FIELDS), toggle, h("button", {}, "Apply"), unapplied, thresholds);
  element.addEventListener("input", () => {
    unapplied.hidden = [...typedValues()].every(([name, value]) => value === (params.get(name) ?? ""));
  });
  return element;
}

// The form that finds events, and the notes on what its answer leaves out.

import { field, h, select } from "../dom.js";
import { count } from "../format.js";
import { store } from "../store.js";
import { persistent, questionForm } from "../views/questions.js";
import { describeFootage, describeSelection } from "./words.js";

/** @import { EventsAnswer, Selection } from "./choice.js" */
/** @import { EventsOverview } from "./filters.js" */

const WAYS = { appearance: "anything unusual", motion: "unusual speed, in a busy scene" };
const MOST_NAMED_CLIPS = 3;

let areSettingsOpen = false;
/**
 * Whether to ignore each zone, where the user has said so since the page was opened.
 * @type {Map<string, boolean>}
 */
const ignoredByUser = new Map();

/** @param {EventsAnswer | null} answer */
function ignoredZones(answer) {
  return /** @type {string[]} */ (/** @type {unknown} */ (answer?.options.outside) ?? []);
}

/**
 * Say which of an answer's settings are not the usual ones.
 * @param {EventsAnswer} answer
 */
export function describeSettings(answer) {
  const { by, sensitivity, shortest } = answer.options;
  const ignored = ignoredZones(answer);
  const phrases = [
    by === "motion" && "only unusual speed",
    sensitivity && sensitivity !== 1 && `sensitivity ${sensitivity}`,
    shortest && `none shorter than ${Number(shortest) ? `${shortest} s` : shortest}`,
    ignored.length && `ignoring ${ignored.join(", ")}`,
  ];
  return phrases.filter(Boolean).join("; ");
}

/**
 * Return the settings' fields, and a function that reads them.
 * @param {EventsAnswer | null} answer
 * @param {string[]} zones
 */
function settingsFields(answer, zones) {
  const asked = answer?.options ?? {};
  const way = persistent("events by", select("Look for", WAYS, "appearance"), asked.by);
  const sensitivity = h("input", {
    size: 3,
    placeholder: "1",
    title: "2 finds fainter things, and 0.5 fewer. At most 10.",
  });
  const shortest = h("input", { size: 5, placeholder: "any", title: "Such as 2 s" });
  const readsWords = store.wordEncoders.length > 0;
  const kindsPlaceholder = readsWords ? "person, car, fox" : "needs a model that reads words";
  const kinds = h("input", { size: 26, placeholder: kindsPlaceholder, disabled: !readsWords });
  persistent("events sensitivity", sensitivity, asked.sensitivity);
  persistent("events shortest", shortest, asked.shortest);
  persistent("events kinds", kinds, asked.kinds);
  const isIgnored = (/** @type {string} */ zone) => ignoredByUser.get(zone) ?? ignoredZones(answer).includes(zone);
  const zoneFields = zones.map((zone) => {
    const checkbox = h("input", { type: "checkbox", checked: isIgnored(zone) });
    checkbox.onchange = () => ignoredByUser.set(zone, checkbox.checked);
    return field(`Ignore ${zone}`, checkbox);
  });
  const fields = [field("Look for", way), field("Sensitivity", sensitivity), field("Shortest event", shortest)];
  const read = () => ({
    by: way.value,
    // Text that is no number is sent as it is, so that the server names it.
    sensitivity: Number(sensitivity.value) || sensitivity.value || null,
    shortest: shortest.value.trim() || null,
    kinds: kinds.value.trim() || null,
    outside: zones.filter(isIgnored),
  });
  return { fields: [...fields, field("Kinds to name", kinds), ...zoneFields], read };
}

/**
 * Return the form that finds the events of the chosen camera and time.
 * @param {EventsAnswer | null} answer
 * @param {Selection} selection
 * @param {EventsOverview} overview
 * @param {AbortSignal} signal
 */
export function askingForm(answer, selection, { zones, footage }, signal) {
  const { camera, when } = selection.choice;
  const { fields, read } = settingsFields(answer, zones);
  const settings = h("div", { className: "row event-settings", hidden: !areSettingsOpen }, ...fields);
  const toggle = h("button", { type: "button", ariaExpanded: String(areSettingsOpen) }, "Settings");
  toggle.onclick = () => {
    areSettingsOpen = !areSettingsOpen;
    settings.hidden = !areSettingsOpen;
    toggle.ariaExpanded = String(areSettingsOpen);
  };
  const place = describeSelection({
    ...selection,
    zone: null,
    choice: { ...selection.choice, kind: null, label: null },
  });
  const amount = describeFootage(footage.seconds, footage.clips);
  const scopeNote = h(
    "span",
    { className: "muted" },
    place ? `only${place.replace(/^,/, "")} (${amount})` : `in all footage (${amount})`,
  );
  const readOptions = () => ({ camera, when, settings: read() });
  return questionForm(
    { kind: "find-events", action: "Find events", fields: [toggle, settings], readOptions, scopeNote },
    signal,
  );
}

/**
 * Return a sentence for each reason why some of the chosen clips could not be examined.
 * @param {EventsOverview["unfit"]} unfit
 */
function unfitSentences(unfit) {
  return Object.entries(unfit).map(([reason, names]) => {
    const rest = names.length - MOST_NAMED_CLIPS;
    const named = names.slice(0, MOST_NAMED_CLIPS).join(", ") + (rest > 0 ? ` and ${count(rest, "more clip")}` : "");
    return `Events cannot be found where ${reason}: ${named}.`;
  });
}

/**
 * Return a warning of the chosen footage that the answer says nothing of, or null if there is none.
 * @param {EventsAnswer} answer
 * @param {Selection} selection
 * @param {EventsOverview} overview
 */
export function unexaminedWarning(answer, { zone }, { footage, unfit, clipsWithoutZone }) {
  const { unexaminedClips, unexaminedSeconds } = footage;
  if (!unexaminedClips) return null;
  const sentences = [
    `Not examined, and so not known to be quiet: ${describeFootage(unexaminedSeconds, unexaminedClips)}.`,
    zone && clipsWithoutZone && `The zone “${zone}” is not drawn on ${count(clipsWithoutZone, "clip")}.`,
    ...unfitSentences(unfit),
    answer.outdated && `Since the events were found, ${count(answer.outdated, "clip")} changed or went.`,
    footage.canExamineMore && "Press Find events to examine what is chosen now.",
  ];
  return h("p", { className: "scope-warning", role: "status" }, sentences.filter(Boolean).join(" "));
}

// Answers, and the clips that they are about. Every caption, count and export comes from the answer that is shown.

import { currentFilter, reloadView } from "./address.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { answerIds } from "./jobs.js";
import { get } from "./server.js";
import { filteredClips, on, store } from "./store.js";

const TYPING_PAUSE_MS = 250;

/** Return the ids of the clips that the filter lists, or null if it lists all. */
function listedIds() {
  const listed = filteredClips();
  if (listed.length === store.clips.length) return null;
  return listed.filter((clip) => !clip.damaged).map((clip) => clip.id);
}

/**
 * Return the clips that a question would now be about.
 * @returns {Scope}
 */
export function currentScope() {
  const clips = listedIds();
  if (clips?.length === 0) throw new Error("No clip matches the filter. Change it, or clear it.");
  return { clips, filter: clips ? currentFilter() : "" };
}

/**
 * Return the part of an answer that lies in the listed clips, and has some values.
 * @param {{id: string}} answer
 * @param {Shown["where"]} where
 * @returns {Shown}
 */
export function shownOf(answer, where = {}) {
  return { answer: answer.id, clips: listedIds(), where };
}

/**
 * Build the view again once the user has stopped typing in the filter.
 * @param {AbortSignal} signal
 */
export function followFilter(signal) {
  let timer = 0;

  function schedule() {
    clearTimeout(timer);
    timer = setTimeout(() => reloadView({ first: null }), TYPING_PAUSE_MS);
  }

  on("filter", schedule, signal);
  signal.addEventListener("abort", () => clearTimeout(timer));
}

/**
 * Return this tab's answer of a kind, or else any tab's latest, or null.
 *
 * The view is built again when the filter changes, when this tab gets a newer answer, and when a clip is read again.
 * @template Details
 * @param {string} kind
 * @param {AbortSignal} signal
 * @returns {Promise<Answer<Details> | null>}
 */
export async function followAnswer(kind, signal) {
  const preferred = answerIds()[kind];

  function showNewerAnswer() {
    if (answerIds()[kind] !== preferred) reloadView({ first: null });
  }

  on("answers", showNewerAnswer, signal);
  followFilter(signal);
  return get("about", { kind, preferred }, signal);
}

/**
 * Return the numbers of listed clips that an answer does and does not hold for.
 * @param {Answer} answer
 */
export function countExamined(answer) {
  const listed = filteredClips();
  const examinedIds = answer.examined && new Set(answer.examined);
  const examined = examinedIds ? listed.filter((clip) => examinedIds.has(clip.id)).length : listed.length;
  return { examined, unexamined: listed.length - examined };
}

/**
 * Say which clips the shown part of an answer lies in, such as "in 3 of 11 clips".
 * @param {Answer} answer
 */
export function describeScope(answer) {
  const { examined } = countExamined(answer);
  const all = count(store.clips.length, "clip");
  return examined === store.clips.length ? `in ${all}` : `in ${examined.toLocaleString("en")} of ${all}`;
}

/**
 * Return a note on the listed clips that an answer says nothing of, or null if there are none.
 * @param {Answer} answer
 */
export function scopeWarning(answer) {
  const { unexamined } = countExamined(answer);
  if (!unexamined) return null;
  const sentences = [`This says nothing of ${count(unexamined, "listed clip")}.`];
  if (answer.filter) sentences.push(`It was asked under the filter “${answer.filter}”.`);
  if (answer.outdated) sentences.push(`Since it was asked, ${count(answer.outdated, "clip")} changed or went.`);
  if (!answer.filter && !answer.outdated) sentences.push("Clips that are new, unfit or not ready were left out.");
  else sentences.push("Ask again to include what is listed now.");
  return h("p", { className: "scope-warning", role: "status" }, sentences.join(" "));
}

/**
 * Return an element that says which clips the next question would be about. It belongs beside the button that asks.
 * @param {AbortSignal} signal
 */
export function nextScopeNote(signal) {
  const note = h("span", { className: "muted" });

  function update() {
    const listed = filteredClips().length;
    if (listed < store.clips.length) note.textContent = `in the ${count(listed, "listed clip")}`;
    else note.textContent = listed > 1 ? "in all clips" : "";
  }

  on("filter", update, signal);
  update();
  return note;
}

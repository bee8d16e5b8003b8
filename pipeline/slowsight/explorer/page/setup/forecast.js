// What was found in the folder, and what a run would do with it.

import { field, fill, h } from "../dom.js";
import { count } from "../format.js";
import { isAbort, messageOf } from "../notices.js";
import { askQuietly, latestOnly, shortList } from "./asking.js";

/** @import { Draft, OfferedFile } from "./draft.js" */
/**
 * @typedef {object} Camera
 * @property {string} name
 * @property {number} clips
 * @property {Record<string, number>} clock_from The number of clips that each kind of clock dates.
 * @property {string | null} first
 * @property {string | null} last
 */
/**
 * @typedef {object} Forecast
 * @property {Record<string, {seconds: number, failure: string | null}>} toRead By the file's id.
 * @property {number} frames
 * @property {string} disk
 * @property {string} memory
 * @property {boolean} learns
 * @property {number} replaced Stored files that would be read again.
 * @property {number} differing Stored files that were read otherwise than a new one would be.
 * @property {number} reclocked Stored files whose camera or time zone would change.
 * @property {Camera[]} cameras
 * @property {string[]} notes
 */

/** @type {[start: string, words: string][]} */
const CLOCKS = [
  ["name", "the files' names"],
  ["tag", "the date inside the files"],
  ["folder", "the folders' names"],
];

/** @param {number} seconds */
function lengthInWords(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 100) return `${Math.round(seconds)} s`;
  return minutes < 100 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** @param {string} origin The library's name for a clock, which may go on after a comma. */
function clockInWords(origin) {
  const [start, words] = CLOCKS.find(([start]) => origin.startsWith(start)) ?? ["", ""];
  return words + origin.slice(start.length);
}

/** @param {Camera} camera */
function describeCamera({ name, clips, clock_from: origins, first, last }) {
  const title = h("b", {}, name);
  if (!first || !last) return [title, `, ${count(clips, "file")}: no date or time was found.`];
  const [from, to] = [first, last].map((moment) => moment.slice(0, "2026-03-01T22:00".length).replace("T", " "));
  const { none, ...clocks } = origins;
  const source = Object.keys(clocks).map(clockInWords).join("; ");
  const undated = none ? ` No time was found for ${count(none, "file")}.` : "";
  return [title, `, ${count(clips, "file")}: ${from} to ${to}, from ${source}.${undated}`];
}

/**
 * @param {Draft} draft
 * @param {Forecast | null} forecast
 */
function describeFiles(draft, forecast) {
  const { files } = draft.survey;
  const included = files.filter((file) => !draft.leavesOut(file));
  const stored = included.filter((file) => file.isStored).length;
  const lengths = included.map((file) => forecast?.toRead[file.id]?.seconds || file.seconds);
  const seconds = lengths.reduce((sum, length) => sum + length, 0);
  const total = lengths.includes(0) ? `at least ${lengthInWords(seconds)}` : `${lengthInWords(seconds)} in all`;
  const length = forecast && seconds > 0 ? `, ${total}` : "";
  const parts = [`${count(included.length, "file")}${length}.`];
  if (stored) parts.push(`In the store: ${stored.toLocaleString("en")}.`);
  const added = included.filter((file) => !file.isStored && !file.failure).length;
  if (stored) parts.push(`New: ${added.toLocaleString("en")}.`);
  if (included.length < files.length) parts.push(`Left out: ${files.length - included.length}.`);
  return parts.join(" ");
}

/**
 * @param {Draft} draft
 * @param {Forecast} forecast
 */
function unreadableFiles(draft, { toRead }) {
  const failureOf = (/** @type {OfferedFile} */ file) => (toRead[file.id] ?? file).failure;
  const files = draft.survey.files.filter((file) => !draft.leavesOut(file) && failureOf(file));
  if (!files.length) return null;
  const list = shortList(files, (file) => [h("b", {}, file.name), ": ", failureOf(file)]);
  return h("div", { className: "setup-warning" }, `${count(files.length, "file")} cannot be used:`, list);
}

/**
 * Return a checkbox for one of the draft's switches.
 * @param {Draft} draft
 * @param {"again" | "retry"} name
 * @param {string} caption
 */
function switchField(draft, name, caption) {
  const input = h("input", { type: "checkbox", name, checked: draft.chosen[name] });
  input.onchange = () => draft.update({ [name]: input.checked });
  return field(caption, input);
}

/** @param {Draft} draft */
function retryField(draft) {
  const setAside = draft.survey.files.filter((file) => file.failure && !draft.leavesOut(file));
  return setAside.length > 0 && switchField(draft, "retry", `Try again: ${count(setAside.length, "file")} set aside`);
}

/** @param {Forecast} forecast */
function describeRun({ toRead, frames, disk, memory, learns }) {
  const files = Object.values(toRead).filter((file) => !file.failure).length;
  if (!files) return `There is nothing new to read.${learns ? " A run would only analyse what is stored." : ""}`;
  const reading = `The run reads ${count(files, "file")}, about ${count(frames, "frame")}`;
  const learning = learns ? ", and learns what the footage looks like" : "";
  return `${reading}${learning}. It needs up to ${disk} of disk and about ${memory} of memory.`;
}

/**
 * Return what becomes of the stored files, if the choices do not fit them.
 * @param {Draft} draft
 * @param {Forecast} forecast
 */
function storedFiles(draft, { differing, replaced, reclocked }) {
  const lines = [
    differing > 0 && h("p", {}, `The store has ${count(differing, "file")} read with other choices.`),
    (differing > 0 || draft.chosen.again) && switchField(draft, "again", "Use these choices for stored files too"),
    replaced > 0 && h("p", {}, `${count(replaced, "stored file")} will be read again. You will be asked first.`),
    reclocked > 0 && h("p", {}, `The clock or camera of ${count(reclocked, "stored file")} will change.`),
  ];
  return lines.some(Boolean) && h("div", { className: "setup-warning" }, ...lines);
}

/**
 * Return the elements that say what was found and what the run will take. They follow the choices.
 * @param {Draft} draft
 * @param {AbortSignal} signal
 */
export function forecastPanels(draft, signal) {
  const found = h("p", {}, describeFiles(draft, null));
  const plan = h("section", { className: "setup-plan", ariaLabel: "What the run will do" });
  const nextSignal = latestOnly(signal);

  /** @param {Forecast} forecast */
  function show(forecast) {
    const focused = plan.querySelector("input:focus")?.getAttribute("name");
    found.textContent = describeFiles(draft, forecast);
    fill(
      plan,
      draft.kind === "camera" && shortList(forecast.cameras, describeCamera),
      unreadableFiles(draft, forecast),
      retryField(draft),
      storedFiles(draft, forecast),
      ...forecast.notes.map((note) => h("p", { className: "muted" }, note)),
      draft.kind !== null && h("p", {}, describeRun(forecast)),
    );
    [...plan.querySelectorAll("input")].find((input) => input.name === focused)?.focus();
  }

  async function refresh() {
    plan.ariaBusy = "true";
    try {
      show(await askQuietly("setup-forecast", { choices: draft.choices() }, nextSignal()));
    } catch (error) {
      if (isAbort(error)) return;
      fill(plan, h("p", { className: "bad", role: "alert" }, messageOf(error)));
    }
    plan.ariaBusy = null;
  }

  fill(plan, h("p", { className: "muted" }, "Looking at the files…"));
  draft.listeners.push(refresh);
  refresh();
  return { found, plan };
}

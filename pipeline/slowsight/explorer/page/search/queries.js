// What a search is for: a moment or a range of a clip, a dropped file, or words. Each has its own picture and controls.

import { boutLink, parseSpan, reloadView } from "../address.js";
import { boutPreview } from "../card.js";
import { field, h, select } from "../dom.js";
import { runJob } from "../jobs.js";
import { apiUrl } from "../server.js";
import { clips, filteredClips, store } from "../store.js";

/**
 * @typedef {object} Query
 * @property {"search" | "search-file" | "search-words"} kind The kind of job that runs the query.
 * @property {{by?: string} & Record<string, unknown>} options The job's options.
 * @property {string} title
 * @property {HTMLElement | null} preview
 * @property {import("../dom.js").Child[]} controls
 */

const OWN_WAYS = { appearance: "looks", motion: "movement" };

/**
 * Say what a search goes by, such as "looks".
 * @param {string} by
 */
export function nameOfWay(by) {
  return by === "appearance" || by === "motion" ? OWN_WAYS[by] : `the model “${by}”`;
}

/**
 * Return the way of searching that the address names, or else the first, and a field to choose among several.
 * @param {string[]} ways
 * @param {URLSearchParams} params
 */
function chooseWay(ways, params) {
  const by = ways.find((way) => way === params.get("by")) ?? ways[0];
  const names = Object.fromEntries(ways.map((way) => [way, nameOfWay(way)]));
  const waySelect = select("Search by", names, by, (way) => reloadView({ by: way, k: null }));
  return { by, wayField: ways.length > 1 && field("Search by", waySelect) };
}

/**
 * @param {Clip} clip
 * @param {Span} range
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 * @returns {Query}
 */
function rangeQuery(clip, [start, stop], params, signal) {
  const bout = { clip: clip.id, start: 0, end: 0, start_frame: start, stop_frame: stop };
  const { by, wayField } = chooseWay(["appearance", "motion", ...store.encoders], params);
  const othersCheckbox = h("input", { type: "checkbox", checked: params.has("others") });
  othersCheckbox.onchange = () => reloadView({ others: othersCheckbox.checked, k: null });
  const frames = stop - start > 1 ? `frames ${start} to ${stop - 1}` : `frame ${start}`;
  return {
    kind: "search",
    options: { clip: clip.id, start, stop, by, other_clips: othersCheckbox.checked },
    title: `Like ${frames} of ${clip.name}`,
    preview: h("a", { href: boutLink(bout), ariaLabel: "Watch what is searched for" }, boutPreview(bout, signal)),
    controls: [wayField, store.clips.length > 1 && field("Only other clips", othersCheckbox)],
  };
}

/**
 * Return the clip whose background a picture is said to share, and a field to choose that clip.
 * @param {URLSearchParams} params
 */
function chooseBackground(params) {
  const chosen = clips.get(params.get("background") ?? "");
  const offered = [...filteredClips().filter((clip) => !clip.damaged), ...(chosen ? [chosen] : [])];
  const names = Object.fromEntries([["", "whichever fits"], ...offered.map((clip) => [clip.id, clip.name])]);
  const clipSelect = select("Background", names, chosen?.id ?? "", (id) => reloadView({ background: id, k: null }));
  return { background: chosen?.id, backgroundField: field("It has the background of", clipSelect) };
}

/**
 * @param {string} file The id of an uploaded file.
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 * @returns {Promise<Query>}
 */
async function fileQuery(file, params, signal) {
  /** @type {{name: string, isVideo: boolean}} */
  const { name, isVideo } = await runJob("dropped-file", { file }, signal);
  const preview = h("img", { className: "loop", alt: name, src: apiUrl("dropped-preview", { file }) });
  const kind = "search-file";
  if (isVideo) return { kind, options: { file }, title: `Where ${name} comes from`, preview, controls: [] };
  const { by, wayField } = chooseWay(["appearance", ...store.encoders], params);
  const choice = store.removesBackgrounds && by === "appearance" ? chooseBackground(params) : null;
  const options = { file, by, background: choice?.background };
  return { kind, options, title: `Like ${name}`, preview, controls: [wayField, choice?.backgroundField] };
}

/**
 * @param {string} words
 * @param {URLSearchParams} params
 * @returns {Query}
 */
function wordsQuery(words, params) {
  const { by, wayField } = chooseWay(store.wordEncoders, params);
  const title = `Most like “${words}”`;
  return { kind: "search-words", options: { words, by }, title, preview: null, controls: [wayField] };
}

/**
 * Return the query that the view's parameters describe, or null if they describe none.
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 */
export async function readQuery(params, signal) {
  const clip = clips.get(params.get("clip") ?? "");
  const range = parseSpan(params.get("range"));
  const file = params.get("file");
  const words = params.get("words");
  if (clip && range) return rangeQuery(clip, range, params, signal);
  if (file) return fileQuery(file, params, signal);
  if (words && store.wordEncoders.length) return wordsQuery(words, params);
  return null;
}

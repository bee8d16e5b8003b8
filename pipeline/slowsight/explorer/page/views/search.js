// The view that finds footage like a moment, a range, a picture or a video.

import { boutLink, navigate, parseSpan, reloadView, viewLink } from "../address.js";
import { currentScope, nextScopeNote, shownOf } from "../answers.js";
import { boutPreview } from "../card.js";
import { cardGrid } from "../cards.js";
import { button, emptyState, field, filePicker, fill, h, row, select } from "../dom.js";
import { exportButton } from "../exports.js";
import { formatTime } from "../format.js";
import { runJob, upload } from "../jobs.js";
import { isAbort, messageOf, showError } from "../notices.js";
import { post } from "../server.js";
import { clips, filteredClips, store } from "../store.js";

/**
 * @typedef {object} Query
 * @property {"search" | "search-file"} kind The kind of job that runs the query.
 * @property {object} options The job's options.
 * @property {string} title
 * @property {HTMLElement | null} preview
 * @property {HTMLElement[]} controls
 * @property {string} noHitsAdvice
 */

const DEFAULT_HITS = 24;
const MAX_HITS = 192;
const FEATURE_OPTIONS = { appearance: "By appearance", motion: "By motion" };

/**
 * Upload a picture or a video, and show the search for it.
 * @param {File} file
 */
export async function searchForFile(file) {
  const fileId = await upload(file, "footage");
  navigate("search", { file: fileId, name: file.name });
}

/** @param {Bout} hit */
function describeHit(hit) {
  if (hit.similarity !== undefined) return `Similarity ${hit.similarity.toFixed(2)}`;
  const match = `From ${formatTime(hit.query_start ?? 0)} in yours, at ${hit.speed?.toFixed(1)}×`;
  return hit.mirrored ? `${match}, mirrored` : match;
}

/**
 * Return the query for a range of a clip in the store.
 * @param {Clip} clip
 * @param {Span} range
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 * @returns {Query}
 */
function rangeQuery(clip, [start, stop], params, signal) {
  const bout = { clip: clip.id, start: 0, end: 0, start_frame: start, stop_frame: stop };
  const by = params.get("by") ?? "appearance";
  const featureSelect = select("Search by", FEATURE_OPTIONS, by, (value) => reloadView({ by: value }));
  const othersCheckbox = h("input", { type: "checkbox", checked: params.has("others") });
  othersCheckbox.onchange = () => reloadView({ others: othersCheckbox.checked });
  const frames = stop - start > 1 ? `frames ${start} to ${stop - 1}` : `frame ${start}`;
  return {
    kind: "search",
    options: { clip: clip.id, start, stop, by, other_clips: othersCheckbox.checked },
    title: `Like ${frames} of ${clip.name}`,
    preview: h("a", { href: boutLink(bout), ariaLabel: "Watch it" }, boutPreview(bout, signal)),
    controls: [featureSelect, field("Only other clips", othersCheckbox)],
    noHitsAdvice: "Try the other way of searching, or more clips.",
  };
}

/**
 * Return the query for an uploaded file. If the store removes backgrounds, the user may choose which clip's to remove.
 * @param {URLSearchParams} params
 * @returns {Query}
 */
function fileQuery(params) {
  const usableClips = filteredClips().filter((clip) => !clip.damaged);
  const background = (store.removesBackgrounds && params.get("background")) || null;
  const controls = [];
  if (store.removesBackgrounds) {
    const clipNames = Object.fromEntries([["", "Whichever fits"], ...usableClips.map((clip) => [clip.id, clip.name])]);
    const backgroundSelect = select("Background", clipNames, background ?? "", (id) => reloadView({ background: id }));
    controls.push(field("A picture has the background of", backgroundSelect));
  }
  return {
    kind: "search-file",
    options: { file: params.get("file"), background },
    title: `Like ${params.get("name")}`,
    preview: null,
    controls,
    noHitsAdvice: "This footage is not in the clips that were searched.",
  };
}

/**
 * Return the query that the view's parameters describe, or null if they describe none.
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 */
function readQuery(params, signal) {
  const clip = clips.get(params.get("clip") ?? "");
  const range = parseSpan(params.get("range"));
  if (clip && range) return rangeQuery(clip, range, params, signal);
  if (params.has("file")) return fileQuery(params);
  return null;
}

function instructions() {
  const watchLink = h("a", { href: viewLink("watch") }, "Watch a clip");
  const advice =
    ", and press F for what looks like a moment or a range, or M for what moves like it. " +
    "Or drop a file on this page: a picture finds frames like it, and a video finds where it comes from.";
  return emptyState("What shall it find?", watchLink, advice);
}

/** @param {unknown} error */
function failureMessage(error) {
  const retryButton = button("Try again", () => reloadView());
  if (isAbort(error)) return emptyState("The search was cancelled", retryButton);
  return emptyState("The search failed", `${messageOf(error)} `, retryButton);
}

/** @type {ShowView} */
async function show(main, params, signal) {
  const fileButton = filePicker("Choose a picture or a video", (file) => searchForFile(file).catch(showError));
  const query = readQuery(params, signal);
  if (!query) {
    const message = instructions();
    message.append(fileButton);
    fill(main, message);
    return;
  }
  const controls = row(...query.controls, nextScopeNote(signal), fileButton);
  const header = h("div", { className: "query" }, query.preview, h("div", {}, h("h1", {}, query.title), controls));
  const results = h("div");
  fill(main, header, results);
  const hitLimit = Number(params.get("k")) || DEFAULT_HITS;
  try {
    const body = { ...query.options, k: hitLimit, scope: currentScope() };
    /** @type {{answer: string}} */
    const { answer } = await runJob(query.kind, body, signal);
    const shown = shownOf({ id: answer });
    /** @type {{rows: Bout[]}} */
    const { rows: hits } = await post("rows", { shown, count: hitLimit }, signal);
    if (!hits.length) {
      fill(results, emptyState("Nothing was found", query.noHitsAdvice));
      return;
    }
    const memory = JSON.stringify([query.options, body.scope.filter]);
    const { element, tickedRows } = cardGrid(hits, { memory, noun: "hit", describe: describeHit }, signal);
    controls.append(exportButton("Export these", { noun: "hit", scope: "", shown, tickedRows, hasSummary: false }));
    fill(results, element);
    const mayHaveMore = hits.length === hitLimit && hitLimit < MAX_HITS;
    if (mayHaveMore) results.append(button("More hits", () => reloadView({ k: 2 * hitLimit })));
  } catch (error) {
    fill(results, failureMessage(error));
  }
}

/** @type {View} */
export const searchView = { title: "Search", needs: "model", panels: ["clips", "labels"], show };

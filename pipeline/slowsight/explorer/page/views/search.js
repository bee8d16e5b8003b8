// The view that finds footage like a moment, a range, a picture, a video or some words.

import { navigate, reloadView, replaceParams, viewLink } from "../address.js";
import { followFilter } from "../answers.js";
import { button, emptyState, filePicker, fill, form, h, row } from "../dom.js";
import { upload } from "../jobs.js";
import { bindKeys } from "../keys.js";
import { isAbort, messageOf, notify, showError } from "../notices.js";
import { describeHits, describeLeftOut } from "../search/captions.js";
import { hitList } from "../search/hits.js";
import { readQuery } from "../search/queries.js";
import { keepScroll } from "../search/scrolling.js";
import { MOST_HITS, memoryOf, recallOrSearch, search } from "../search/searching.js";
import { store } from "../store.js";

/** @import { Query } from "../search/queries.js" */
/** @import { Found } from "../search/searching.js" */

const DEFAULT_HITS = 24;
const DEFAULT_ENCODER_HITS = 8; // A network looks at several frames for each hit, which takes seconds.
const TABLE_SUFFIX = /\.(csv|tsv|xlsx)$/i;
const NO_WORDS =
  "Searching in words needs a model that knows both pictures and words, and this store has none. " +
  "It cannot be added from this page: the manual's chapter “Pretrained networks, and words” says how.";

/**
 * Upload a picture or a video, and show the search for it.
 * @param {File} file
 */
export async function searchForFile(file) {
  navigate("search", { file: await upload(file, "footage") });
}

/**
 * Take any dropped file but a table. The server knows more formats than a browser does, and goes by what a file holds.
 * @param {File} file
 */
function takeFile(file) {
  if (TABLE_SUFFIX.test(file.name)) return false;
  searchForFile(file).catch(showError);
  return true;
}

/**
 * Return the box in which to search in words, and bind the key that reaches it.
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 */
function wordsForm(params, signal) {
  const value = params.get("words") ?? "";
  const input = h("input", {
    ariaLabel: "Words to search for",
    placeholder: "Such as: a red car",
    maxLength: 500,
    value,
  });

  function submit() {
    const words = input.value.trim();
    if (!words) throw new Error("Type the words to search for.");
    navigate("search", { words, by: params.has("words") ? params.get("by") : null });
  }

  function focus() {
    input.focus();
    input.select();
  }

  bindKeys([{ keys: ["w"], help: "Search in words", action: focus }], signal);
  return form(submit, input, h("button", {}, "Search in words", h("kbd", { ariaHidden: "true" }, "W")));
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
  return emptyState("Nothing was searched", `${messageOf(error)} `, retryButton);
}

/** @param {Answer} answer */
function noHitsMessage(answer) {
  const advice =
    answer.options.query === "video"
      ? "A video is found by what moves in it. One that is turned, played backwards or nearly still is missed."
      : "What you search for is never a hit itself. Try another way of searching, or more clips.";
  return emptyState(describeHits(answer), advice);
}

/**
 * Fill an element with a query's hits. More hits, or newer ones, take their place without a change of the view.
 * @param {HTMLElement} main The element that scrolls.
 * @param {HTMLElement} results
 * @param {Query} query
 * @param {number} firstLimit
 * @param {AbortSignal} signal
 */
async function showHits(main, results, query, firstLimit, signal) {
  const memory = memoryOf(query);
  let listController = new AbortController();
  let isSearching = false;

  /** @param {number} k */
  async function searchAgain(k) {
    if (isSearching) return;
    isSearching = true;
    try {
      showFound(await search(query, k, signal));
      replaceParams({ k });
    } catch (error) {
      showError(error);
    }
    isSearching = false;
  }

  /** @param {Found} found */
  function showFound(found) {
    listController.abort();
    listController = new AbortController();
    const listSignal = AbortSignal.any([signal, listController.signal]);
    const { answer, hits } = found;
    const k = Number(answer.options.k ?? firstLimit);
    const { sentences, isOutOfDate } = describeLeftOut(answer);
    const againButton = isOutOfDate && button("Search again", () => searchAgain(k));
    const note = h("p", { className: "scope-warning", role: "status" }, sentences.join(" "), " ", againButton);
    const list = hits.length ? hitList(found, memory, listSignal) : [noHitsMessage(answer)];
    fill(results, (sentences.length > 0 || isOutOfDate) && note, ...list);
    if (hits.length === answer.options.k && k < MOST_HITS) {
      const showMore = () => searchAgain(Math.min(2 * k, MOST_HITS));
      results.append(button("More hits", showMore, { key: "N" }));
      bindKeys([{ keys: ["n"], help: "More hits", action: showMore }], listSignal);
    }
    keepScroll(main, memory, listSignal);
  }

  showFound(await recallOrSearch(query, firstLimit, signal));
}

/**
 * @param {Query} query
 * @param {URLSearchParams} params
 */
function hitLimit({ options }, params) {
  const asked = Number(params.get("k"));
  if (Number.isInteger(asked) && asked > 0) return Math.min(asked, MOST_HITS);
  return store.encoders.includes(options.by ?? "") ? DEFAULT_ENCODER_HITS : DEFAULT_HITS;
}

/** @type {ShowView} */
async function show(main, params, signal) {
  const fileButton = filePicker("Choose a picture or a video", (file) => searchForFile(file).catch(showError));
  const hasWords = store.wordEncoders.length > 0;
  if (!hasWords)
    bindKeys([{ keys: ["w"], help: "Search in words", action: () => notify(NO_WORDS, "warning") }], signal);
  const starters = row(hasWords && wordsForm(params, signal), fileButton);
  const results = h("div");
  fill(main, starters, results);
  followFilter(signal);
  try {
    const query = await readQuery(params, signal);
    if (!query) {
      const message = instructions();
      message.append(starters, hasWords ? "" : h("p", {}, NO_WORDS));
      fill(main, message);
      return;
    }
    const about = h("div", {}, h("h1", {}, query.title), row(...query.controls, starters));
    fill(main, h("div", { className: "query" }, query.preview, about), results);
    await showHits(main, results, query, hitLimit(query, params), signal);
  } catch (error) {
    fill(results, failureMessage(error));
  }
}

/** @type {View} */
export const searchView = { title: "Search", needs: "model", panels: ["clips", "labels"], show, takeFile };

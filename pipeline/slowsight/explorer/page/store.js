// What the page knows of the store, and the events that tell of changes.

import { currentFilter } from "./address.js";
import { get } from "./server.js";

/**
 * What has changed:
 * - "store": the overview of the store.
 * - "renumbered": a clip's version, so its frame numbers may mean other frames.
 * - "filter": the clip filter.
 * - "labels": the labels on the server.
 * - "palette": the list of labels on the page, or their totals.
 * - "answers": the answer to a question.
 * - "theme": the choice of light or dark.
 * @typedef {"store" | "renumbered" | "filter" | "labels" | "palette" | "answers" | "theme"} Topic
 */

/** @type {Overview} */
export let store;
/**
 * The store's clips, by id.
 * @type {Map<string, Clip>}
 */
export let clips = new Map();

const eventBus = new EventTarget();
let latestLoad = Promise.resolve();

/**
 * Call the listeners of a topic.
 * @param {Topic} topic
 */
export function emit(topic) {
  eventBus.dispatchEvent(new Event(topic));
}

/**
 * Listen to a topic until the signal is aborted.
 * @param {Topic} topic
 * @param {() => unknown} listener
 * @param {AbortSignal} [signal]
 */
export function on(topic, listener, signal) {
  eventBus.addEventListener(topic, listener, { signal });
}

/** Fetch the overview of the store, and tell the listeners if it has changed. */
export function loadStore() {
  // One request follows another, so that an older overview never replaces a newer one.
  latestLoad = latestLoad.then(fetchOverview, fetchOverview);
  return latestLoad;
}

async function fetchOverview() {
  /** @type {Overview | null} */
  const overview = await get("store", { known: store?.revision });
  if (!overview) return;
  const isRenumbered = overview.clips.some(hasNewVersion);
  store = overview;
  clips = new Map(store.clips.map((clip) => [clip.id, clip]));
  emit("store");
  if (isRenumbered) emit("renumbered");
}

/** @param {Clip} clip */
function hasNewVersion(clip) {
  const known = clips.get(clip.id);
  return known !== undefined && known.version !== clip.version;
}

/** Return the clips whose names hold every word of the filter. */
export function filteredClips() {
  const words = currentFilter().toLowerCase().split(/\s+/);
  return store.clips.filter((clip) => {
    const name = clip.name.toLowerCase();
    return words.every((word) => name.includes(word));
  });
}

// Each view's address. The address lies after the #, so a reload and the back button find the same view.

import { queryString } from "./server.js";

// The address of the view on the screen. After the address changes, the old view must not write to the new address.
let shownHash = location.hash;
addEventListener("hashchange", () => {
  shownHash = location.hash;
});

/**
 * Return the view and the parameters that an address names.
 * @param {string} hash
 */
export function routeOf(hash) {
  const [view, search] = hash.replace(/^#\/?/, "").split("?");
  return { view: view || "watch", params: new URLSearchParams(search) };
}

export function currentRoute() {
  return routeOf(location.hash);
}

/** Return the text of the clip filter, which is part of every view's address. */
export function currentFilter() {
  return currentRoute().params.get("filter") ?? "";
}

/**
 * Return a view's address, with the current clip filter.
 * @param {string} view
 * @param {Params} params
 */
export function viewLink(view, params = {}) {
  return `#/${view}?${queryString({ ...params, filter: currentFilter() })}`;
}

/**
 * Return the address at which to watch a bout from its start.
 * @param {Bout} bout
 */
export function boutLink(bout) {
  const range = `${bout.start_frame}-${bout.stop_frame}`;
  return viewLink("watch", { clip: bout.clip, frame: bout.start_frame, range });
}

/**
 * Show a view. It is built again even if the address is already the same.
 * @param {string} view
 * @param {Params} params
 */
export function navigate(view, params = {}) {
  const hash = viewLink(view, params);
  if (location.hash === hash) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = hash;
}

/**
 * Build the current view again, with some of its parameters changed.
 * @param {Params} changes
 */
export function reloadView(changes = {}) {
  const { view, params } = currentRoute();
  navigate(view, { ...Object.fromEntries(params), ...changes });
}

/**
 * Write a change that the view has already made into the address, without a new step in the history.
 * @param {Params} changes
 */
export function replaceParams(changes) {
  if (location.hash !== shownHash) return;
  const { view, params } = currentRoute();
  const search = queryString({ ...Object.fromEntries(params), ...changes });
  history.replaceState(null, "", `#/${view}?${search}`);
  shownHash = location.hash;
}

/**
 * Name another view in the address, before any is shown, without a new step in the history.
 * @param {string} view
 */
export function replaceView(view) {
  history.replaceState(null, "", viewLink(view));
  shownHash = location.hash;
}

/**
 * Parse a span of frames such as "10-25". Return null if the text is not a span.
 * @param {string | null} text
 * @returns {Span | null}
 */
export function parseSpan(text) {
  const match = /^(\d+)-(\d+)$/.exec(text ?? "");
  if (!match) return null;
  const start = Number(match[1]);
  const stop = Number(match[2]);
  return start < stop ? [start, stop] : null;
}

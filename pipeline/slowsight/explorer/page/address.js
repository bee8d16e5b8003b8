// Each view's address. It lies after the #, so a reload and the back button find the same view.

import { query } from "./server.js";

// Between a change of address and the showing of its view, the old view must not write to it.
let shown = location.hash;
addEventListener("hashchange", () => {
  shown = location.hash;
});

export function current() {
  const [view, search] = location.hash.replace(/^#\/?/, "").split("?");
  return { view: view || "watch", params: new URLSearchParams(search) };
}

/** The filter of clips stays from view to view. @param {string} view @param {Params} params */
export function link(view, params = {}) {
  return `#/${view}?${query({ ...params, filter: current().params.get("filter") })}`;
}

/** @param {string} view @param {Params} params */
export function go(view, params = {}) {
  if (location.hash === link(view, params)) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = link(view, params);
}

/** Show this view again, with some of its parameters changed. @param {Params} changes */
export function revisit(changes = {}) {
  const { view, params } = current();
  go(view, { ...Object.fromEntries(params), ...changes });
}

/** Note a change that the view has already made, without a new step in the history. @param {Params} changes */
export function remember(changes) {
  if (location.hash !== shown) return;
  const { view, params } = current();
  history.replaceState(null, "", `#/${view}?${query({ ...Object.fromEntries(params), ...changes })}`);
  shown = location.hash;
}

/** @param {string | null} text @returns {Span | null} */
export function spanIn(text) {
  const match = /^(\d+)-(\d+)$/.exec(text ?? "");
  return match && Number(match[1]) < Number(match[2]) ? [Number(match[1]), Number(match[2])] : null;
}

/** The address at which to watch a bout. @param {Bout} bout */
export function linkTo(bout) {
  const range = `${bout.start_frame}-${bout.stop_frame}`;
  return link("watch", { clip: bout.clip, frame: bout.frame ?? bout.start_frame, range });
}

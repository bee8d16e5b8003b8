// Work on the server whose progress is shown in place, and words that the parts of Set up share.

import { h } from "../dom.js";
import { count } from "../format.js";
import { get, post } from "../server.js";

const MAX_LISTED = 100;

/**
 * Run a job with no notice, and return its result. It is cancelled if the signal is aborted.
 * @template T
 * @param {string} kind
 * @param {object} body
 * @param {AbortSignal} signal
 * @returns {Promise<T>}
 */
export async function askQuietly(kind, body, signal) {
  /** @type {Job} */
  let job = await post(kind, body);
  while (job.outcome === "running" && !signal.aborted) job = await get("job", { job: job.id });
  if (job.outcome === "running") await post("cancel", { job: job.id });
  signal.throwIfAborted();
  if (job.outcome !== "done") throw new Error(job.error ?? "This was cancelled.");
  return /** @type {T} */ (job.result);
}

/**
 * Return a function that gives a new signal at each call, and aborts the one that it gave before.
 * @param {AbortSignal} outer Aborts them all.
 */
export function latestOnly(outer) {
  let controller = new AbortController();
  return () => {
    controller.abort();
    controller = new AbortController();
    return AbortSignal.any([outer, controller.signal]);
  };
}

/**
 * Return a list that stops after its first items, and says how many more there are.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => import("../dom.js").Child[]} describe
 */
export function shortList(items, describe) {
  const listed = items.slice(0, MAX_LISTED).map((item) => h("li", {}, ...describe(item)));
  const more = items.length - listed.length;
  return h("ul", { className: "setup-list" }, ...listed, more > 0 && h("li", {}, `And ${count(more, "other")}.`));
}

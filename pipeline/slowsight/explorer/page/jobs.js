// Long work on the server, with its progress and a way to cancel it.

import { button, byId, h } from "./dom.js";
import { notify, showError } from "./notices.js";
import { apiUrl, get, post, request } from "./server.js";
import { readForTab, writeForTab } from "./storage.js";
import { emit } from "./store.js";

const MAX_UPLOAD_BYTES = { footage: 500e6, table: 32e6 };
const BYTES_PER_MB = 1e6;
const FORGET_DELAY_MS = 2000;

/**
 * Add a progress bar to the notices, and return its elements.
 * @param {string} title
 * @param {() => unknown} cancel
 */
function showProgress(title, cancel) {
  const text = h("span", {}, title);
  const bar = h("progress", { ariaLabel: title });
  const element = h("div", { className: "notice job" }, text, bar, button("Cancel", cancel));
  byId("notices").append(element);
  return { element, text, bar };
}

/**
 * Show a job's progress until the job ends, and return the ended job.
 * @param {Job} job
 * @param {AbortSignal} [signal] Cancels the job.
 */
async function pollUntilEnded(job, signal) {
  const { id, title } = job;
  const cancel = () => post("cancel", { job: id }).catch(showError);
  const progress = showProgress(title, cancel);
  try {
    while (job.outcome === "running") {
      progress.text.textContent = job.step ?? title;
      if (job.total && job.done) progress.bar.value = job.done / job.total;
      else progress.bar.removeAttribute("value");
      if (signal?.aborted) await cancel();
      job = await get("job", { job: id });
    }
    return job;
  } finally {
    progress.element.remove();
  }
}

/**
 * Wait for a job, and return its result or throw its error.
 * @param {Job} job
 * @param {AbortSignal} [signal] Cancels the job.
 */
async function awaitResult(job, signal) {
  const ended = job.outcome === "running" ? await pollUntilEnded(job, signal) : job;
  if (ended.outcome === "cancelled" || signal?.aborted) throw new DOMException("Cancelled.", "AbortError");
  for (const warning of ended.warnings) notify(warning, "warning");
  if (ended.outcome === "failed") throw new Error(ended.error);
  deliver(ended.result);
  return ended.result;
}

/**
 * Download a job's file, or make its answer the one that this tab shows.
 * @param {unknown} result
 */
function deliver(result) {
  const { download, answer, kind } = /** @type {Record<string, string | undefined>} */ (result ?? {});
  if (download) h("a", { href: apiUrl("download", { file: download }), download: "" }).click();
  if (answer && kind) {
    writeForTab("answers", { ...answerIds(), [kind]: answer });
    emit("answers");
  }
}

/**
 * Return the id of the latest answer of each kind that this tab asked for.
 * @returns {Record<string, string>}
 */
export function answerIds() {
  return readForTab("answers", {});
}

/** @returns {string[]} */
function awaitedJobIds() {
  return readForTab("jobs", []);
}

/**
 * Wait for a job as `awaitResult` does, and remember it meanwhile, so that a reload does not lose its result.
 * @param {Job} job
 */
async function awaitThroughReloads(job) {
  writeForTab("jobs", [...new Set([...awaitedJobIds(), job.id])]);
  try {
    const result = await awaitResult(job);
    forgetJob(job.id);
    return result;
  } finally {
    // A reload makes the request for the job's state fail too, in the moment before the page goes.
    setTimeout(() => forgetJob(job.id), FORGET_DELAY_MS);
  }
}

/** @param {string} id */
function forgetJob(id) {
  const others = awaitedJobIds().filter((awaited) => awaited !== id);
  writeForTab("jobs", others);
}

/**
 * Start a job on the server, and return its result.
 * @template T
 * @param {string} kind
 * @param {object} body
 * @param {AbortSignal} [signal] Cancels the job. With no signal, the job outlasts the view and a reload.
 * @returns {Promise<T>}
 */
export async function runJob(kind, body, signal) {
  /** @type {Job} */
  const job = await post(kind, body);
  return /** @type {T} */ (await (signal ? awaitResult(job, signal) : awaitThroughReloads(job)));
}

/** Go on waiting for the jobs that this tab had started before it was reloaded. */
export async function showRunningJobs() {
  const ids = awaitedJobIds();
  writeForTab("jobs", []);
  if (!ids.length) return;
  /** @type {(Job | null)[]} */
  const jobs = await post("known-jobs", { jobs: ids });
  for (const job of jobs) {
    if (job) awaitThroughReloads(job).catch(showError);
    else notify("The explorer was restarted, which stopped the work that was under way. Start it again.", "warning");
  }
}

/**
 * Send a file to the server, and return the file's id.
 * @param {File} file
 * @param {"footage" | "table"} kind
 * @returns {Promise<string>}
 */
export async function upload(file, kind) {
  // A browser does not read the server's refusal until it has sent the whole file.
  if (file.size > MAX_UPLOAD_BYTES[kind]) {
    throw new Error(`${file.name} is larger than the limit of ${MAX_UPLOAD_BYTES[kind] / BYTES_PER_MB} MB.`);
  }
  const controller = new AbortController();
  const progress = showProgress(`Sending ${file.name}`, () => controller.abort());
  try {
    const url = apiUrl("upload", { name: file.name, table: kind === "table" });
    const response = await request(url, { method: "POST", body: file, signal: controller.signal });
    return await response.json();
  } finally {
    progress.element.remove();
  }
}

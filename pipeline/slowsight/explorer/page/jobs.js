// Long work on the server, with its progress and a way to cancel it.

import { button, byId, h } from "./dom.js";
import { notify, showError } from "./notices.js";
import { apiUrl, get, post, request } from "./server.js";
import { emit } from "./store.js";

/** The kinds of job whose answers the server keeps for the views. */
const ANSWER_KINDS = ["events", "states", "train", "predictions", "map"];
const MAX_UPLOAD_BYTES = { footage: 500e6, table: 32e6 };
const BYTES_PER_MB = 1e6;

/**
 * Add a progress bar to the notices, and return its elements.
 * @param {string} title
 * @param {(() => unknown) | null} cancel
 */
function showProgress(title, cancel) {
  const text = h("span", {}, title);
  const bar = h("progress", { ariaLabel: title });
  const element = h("div", { className: "notice job" }, text, bar);
  if (cancel) element.append(button("Cancel", cancel));
  byId("notices").append(element);
  return { element, text, bar };
}

/**
 * Show a job's progress until the job ends, and return the ended job.
 * @param {Job} job
 * @param {AbortSignal} [signal] Cancels the job.
 */
async function pollUntilEnded(job, signal) {
  const { id, kind, title } = job;
  const cancel = () => post("cancel", { job: id }).catch(showError);
  // An import runs to its end, and can then be undone.
  const progress = showProgress(title, kind === "import" ? null : cancel);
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
  if (ANSWER_KINDS.includes(job.kind)) emit("answers");
  return ended.result;
}

/**
 * Start a job on the server, and return its result.
 * @template T
 * @param {string} kind
 * @param {object} body
 * @param {AbortSignal} [signal] Cancels the job.
 * @returns {Promise<T>}
 */
export async function runJob(kind, body, signal) {
  /** @type {Job} */
  const job = await post(kind, body);
  return /** @type {T} */ (await awaitResult(job, signal));
}

/** Show the progress of the jobs that were under way when the page was loaded. */
export async function showRunningJobs() {
  /** @type {Job[]} */
  const jobs = await get("jobs");
  for (const job of jobs) {
    if (ANSWER_KINDS.includes(job.kind)) awaitResult(job).catch(showError);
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

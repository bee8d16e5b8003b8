// Long work on the server, with its progress and a way to cancel it.

import { button, byId, h } from "./dom.js";
import { notify, report } from "./notices.js";
import { address, get, post, request } from "./server.js";
import { announce } from "./store.js";

/** @type {Record<string, string>} */
const TITLES = {
  search: "Searching",
  "search-file": "Searching",
  events: "Finding events",
  states: "Finding states",
  train: "Training",
  predictions: "Classifying",
  map: "Drawing the map",
  import: "Importing labels",
  export: "Exporting",
};
const ANSWERS = ["events", "states", "train", "predictions", "map"];
const UPLOAD_BYTES = { footage: 500e6, table: 32e6 };

/** @param {string} title @param {(() => unknown) | null} cancel */
function progress(title, cancel) {
  const [text, bar] = [h("span", {}, title), h("progress", { ariaLabel: title })];
  const element = h("div", { className: "notice job" }, text, bar, cancel && button("Cancel", cancel));
  byId("notices").append(element);
  return { element, text, bar };
}

/** Wait for a job's result. It is cancelled if the signal is aborted. @param {Job} job @param {AbortSignal} [signal] */
async function follow(job, signal) {
  const { id, kind } = job;
  if (job.outcome === "running") {
    const cancel = () => post("cancel", { job: id }).catch(report);
    // An import runs to its end, and can then be undone.
    const { element, text, bar } = progress(TITLES[kind], kind === "import" ? null : cancel);
    try {
      while (job.outcome === "running") {
        text.textContent = job.step ?? TITLES[kind];
        if (job.total && job.done) bar.value = job.done / job.total;
        else bar.removeAttribute("value");
        if (signal?.aborted) await cancel();
        job = await get("job", { job: id });
      }
    } finally {
      element.remove();
    }
  }
  if (job.outcome === "cancelled" || signal?.aborted) throw new DOMException("Cancelled.", "AbortError");
  for (const warning of job.warnings) notify(warning, "warning");
  if (job.outcome === "failed") throw new Error(job.error);
  if (ANSWERS.includes(kind)) announce("answers");
  return job.result;
}

/** @template T @param {string} kind @param {object} body @param {AbortSignal} [signal] @returns {Promise<T>} */
export async function ask(kind, body, signal) {
  return /** @type {T} */ (await follow(await post(kind, body), signal));
}

/** Show the work that was under way when the page was loaded. */
export async function followRunning() {
  /** @type {Job[]} */
  const running = await get("jobs");
  for (const job of running.filter((each) => ANSWERS.includes(each.kind))) follow(job).catch(report);
}

/** Send a file, and return its id. @param {File} file @param {"footage" | "table"} kind @returns {Promise<string>} */
export async function upload(file, kind) {
  // A browser does not read the server's refusal until it has sent the whole file.
  if (file.size > UPLOAD_BYTES[kind]) {
    throw new Error(`${file.name} is larger than the limit of ${UPLOAD_BYTES[kind] / 1e6} MB.`);
  }
  const sending = new AbortController();
  const { element } = progress(`Sending ${file.name}`, () => sending.abort());
  try {
    const url = address("upload", { name: file.name, table: kind === "table" });
    return await (await request(url, { method: "POST", body: file, signal: sending.signal })).json();
  } finally {
    element.remove();
  }
}

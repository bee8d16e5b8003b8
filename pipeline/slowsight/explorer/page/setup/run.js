// The server's run, which every tab follows: its stages, and a line about it in the other views.

import { currentRoute, viewLink } from "../address.js";
import { button, byId, fill, h, row } from "../dom.js";
import { showError } from "../notices.js";
import { get, post } from "../server.js";
import { loadStore, on, store } from "../store.js";
import { forgetChoicesOf } from "./draft.js";

/** @typedef {"read" | "learn" | "describe"} Stage */
/** @typedef {{clip: string, frames: number, found: number, doubted: number | null}} Track */
/**
 * @typedef {object} Read
 * @property {number} clips
 * @property {number} frames
 * @property {number} unchanged
 * @property {{name: string, reason: string}[]} setAside
 * @property {Track[]} tracks
 */
/**
 * @typedef {object} Run
 * @property {string} id
 * @property {Job["outcome"]} outcome
 * @property {boolean} isStopping
 * @property {boolean} reads Whether it was given files. If not, it finishes the work on stored clips.
 * @property {boolean} learns Whether it has to learn a model.
 * @property {Stage} stage
 * @property {string} step
 * @property {number} done
 * @property {number | null} total
 * @property {Read | null} read What was read, once reading is over.
 * @property {string | null} unlearned Why nothing could be learned from the footage.
 * @property {string[]} warnings
 * @property {string | null} error
 */

const POLL_MS = 500;
const CLEAN_END_MS = 10_000; // How long the other views say that a run has ended, if it has nothing to report.
/** @type {Record<Stage, string>} */
const STAGES = {
  read: "Reading the footage",
  learn: "Learning what the footage looks like",
  describe: "Preparing every frame for search",
};

/** @type {Run | null} */
export let run = null;
const changes = new EventTarget();
let timer = 0;

/**
 * @param {() => unknown} listener
 * @param {AbortSignal} [signal]
 */
export function onRunChange(listener, signal) {
  changes.addEventListener("change", listener, { signal });
}

/**
 * Take the server's word on its run, and go on asking while that is under way.
 * @param {Run | null} latest
 */
export async function setRun(latest) {
  const hasAdvanced = latest?.outcome !== run?.outcome || Boolean(latest?.read) !== Boolean(run?.read);
  if (latest?.read) forgetChoicesOf(latest.id);
  clearTimeout(timer);
  if (hasAdvanced) await loadStore();
  run = latest;
  if (latest?.outcome === "running") timer = setTimeout(() => loadRun().catch(showError), POLL_MS);
  changes.dispatchEvent(new Event("change"));
}

export async function loadRun() {
  await setRun(await get("setup-run"));
}

/**
 * @param {Run} running
 * @param {Stage} stage
 */
function titleOf({ reads }, stage) {
  return stage === "read" && !reads ? "Bringing the clips up to date" : STAGES[stage];
}

/** @param {Run} running */
function describeStage(running) {
  if (running.isStopping) return "Stopping…";
  const title = titleOf(running, running.stage);
  return running.step ? `${title}: ${running.step}` : title;
}

/**
 * @param {HTMLProgressElement} bar
 * @param {Run} running
 */
function showShare(bar, { done, total }) {
  if (total && done) bar.value = done / total;
  else bar.removeAttribute("value");
}

/**
 * Return the stages of the run, with its progress and the button that stops it.
 * @param {AbortSignal} signal
 */
export function progressPanel(signal) {
  const stages = h("ol", { className: "setup-stages" });
  const bar = h("progress", { ariaLabel: "This stage" });
  const stop = button("Stop", () => post("setup-stop", {}).then(setRun).catch(showError));

  function update() {
    const running = run;
    if (!running) return;
    /** @type {Stage[]} */
    const order = running.learns ? ["read", "learn", "describe"] : ["read", "describe"];
    const current = order.indexOf(running.stage);
    const items = order.map((stage, index) => {
      if (index === current) return h("li", { ariaCurrent: "step" }, describeStage(running));
      return h("li", { className: index < current ? "done" : "muted" }, titleOf(running, stage));
    });
    fill(stages, ...items);
    showShare(bar, running);
    stop.disabled = running.isStopping;
  }

  update();
  onRunChange(update, signal);
  const meanwhile = store.clips.length ? "use the other views, or close this tab" : "close this tab";
  const advice = `You can ${meanwhile}, and the run goes on. Stop keeps what is finished.`;
  return h("section", {}, stages, row(bar, stop), h("p", { className: "muted" }, advice));
}

/** @param {Run} ended */
function hasNothingToReport({ outcome, read, unlearned, warnings }) {
  return outcome === "done" && !read?.setAside.length && !unlearned && !warnings.length;
}

/** Follow any run, also one that another tab starts, and say how far it is in every view but Set up. */
export function followRun() {
  const link = h("a", { href: viewLink("setup") });
  const bar = h("progress", { ariaLabel: "The run" });
  const notice = h("div", { className: "notice job" }, h("span", {}, link), bar);
  let watched = "";

  function update() {
    if (run?.outcome === "running") watched = run.id;
    if (currentRoute().view === "setup") watched = run?.outcome === "running" ? watched : "";
    if (!run || run.id !== watched || currentRoute().view === "setup") return notice.remove();
    const endings = { done: "The run has ended", cancelled: "The run was stopped", failed: "The run did not finish" };
    link.textContent = run.outcome === "running" ? describeStage(run) : `${endings[run.outcome]}: see Set up`;
    bar.hidden = run.outcome !== "running";
    showShare(bar, run);
    if (!notice.isConnected) byId("notices").append(notice);
    if (hasNothingToReport(run)) setTimeout(forget, CLEAN_END_MS, run.id);
  }

  /** @param {string} ended */
  function forget(ended) {
    if (watched === ended) watched = "";
    update();
  }

  onRunChange(update);
  addEventListener("hashchange", update);
  // A run changes the store's revision when it takes the store.
  on("store", () => run?.outcome !== "running" && loadRun().catch(showError));
  loadRun().catch(showError);
}

// The view that sets up a store: what the footage is, its preview, the run, and what came of it.

import { reloadView } from "../address.js";
import { button, fill, h, row } from "../dom.js";
import { count } from "../format.js";
import { get } from "../server.js";
import { Draft } from "../setup/draft.js";
import { forecastPanels } from "../setup/forecast.js";
import { optionsPanel } from "../setup/options.js";
import { findings, nextSteps, unfinishedPanel } from "../setup/outcome.js";
import { PreviewPanel } from "../setup/preview.js";
import { loadRun, onRunChange, progressPanel, run } from "../setup/run.js";
import { startForm } from "../setup/starting.js";
import { readForTab, writeForTab } from "../storage.js";
import { store } from "../store.js";

/** @import { Survey } from "../setup/draft.js" */
/** @import { Run } from "../setup/run.js" */
/** @import { Child } from "../dom.js" */

const SEEN_RUN = "seen run";

/**
 * @param {string} title
 * @param {Child[]} children
 */
function sheet(title, ...children) {
  return h("div", { className: "setup-sheet" }, h("h1", {}, title), ...children);
}

/** Return a text that changes whenever the run calls for another screen. */
function phase() {
  return JSON.stringify([run?.id, run?.outcome, Boolean(run?.read)]);
}

/**
 * Return how a run came to an early end, if it did.
 * @param {Run | null} ended
 */
function earlyEnd(ended) {
  const kept = "What was finished is kept, and the next run goes on from there.";
  if (ended?.outcome === "failed")
    return h("p", { className: "bad", role: "alert" }, `The run did not finish. ${ended.error}`);
  return ended?.outcome === "cancelled" && h("p", { className: "setup-warning" }, `The run was stopped. ${kept}`);
}

/**
 * @param {Run} ended
 * @param {Survey} survey
 */
function resultSheet(ended, survey) {
  const hasNothing = !store.clips.length;
  const back = button("Back to the files", () => reloadView(), { className: hasNothing ? "primary" : "" });
  const unfinished = !ended.unlearned && unfinishedPanel(survey.unfinished);
  const title = hasNothing ? "No file could be read" : "The run has ended";
  const isFinished = !ended.reads && !ended.unlearned && !unfinished;
  const finished = isFinished && h("p", {}, "Every clip now follows any corrections, and is ready for search.");
  return sheet(title, unfinished, finished, ...findings(ended), survey.files.length > 0 && row(back));
}

/**
 * @param {Survey} survey
 * @param {Child} notice
 */
function storedSheet(survey, notice) {
  const unfinished = !store.isReadOnly && unfinishedPanel(survey.unfinished);
  const state = `This store has ${count(store.clips.length, "clip")}.`;
  const toAdd = survey.places.length
    ? `No footage was found in ${survey.places.join(", ")}.`
    : "To add footage, open the explorer with the footage's folder.";
  return sheet(
    "Set up",
    notice,
    h("p", {}, unfinished || store.isReadOnly ? state : `${state} No work is left to do.`),
    unfinished,
    nextSteps(),
    h("p", { className: "muted" }, store.isReadOnly ? "It is read-only, so no footage can be added." : toAdd),
  );
}

/**
 * @param {Survey} survey
 * @param {Child} notice
 * @param {AbortSignal} signal
 */
function choicesScreen(survey, notice, signal) {
  const draft = new Draft(survey);
  const { found, plan } = forecastPanels(draft, signal);
  const places = survey.places.join(", ");
  const steps = h(
    "div",
    { className: "setup-steps" },
    h("h1", {}, store.exists ? `Add to “${store.name}”` : `Set up “${store.name}”`),
    notice,
    unfinishedPanel(survey.unfinished),
    h("section", {}, h("p", { className: "muted name", title: places }, places), found),
    optionsPanel(draft),
    plan,
  );
  const side = h("div", { className: "setup-side" }, steps, startForm(draft));
  return h("div", { className: "setup" }, side, new PreviewPanel(draft, signal).element);
}

/** @type {ShowView} */
async function show(main, _params, signal) {
  await loadRun();
  signal.throwIfAborted();
  const shownPhase = phase();
  onRunChange(() => phase() !== shownPhase && reloadView(), signal);
  if (run?.outcome === "running") {
    const found = run.read ? findings(run) : [];
    fill(main, sheet(run.read ? "The footage is ready to use" : "Working…", progressPanel(signal), ...found));
    return;
  }

  const ended = run?.id === readForTab(SEEN_RUN, "") ? null : run;
  fill(main, sheet("Set up", h("p", { className: "muted" }, "Looking for the files…")));
  /** @type {Survey} */
  const survey = await get("setup", {}, signal);
  if (ended) signal.addEventListener("abort", () => writeForTab(SEEN_RUN, ended.id));
  if (ended?.outcome === "done") fill(main, resultSheet(ended, survey));
  else if (!survey.files.length || store.isReadOnly) fill(main, storedSheet(survey, earlyEnd(ended)));
  else fill(main, choicesScreen(survey, earlyEnd(ended), signal));
}

/** @type {View} */
export const setupView = { title: "Set up", needs: "nothing", panels: [], show };

// The view in which a classifier is learned from the labels, checked and corrected.

import { viewLink } from "../address.js";
import { countExamined, describeScope, followAnswer, scopeWarning, shownOf } from "../answers.js";
import { cardGrid } from "../cards.js";
import { button, emptyState, fill, form, h, openDialog, row } from "../dom.js";
import { exportButton } from "../exports.js";
import { count, percent } from "../format.js";
import { runJob } from "../jobs.js";
import { showError } from "../notices.js";
import { labelChip, listedLabels } from "../palette.js";
import { on, store } from "../store.js";
import { keptForm, trainingForm } from "../train/form.js";
import { followReport, outOfDateNote, whosePredictions } from "../train/report.js";
import { describeTest, scoreTable } from "../train/scores.js";
import { cardPage } from "./questions.js";

/** @import { LiveReport } from "../train/report.js" */

/**
 * @param {LiveReport} report
 * @param {string | undefined} label
 */
function nameOf(report, label) {
  return report.current.scores.find((score) => score.label === label)?.name ?? label ?? "";
}

/**
 * Return the options of cards that each show a guess.
 * @param {LiveReport} report
 */
function guessCards(report) {
  /** @param {Bout} bout */
  function headline(bout) {
    const sureness = h("span", { className: "sureness" }, `${percent(bout.confidence ?? 0)} sure`);
    return report.follow(h("span", { className: "guess" }), (line) => {
      const name = nameOf(report, bout.label);
      fill(line, labelChip(name, `${name}?`), " ", sureness);
    });
  }

  return { noun: "stretch", headline, hasGuesses: true };
}

/** Return advice on what to do before the first training. */
function firstSteps() {
  const rangeCount = listedLabels.reduce((sum, label) => sum + label.ranges, 0);
  if (rangeCount === 0) {
    return emptyState(
      "Label a few ranges first",
      h("a", { href: viewLink("watch") }, "Watch a clip"),
      ", and label three or more ranges of each thing that you want to find. " +
        "Hits, events and states can be labelled too.",
    );
  }
  const verb = rangeCount > 1 ? "are" : "is";
  const advice =
    `There ${verb} ${count(rangeCount, "labelled range")}. ` +
    "Training gives every frame a label. Label two animals or more to measure how often it is right on others.";
  return emptyState("Ready to train", advice);
}

/**
 * Return a button that exports each label's time in each clip. It first asks if the predictions are out of date.
 * @param {Answer} answer
 * @param {LiveReport} report
 */
function timeExportButton(answer, report) {
  const title = `Export time by ${store.clips.every((clip) => clip.hasTrack) ? "animal" : "clip"}`;
  const download = () => runJob("export", { shown: shownOf(answer), form: "summary", every: null });

  function askFirst() {
    const downloadAndClose = () => download().then(() => dialog.close());
    const confirmation = form(downloadAndClose, h("button", {}, "Export it all the same"));
    const dialog = openDialog(title, outOfDateNote(answer, report), confirmation);
  }

  return button(title, () => (report.current.changed.length ? askFirst() : download().catch(showError)));
}

/**
 * Return each label's time and test, under a heading that leads on to the audit and the exports.
 * @param {Answer} answer
 * @param {LiveReport} report
 */
function resultSummary(answer, report) {
  const scope = describeScope(answer);
  const warning = () => outOfDateNote(answer, report);
  const heading = row(
    h("h2", {}, `The ${whosePredictions(answer.options.classifier)} ${scope}`),
    row(
      h("a", { href: viewLink("audit"), className: "lead-on" }, "Audit them, for times with limits"),
      timeExportButton(answer, report),
      exportButton("Export the predictions", { noun: "stretch", scope, shown: shownOf(answer), warning }),
    ),
  );
  const scores = report.follow(h("div"), (holder) => fill(holder, scoreTable(report.current)));
  return h("div", {}, heading, scores, h("p", { className: "muted" }, describeTest(report.current)));
}

/**
 * Return the stretches that are most worth labelling next.
 * @param {Answer} answer
 * @param {LiveReport} report
 * @param {AbortSignal} signal
 */
function suggestions(answer, report, signal) {
  const { toLabel } = report.current;
  const advice = toLabel.length
    ? "Press Y where the guess is right, or else the right label's key. Then train again."
    : "It asks about nothing in the listed clips.";
  const grid = cardGrid(toLabel, { ...guessCards(report), memory: answer.id, isWholeList: true }, signal);
  const heading = h("p", {}, h("strong", {}, "Most worth labelling next. "), h("span", { className: "muted" }, advice));
  return h("div", {}, heading, grid.element);
}

/**
 * Show the stretches that were given one label.
 * @param {HTMLElement} main
 * @param {Answer} answer
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 */
async function showStretches(main, answer, params, signal) {
  const label = params.get("label") ?? "";
  const report = await followReport(answer, signal);
  const { classifier } = answer.options;
  const title = report.follow(h("h1"), (heading) => {
    const whose = classifier ? ` by the kept classifier “${classifier}”` : "";
    heading.textContent = `Predicted as “${nameOf(report, label)}”${whose}, the least sure first`;
  });
  const warning = () => outOfDateNote(answer, report);
  const listing = { ...guessCards(report), answer, where: { label: [label] }, order: "confidence", warning };
  const page = await cardPage(listing, params, signal);
  const heading = row(title, h("a", { href: viewLink("train") }, "Back to training"));
  fill(main, heading, scopeWarning(answer), page, outOfDateNote(answer, report));
}

/** @type {ShowView} */
async function show(main, params, signal) {
  const answer = await followAnswer("predictions", signal);
  if (answer && params.has("label")) return showStretches(main, answer, params, signal);
  const report = answer && (await followReport(answer, signal));
  const heading = h("div", { className: "row spread" }, h("h1", {}, "Label every frame"), keptForm(signal));
  fill(main, heading, trainingForm(answer, signal), answer && scopeWarning(answer));
  if (!answer || !report) {
    const advice = h("div", {}, firstSteps());
    on("palette", () => fill(advice, firstSteps()), signal);
    main.append(advice);
  } else if (countExamined(answer).examined) {
    // The note comes last, and sticks to the foot of the view, so that no card moves when it appears.
    main.append(resultSummary(answer, report), suggestions(answer, report, signal), outOfDateNote(answer, report));
  }
}

/** @type {View} */
export const trainView = { title: "Train", needs: "model", panels: ["clips", "labels"], show };

// The view in which a classifier is learned from the labels, checked and corrected.

import { viewLink } from "../address.js";
import { describeScope, followAnswer, shownOf } from "../answers.js";
import { cardGrid } from "../cards.js";
import { button, emptyState, field, fill, h, row, table } from "../dom.js";
import { exportButton } from "../exports.js";
import { count, percent } from "../format.js";
import { runJob } from "../jobs.js";
import { showError } from "../notices.js";
import { labelChip, labelTotals } from "../palette.js";
import { on, store } from "../store.js";
import { cardPage, persistent, questionForm, segmentationFields } from "./questions.js";

/**
 * @typedef {object} LabelScore
 * @property {string} label
 * @property {number} ranges
 * @property {number | null} accuracy
 * @property {number} chance
 * @property {string | null} held_out What the accuracy was measured on, or null if some clips are untested.
 * @property {number | null} seconds The predicted time, or null if a clip has no times.
 * @property {number} frames
 */

/**
 * @typedef {object} Training
 * @property {string[]} learned_from The features that the classifier uses.
 * @property {LabelScore[]} accuracy
 * @property {string} tested What the accuracy holds for, in words.
 * @property {Bout[]} to_label The ranges that are most worth labelling next.
 */

/** @param {Bout} bout */
function describePrediction(bout) {
  return `${bout.label}? ${percent(bout.confidence ?? 0)} sure`;
}

/** @param {LabelScore} score */
function predictedCell({ seconds, frames }) {
  return seconds === null ? count(frames, "frame") : `${seconds.toFixed(1)} s`;
}

/** @param {LabelScore} score */
function accuracyCell({ accuracy, held_out }) {
  if (accuracy === null) return held_out ? "needs two ranges" : "untested";
  return h("span", {}, h("meter", { value: accuracy }), ` ${percent(accuracy)}`);
}

/** @param {Training} training */
function accuracyTable(training) {
  const rows = training.accuracy.map((score) => [
    labelChip(score.label),
    score.ranges.toLocaleString("en"),
    predictedCell(score),
    accuracyCell(score),
    score.accuracy === null ? "" : percent(score.chance),
    h("a", { href: viewLink("train", { label: score.label }) }, "See its bouts"),
  ]);
  return table(["Label", "Ranges", "Predicted", "Accuracy", "Chance", ""], rows);
}

/** Return advice on what to do before the first training. */
function firstSteps() {
  const rangeCount = labelTotals.reduce((sum, total) => sum + total.ranges, 0);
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
 * @param {string} action
 * @param {AbortSignal} signal
 */
function trainingForm(action, signal) {
  const shared = segmentationFields("train");
  const nameInput = h("input", {
    size: 8,
    placeholder: "not kept",
    title: "Each run applies a kept classifier to new clips",
  });
  const replaceCheckbox = h("input", {
    type: "checkbox",
    title: "Replace a kept classifier of that name, and its labels",
  });
  const fields = [...shared.fields, field("Keep as", persistent("train keep", nameInput))];
  if (store.classifiers.length) fields.push(field("Replace", replaceCheckbox));

  function readOptions() {
    const keep = nameInput.value.trim() || null;
    return { ...shared.readOptions(), keep, replace: replaceCheckbox.checked };
  }

  return questionForm({ kind: "train", action, fields, readOptions }, signal);
}

function keptClassifierButtons() {
  const buttons = store.classifiers.map((classifier) => {
    const predict = () => runJob("predictions", { classifier }).catch(showError);
    return button(classifier, predict);
  });
  return row("Or show the predictions of a kept classifier:", ...buttons);
}

/**
 * Return the result of a training: its accuracy, and the bouts that are most worth labelling next.
 * @param {Answer<Training>} answer
 * @param {HTMLElement} summary The element that holds the table of accuracy.
 * @param {AbortSignal} signal
 */
function trainingResult(answer, summary, signal) {
  const training = answer.details;
  const accuracyNote = `${training.tested} It uses ${training.learned_from.join(", ")}.`;
  const advice = training.to_label.length
    ? "Press Y where the guess is right, or the right label's key. Then train again."
    : "Nothing is left to ask about.";
  return h(
    "div",
    {},
    row(
      h("h2", {}, count(answer.rows, "predicted stretch")),
      exportButton("Export the predictions", { noun: "stretch", scope: describeScope(answer), shown: shownOf(answer) }),
    ),
    summary,
    h("p", { className: "muted" }, accuracyNote),
    h("h2", {}, "Most worth labelling next"),
    h("p", { className: "muted" }, advice),
    cardGrid(
      training.to_label,
      { memory: answer.id, noun: "stretch", headline: describePrediction, hasGuesses: true },
      signal,
    ).element,
  );
}

/** @type {ShowView} */
async function show(main, params, signal) {
  /** @type {Answer<Training> | null} */
  const answer = await followAnswer("predictions", signal);
  const training = answer?.details;
  const label = params.get("label");
  if (answer && label !== null) {
    const backLink = h("a", { href: viewLink("train") }, "Back to training");
    const heading = row(h("h1", {}, `Predicted as ${label}, the least sure first`), backLink);
    const query = {
      answer,
      noun: "stretch",
      where: { label: [label] },
      order: "confidence",
      headline: describePrediction,
      hasGuesses: true,
    };
    const page = await cardPage(query, params, signal);
    fill(main, heading, page);
    return;
  }
  fill(main, h("h1", {}, "Label every frame"), trainingForm(training ? "Train again" : "Train", signal));
  if (store.classifiers.length) main.append(keptClassifierButtons());

  // The summary shows the labels' colours or totals, so it follows the list of labels.
  const summary = h("div");
  const updateSummary = () => fill(summary, training ? accuracyTable(training) : firstSteps());
  on("palette", updateSummary, signal);
  updateSummary();
  main.append(answer ? trainingResult(answer, summary, signal) : h("div", {}, summary));
}

/** @type {View} */
export const trainView = { title: "Train", needs: "model", panels: ["clips", "labels"], show };

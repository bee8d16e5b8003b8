// The list of labels at the side of every view. A label's key applies the label to whatever the view has selected.

import { categoryColour } from "./colours.js";
import { button, byId, field, filePicker, fill, form, h, openDialog, row, swatch } from "./dom.js";
import { count } from "./format.js";
import { runJob, upload } from "./jobs.js";
import { bindKeys } from "./keys.js";
import { notify, showError } from "./notices.js";
import { isPending, newChangeId, recordSaved, redo, save, saveStatus, undo } from "./saving.js";
import { get } from "./server.js";
import { readLocal, writeLocal } from "./storage.js";
import { clips, emit, on } from "./store.js";

const LABEL_KEYS = [..."123456789"];
const MAX_LABEL_CHARACTERS = 100;
const DEFAULT_HINT = "Open a clip, or ask a question, to find something to label.";

/**
 * The labels, in the order of their keys.
 * @type {string[]}
 */
let labels = [];
/** @type {ReturnType<typeof makeEntry>[]} */
let entries = [];
/**
 * How many ranges in the store have each label.
 * @type {{label: string, ranges: number}[]}
 */
export let labelTotals = [];
let latestTotalsRequest = 0;
/**
 * What the current view does with a label. The label null means to clear.
 * @type {((label: string | null) => unknown) | null}
 */
let labelHandler = null;

const list = h("ul");
const hint = h("p", { className: "muted" }, DEFAULT_HINT);
const overlapCheckbox = h("input", { type: "checkbox" });

/**
 * @param {string} first
 * @param {string} second
 */
function isSameLabel(first, second) {
  return first.toLowerCase() === second.toLowerCase();
}

/**
 * Return a label's index in the list, or -1.
 * @param {string} label
 */
function indexOfLabel(label) {
  return labels.findIndex((listed) => isSameLabel(listed, label));
}

/** @param {string} label */
function countRanges(label) {
  const total = labelTotals.find((candidate) => isSameLabel(candidate.label, label));
  return total?.ranges ?? 0;
}

/** @param {string} label */
export function labelColour(label) {
  return categoryColour(indexOfLabel(label));
}

/**
 * Return a small tag in a label's colour.
 * @param {string} label
 * @param {string} text
 */
export function labelChip(label, text = label) {
  return h("span", { className: "chip" }, swatch(labelColour(label)), text);
}

/**
 * Send the labels that the user chooses to a view, until the signal is aborted.
 * @param {(label: string | null) => unknown} handler Receives null when the user asks to clear.
 * @param {AbortSignal} signal
 */
export function handleLabelKeys(handler, signal) {
  if (signal.aborted) return;
  labelHandler = handler;
  signal.addEventListener("abort", () => {
    labelHandler = null;
    setLabelHint(DEFAULT_HINT);
  });
}

/**
 * Say what a label's key would do now.
 * @param {string} text
 */
export function setLabelHint(text) {
  hint.textContent = text;
}

/**
 * @param {string} target
 * @param {string | null} label
 */
function describeChange(target, label) {
  return label ? `${target} as ${label}` : `${target} cleared`;
}

/**
 * Save a label for ranges of frames, or clear the ranges if the label is null.
 * @param {{clip: string, start: number, stop: number}[]} ranges
 * @param {string | null} label
 * @param {{only?: string, isGuess?: boolean}} options `only` is the one label to clear, and by default all labels are
 *   cleared. A guess that the user confirms leaves the labels that are already there.
 */
export function labelRanges(ranges, label, { only } = {}) {
  const marks = ranges.map((range) => ({ ...range, version: clips.get(range.clip)?.version }));
  const target = ranges.length > 1 ? count(ranges.length, "range") : count(ranges[0].stop - ranges[0].start, "frame");
  save("mark", { marks, label, only, overlap: overlapCheckbox.checked }, describeChange(target, label));
}

/**
 * Save a label for all the shown part of an answer, or clear that part if the label is null.
 * @param {Shown} shown
 * @param {string} target What the user calls that part, such as "state 2".
 * @param {string | null} label
 */
export function labelShown(shown, target, label) {
  save("mark-shown", { shown, label, overlap: overlapCheckbox.checked }, describeChange(target, label));
}

/** @param {string[]} newLabels */
function setLabels(newLabels) {
  labels = newLabels;
  writeLocal("labels", labels);
  entries = labels.map(makeEntry);
  if (labels.length) {
    fill(list, ...entries.map((entry) => entry.element));
  } else {
    fill(list, h("li", { className: "muted" }, "Name the first thing that you want to label, such as “grooming”."));
  }
  showTotals();
}

/** Update the totals in place. Replacing a button would lose its focus, and any click that is under way. */
function showTotals() {
  for (const entry of entries) entry.showTotal();
  emit("palette");
}

/**
 * Build a label's entry in the list.
 * @param {string} label
 * @param {number} index
 */
function makeEntry(label, index) {
  const total = h("span", { className: "muted" });
  const applyButton = h(
    "button",
    { type: "button", className: "label", onclick: () => labelHandler?.(label) },
    index < LABEL_KEYS.length && h("kbd", {}, LABEL_KEYS[index]),
    swatch(categoryColour(index)),
    h("span", { className: "name" }, label),
    total,
  );
  const editButton = button("…", () => openEditDialog(label), {
    className: "quiet",
    title: "Rename it, or change its key",
    ariaLabel: `Change ${label}`,
  });

  function showTotal() {
    const rangeCount = countRanges(label);
    applyButton.title = `${label}: ${count(rangeCount, "range")}`;
    total.textContent = rangeCount.toLocaleString("en");
  }

  return { element: h("li", {}, applyButton, editButton), showTotal };
}

/**
 * Open a dialog in which a label is renamed, given another key, or taken off the list.
 * @param {string} label
 */
function openEditDialog(label) {
  const nameInput = h("input", { value: label, required: true, maxLength: MAX_LABEL_CHARACTERS });
  const keyInput = h("input", {
    type: "number",
    min: "1",
    max: String(labels.length),
    value: String(indexOfLabel(label) + 1),
    required: true,
  });
  const otherLabels = labels.filter((other) => other !== label);

  function submit() {
    const newName = nameInput.value.trim() || label;
    // Only the server knows whether the label has ranges: some may not have been counted yet.
    if (newName !== label) save("rename", { old: label, new: newName }, `${label} renamed to ${newName}`);
    const remaining = otherLabels.filter((other) => !isSameLabel(other, newName));
    setLabels(remaining.toSpliced(keyInput.valueAsNumber - 1, 0, newName));
    dialog.close();
  }

  function remove() {
    setLabels(otherLabels);
    dialog.close();
  }

  const isUsed = countRanges(label) > 0;
  const note = isUsed ? "Giving it the name of another label joins the two." : "No range has this label.";
  const dialog = openDialog(
    `The label ${label}`,
    form(submit, field("Name", nameInput), field("Key", keyInput), h("button", { className: "primary" }, "Change")),
    h("p", { className: "muted" }, note),
    !isUsed && button("Take it off the list", remove),
  );
}

/** Fetch the totals, and add any label that the store has and the list lacks. */
async function loadTotals() {
  latestTotalsRequest += 1;
  const thisRequest = latestTotalsRequest;
  /** @type {typeof labelTotals} */
  const totals = await get("labels");
  if (thisRequest !== latestTotalsRequest) return;
  labelTotals = totals;
  // While a renaming is on its way, the totals still have the old name.
  const storedLabels = isPending("rename") ? [] : totals.map((total) => total.label);
  const unlisted = storedLabels.filter((label) => indexOfLabel(label) < 0);
  if (unlisted.length || !entries.length) setLabels([...labels, ...unlisted]);
  else showTotals();
}

/**
 * Import a table of labels, as one change that can be undone.
 * @param {File} file
 */
export async function importLabels(file) {
  const changeId = newChangeId();
  const fileId = await upload(file, "table");
  /** @type {string[]} */
  const changedClips = await runJob("import", { change: changeId, file: fileId });
  recordSaved(changeId, changedClips, `the labels in ${file.name}`);
}

/** @param {string} key */
function applyLabelByKey(key) {
  const label = labels[LABEL_KEYS.indexOf(key)];
  if (label === undefined) notify(`No label has the key ${key}. Add one in the list of labels.`, "warning");
  else labelHandler?.(label);
}

function clearSelection() {
  labelHandler?.(null);
}

/**
 * Return a form that adds the label typed in an input to the list.
 * @param {HTMLInputElement} input
 */
function newLabelForm(input) {
  function submit() {
    const label = input.value.trim();
    if (label && indexOfLabel(label) < 0) setLabels([...labels, label]);
    input.value = "";
    input.blur();
  }

  return form(submit, input, h("button", {}, "Add"));
}

function makeFooter() {
  overlapCheckbox.checked = readLocal("overlap", false);
  overlapCheckbox.onchange = () => writeLocal("overlap", overlapCheckbox.checked);
  const overlapField = field("Labels may overlap", overlapCheckbox);
  overlapField.title = "Otherwise a new label takes its frames from others";
  const importButton = filePicker("Import", (file) => importLabels(file).catch(showError));
  return h("footer", {}, overlapField, row(importButton));
}

/** Build the list of labels with its controls, and bind the keys that label. */
export async function showPalette() {
  const newLabelInput = h("input", {
    placeholder: "New label",
    ariaLabel: "New label",
    maxLength: MAX_LABEL_CHARACTERS,
  });
  fill(
    byId("labels"),
    h("h2", {}, "Labels"),
    list,
    newLabelForm(newLabelInput),
    hint,
    row(button("Clear", clearSelection, { key: "0" }), button("Undo", undo, { key: "U" })),
    saveStatus,
    makeFooter(),
  );
  bindKeys([
    { keys: ["Ctrl+Shift+z", "Ctrl+y"], shown: "Ctrl+Shift+Z", help: "Redo", action: redo },
    { keys: ["u", "Ctrl+z"], shown: "U, Ctrl+Z", help: "Undo", action: undo },
    { keys: ["e"], help: "Add a label to the list", action: () => newLabelInput.focus() },
    {
      keys: ["0", "Delete", "Backspace"],
      shown: "0, Delete",
      help: "Clear the labels of what is selected",
      action: clearSelection,
    },
    { keys: LABEL_KEYS, shown: "1 to 9", help: "Give that label", action: applyLabelByKey },
  ]);
  labels = readLocal("labels", []);
  on("labels", () => loadTotals().catch(showError));
  await loadTotals();
}

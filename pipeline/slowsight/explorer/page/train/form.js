// The form that trains a classifier, and the one that applies a kept one.

import { currentScope } from "../answers.js";
import { field, form, h, select } from "../dom.js";
import { count } from "../format.js";
import { runJob } from "../jobs.js";
import { allSaved } from "../saving.js";
import { filteredClips, on, store } from "../store.js";
import { persistent, questionForm, segmentationFields } from "../views/questions.js";

/**
 * Say which labels training would learn from, and which clips it would label.
 * @param {boolean} isKept
 */
function describeNextTraining(isKept) {
  const listed = filteredClips().length;
  if (isKept) return "on all your labels, for all clips and those to come";
  if (listed < store.clips.length) return `on the labels of all clips, for the ${count(listed, "listed clip")}`;
  return "on all your labels, for all clips";
}

/**
 * @param {Answer | null} answer
 * @param {AbortSignal} signal
 */
export function trainingForm(answer, signal) {
  const shared = segmentationFields("train", answer?.options);
  const nameInput = persistent("train keep", h("input", { size: 8, placeholder: "not kept" }));
  nameInput.title = "A kept classifier stays in the store, and labels each clip that is added later";
  const replaceCheckbox = h("input", { type: "checkbox" });
  const replaceField = field("Replace", replaceCheckbox);
  replaceField.title = "Replace the kept classifier of that name, and its copy of the labels";
  const scopeNote = h("span", { className: "muted next-scope" });
  const keptName = () => nameInput.value.trim();

  function update() {
    scopeNote.textContent = describeNextTraining(Boolean(keptName()));
    replaceField.hidden = !store.classifiers.includes(keptName());
    if (replaceField.hidden) replaceCheckbox.checked = false;
  }

  async function readOptions() {
    await allSaved();
    return { ...shared.readOptions(), keep: keptName() || null, replace: replaceCheckbox.checked };
  }

  nameInput.addEventListener("input", update);
  on("filter", update, signal);
  on("store", update, signal);
  update();
  const fields = [...shared.fields, field("Keep as", nameInput), replaceField];
  const action = answer ? "Train again" : "Train";
  return questionForm({ kind: "train", action, fields, readOptions, scopeNote }, signal);
}

/**
 * Return a form that labels the listed clips with a kept classifier. It is hidden while the store keeps none.
 * @param {AbortSignal} signal
 */
export function keptForm(signal) {
  const names = select("Kept classifier", {}, null);
  const apply = () => runJob("apply-kept", { classifier: names.value, scope: currentScope() });
  const element = form(apply, field("Kept classifier", names), h("button", {}, "Show its predictions"));

  function update() {
    const chosen = names.value;
    const options = store.classifiers.map((name) => h("option", { value: name, selected: name === chosen }, name));
    names.replaceChildren(...options);
    element.hidden = !options.length;
  }

  on("store", update, signal);
  update();
  return element;
}

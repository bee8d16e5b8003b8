// The dialog in which a label gets another name, key or colour, or is taken off the list.

import { field, form, h, openDialog, row, select, swatch } from "../dom.js";
import { count } from "../format.js";
import { saveOrThrow } from "../saving.js";
import { findLabel, LABEL_KEYS, listedLabels, MAX_LABEL_CHARACTERS, suggestedColours } from "./list.js";

/** @import { ListedLabel } from "./list.js" */

/** @param {ListedLabel} listed */
function keySelect(listed) {
  /** @type {Record<string, string>} */
  const options = { "": "None" };
  for (const key of LABEL_KEYS) {
    const holder = listedLabels.find((other) => other.key === key && other.label !== listed.label);
    options[key] = holder ? `${key} (swap with ${holder.label})` : key;
  }
  return select("Key", options, listed.key ?? "");
}

/** @param {HTMLInputElement} input */
function colourButtons(input) {
  return suggestedColours.map((colour, index) => {
    const onclick = () => {
      input.value = colour;
    };
    const properties = { className: "quiet", ariaLabel: `Suggestion ${index + 1}`, onclick };
    return h("button", { type: "button", ...properties }, swatch(colour));
  });
}

/** @param {string} label */
function absenceOf(label) {
  return `not ${label}`;
}

/**
 * @param {ListedLabel} listed
 * @param {string} name
 */
function rename({ label, key, colour }, name) {
  return saveOrThrow("edit-label", { label, name, key, colour }, `${label} renamed to ${name}`);
}

/** @param {ListedLabel} listed */
export function openLabelDialog(listed) {
  const { label, ranges } = listed;
  const nameInput = h("input", { value: label, required: true, maxLength: MAX_LABEL_CHARACTERS, size: 28 });
  const keyInput = keySelect(listed);
  const colourInput = h("input", { type: "color", value: listed.colour });
  const submitButton = h("button", { className: "primary" });
  const note = h("p", { className: "muted" });

  /** Return the other label that has the typed name, if any. */
  function namesake() {
    const other = findLabel(nameInput.value.trim());
    return other?.label === label ? undefined : other;
  }

  /** Return the label for the frames that lack this one, if there is such a label and it needs a new name too. */
  function absenceToRename() {
    const isRenamed = nameInput.value.trim() !== label && !namesake();
    return isRenamed ? findLabel(absenceOf(label)) : undefined;
  }

  function showWhatWillHappen() {
    const other = namesake();
    submitButton.textContent = other ? "Join the two" : "Save";
    keyInput.disabled = colourInput.disabled = Boolean(other);
    if (other) note.textContent = `${other.label} is another label. It will get the ranges of ${label}.`;
    else note.textContent = ranges ? `It has ${count(ranges, "range")}.` : "No range has this label.";
    if (absenceToRename()) note.append(` “${absenceOf(label)}” is renamed with it.`);
  }

  async function submit() {
    const name = nameInput.value.trim();
    const body = { label, name, key: keyInput.value || null, colour: colourInput.value };
    let text = name === label ? `the key and colour of ${label}` : `${label} renamed to ${name}`;
    if (namesake()) text = `${label} joined to ${name}`;
    const absence = absenceToRename();
    await Promise.all([saveOrThrow("edit-label", body, text), absence && rename(absence, absenceOf(name))]);
    dialog.close();
  }

  async function remove() {
    await saveOrThrow("remove-label", { label }, `${label} taken off the list`);
    dialog.close();
  }

  const colourRow = row(field("Colour", colourInput), ...colourButtons(colourInput));
  const editForm = form(submit, field("Name", nameInput), field("Key", keyInput), colourRow, note, submitButton);
  editForm.classList.add("label-form");
  nameInput.oninput = showWhatWillHappen;
  showWhatWillHappen();
  const removeForm = !ranges && form(remove, h("button", {}, "Take it off the list"));
  const dialog = openDialog(`The label ${label}`, editForm, removeForm);
}

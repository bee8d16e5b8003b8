// The panel of labels beside the view, and the keys that label.

import { button, byId, field, fill, form, h, row, swatch } from "../dom.js";
import { count } from "../format.js";
import { bindKeys } from "../keys.js";
import { notify } from "../notices.js";
import { unfoldPanel } from "../panels.js";
import { redo, undo } from "../saving.js";
import { on, store } from "../store.js";
import { openLabelDialog } from "./editing.js";
import {
  addLabel,
  allowOverlap,
  findLabel,
  followList,
  LABEL_KEYS,
  labelsMayOverlap,
  labelsRevision,
  listedLabels,
  listLoaded,
  MAX_LABEL_CHARACTERS,
} from "./list.js";
import { chooseLabel, labelHint } from "./marking.js";
import { describeLength } from "./reports.js";
import { acceptOffer, OFFER_KEY, saveStatus } from "./status.js";

/** @import { ListedLabel } from "./list.js" */

const list = h("ul");
const overlapCheckbox = h("input", { type: "checkbox" });
/**
 * The labels' entries, by their names.
 * @type {Map<string, ReturnType<typeof makeEntry>>}
 */
let entries = new Map();

/**
 * Build a label's entry in the list. It is then kept up to date in place, since replacing a button would lose its
 * focus, and any click that is under way.
 * @param {string} label
 */
function makeEntry(label) {
  const key = h("kbd");
  const colour = swatch("");
  const total = h("span", { className: "muted" });
  const name = h("span", { className: "name" }, label);
  const properties = { className: "label", onclick: store.isReadOnly ? null : () => chooseLabel(label) };
  const applyButton = h("button", { type: "button", ...properties }, key, colour, name, total);
  const editButton = button("…", edit, {
    className: "quiet",
    title: "Change its name, key or colour",
    ariaLabel: `Change ${label}`,
  });

  function edit() {
    const listed = findLabel(label);
    if (listed) openLabelDialog(listed);
  }

  /** @param {ListedLabel} listed */
  function update(listed) {
    key.textContent = listed.key;
    colour.style.background = listed.colour;
    total.textContent = listed.ranges.toLocaleString("en");
    applyButton.title = `${label}: ${count(listed.ranges, "range")}`;
    total.title = `${count(listed.ranges, "range")}, ${describeLength(listed)} in all`;
  }

  return { element: h("li", {}, applyButton, !store.isReadOnly && editButton), update };
}

function showList() {
  overlapCheckbox.checked = labelsMayOverlap;
  entries = new Map(listedLabels.map(({ label }) => [label, entries.get(label) ?? makeEntry(label)]));
  for (const listed of listedLabels) entries.get(listed.label)?.update(listed);
  const elements = [...entries.values()].map(({ element }) => element);
  const isShown = elements.length === list.children.length && elements.every((one, at) => one === list.children[at]);
  if (!elements.length) {
    const advice = "Name the first thing that you want to label, such as “grooming”.";
    fill(list, h("li", { className: "muted" }, store.isReadOnly ? "This store has no labels." : advice));
  } else if (!isShown) {
    fill(list, ...elements);
  }
}

/** @param {string} key */
function chooseByKey(key) {
  const listed = listedLabels.find((candidate) => candidate.key === key);
  if (listed) chooseLabel(listed.label);
  else if (!labelsRevision) notify("The labels have not been read yet, so nothing was labelled.", "warning");
  else notify(`No label has the key ${key}. Add one in the list of labels.`, "warning");
}

/**
 * Return a form that adds the label typed in an input to the list.
 * @param {HTMLInputElement} input
 */
function newLabelForm(input) {
  function submit() {
    const label = input.value.trim();
    if (label && !findLabel(label)) addLabel(label);
    input.value = "";
    input.blur();
  }

  return form(submit, input, h("button", {}, "Add"));
}

function overlapField() {
  overlapCheckbox.onchange = () => allowOverlap(overlapCheckbox.checked);
  const element = field("Labels may overlap", overlapCheckbox);
  element.title = "Tick this if two things can happen at once. Otherwise a new label replaces the one that is there.";
  return element;
}

/** @param {HTMLInputElement} newLabelInput */
function bindLabelKeys(newLabelInput) {
  function startNewLabel() {
    unfoldPanel("labels");
    newLabelInput.focus();
  }

  const clear = () => chooseLabel(null);
  const bindings = [
    { keys: ["Ctrl+Shift+z", "Ctrl+y"], shown: "Ctrl+Shift+Z", help: "Redo", action: redo },
    { keys: ["u", "Ctrl+z"], shown: "U, Ctrl+Z", help: "Undo", action: undo },
    { keys: [OFFER_KEY], help: "Do what the panel offers, such as replacing your own labels", action: acceptOffer },
    { keys: ["e"], help: "Add a label to the list", action: startNewLabel },
    {
      keys: ["0", "Delete", "Backspace"],
      shown: "0, Delete",
      help: "Clear the labels of what is selected",
      action: clear,
    },
    { keys: LABEL_KEYS, shown: "1 to 9", help: "Give that label", action: chooseByKey },
  ];
  bindKeys(bindings.map((binding) => ({ ...binding, panel: "labels" })));
}

/** Build the list of labels with its controls, and bind the keys that label. */
export async function showPalette() {
  const newLabelInput = h("input", {
    placeholder: "New label",
    ariaLabel: "New label",
    maxLength: MAX_LABEL_CHARACTERS,
  });
  const controls = [
    newLabelForm(newLabelInput),
    labelHint,
    row(
      button("Clear", () => chooseLabel(null), { key: "0" }),
      button("Undo", undo, { key: "U" }),
    ),
    saveStatus,
    h("footer", {}, overlapField()),
  ];
  const readOnlyNote = [
    h("p", { className: "muted" }, "This store is read-only, so labels cannot be saved."),
    saveStatus,
  ];
  fill(byId("labels"), h("h2", {}, "Labels"), list, ...(store.isReadOnly ? readOnlyNote : controls));
  if (!store.isReadOnly) bindLabelKeys(newLabelInput);
  on("palette", showList);
  followList();
  await listLoaded();
}

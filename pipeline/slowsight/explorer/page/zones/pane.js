// The parts of the pane beside the picture: the tools, the unsaved drawing, the zones, the selected one, and the scale.

import { categoryColour } from "../colours.js";
import { button, field, fill, form, h, row, select, swatch } from "../dom.js";
import { count } from "../format.js";
import { readForTab, writeForTab } from "../storage.js";
import { SAME_CLIPS } from "./editing.js";
import { describeFuture, describeHolders, reachOptions } from "./reach.js";

/** @import { Draft, Zone } from "./drawing.js" */
/** @import { Editing } from "./editing.js" */
/** @import { Kind } from "./shapes.js" */

/** @type {{kind: Kind, title: string, key: string, hint: string}[]} */
export const TOOLS = [
  { kind: "polygon", title: "Polygon", key: "p", hint: "Click each corner in turn, and then the first again." },
  { kind: "rectangle", title: "Rectangle", key: "r", hint: "Drag from one corner to the opposite one." },
  { kind: "circle", title: "Circle", key: "c", hint: "Drag from the centre to the rim." },
  { kind: "length", title: "Known length", key: "s", hint: "Drag along something whose length you know." },
];
const MAX_NAMED_ELSEWHERE = 6;
const SCALE_DIGITS = 4;

/** @param {string} text */
function hint(text) {
  return h("p", { className: "muted" }, text);
}

/**
 * @param {Editing} editing
 * @param {(kind: Kind) => unknown} chooseTool
 */
export function toolsPart({ drawing }, chooseTool) {
  const buttons = TOOLS.map(({ kind, title, key }) => {
    const element = button(title, () => chooseTool(kind), { key: key.toUpperCase() });
    element.ariaPressed = String((drawing.draft?.shape.kind ?? drawing.tool) === kind);
    element.disabled = drawing.draft !== null;
    return element;
  });
  return h("div", { className: "tools" }, ...buttons);
}

/**
 * Return the choice of the clips that a new drawing is for. A choice is remembered for the next on this picture.
 * @param {Editing} editing
 * @param {boolean} isScale
 */
function reachChoice({ clip, about, drawing }, isScale) {
  const options = reachOptions(clip, about);
  const memory = `reach on ${drawing.pictureSize}`;
  const remembered = readForTab(memory, "");
  const usual = "listed" in options ? "listed" : about.usual;
  const future = hint("");
  const list = select("Holds for", options, remembered in options ? remembered : usual, (kind) => {
    writeForTab(memory, kind);
    future.textContent = describeFuture(kind, about, isScale);
  });
  future.textContent = describeFuture(list.value, about, isScale);
  return { list, elements: [field("Holds for", list), future] };
}

/**
 * Return the field for a drawing's name or length, whose text is kept with the drawing.
 * @param {Editing} editing
 * @param {Draft} draft
 */
function draftInput({ drawing }, draft) {
  const input = h("input", { id: "draft-text", value: draft.text, autocomplete: "off", maxLength: 100 });
  input.addEventListener("input", () => {
    if (drawing.draft) drawing.draft = { ...drawing.draft, text: input.value };
  });
  return input;
}

/**
 * @param {Editing} editing
 * @param {Draft} draft
 */
function zoneForm(editing, draft) {
  const input = draftInput(editing, draft);
  const reach = reachChoice(editing, false);
  const saveButton = h("button", { className: "primary" }, "Save zone");
  const warning = h("p", { className: "warning", role: "alert", hidden: true });

  /** @param {number} taken The number of clips that have a zone of this name already. */
  function warn(taken) {
    const name = input.value.trim();
    warning.hidden = !taken;
    warning.textContent = `There is already a zone “${name}” in ${count(taken, "chosen clip")}. Replace it, or change the name.`;
    saveButton.textContent = taken ? "Replace it" : "Save zone";
  }

  async function save() {
    if (editing.drawing.draft) warn(await editing.addZone(editing.drawing.draft, reach.list.value, !warning.hidden));
  }

  const buttons = row(saveButton, discardButton(editing));
  const element = form(save, field("Name", input), ...reach.elements, warning, buttons);
  element.addEventListener("input", () => warn(0));
  return element;
}

/**
 * @param {Editing} editing
 * @param {Draft} draft
 */
function scaleForm(editing, draft) {
  const input = draftInput(editing, draft);
  const unit = select("Unit", { cm: "cm", mm: "mm", m: "m" }, readForTab("unit", "cm"), (chosen) =>
    writeForTab("unit", chosen),
  );
  const reach = reachChoice(editing, true);
  const save = () => editing.drawing.draft && editing.setScale(editing.drawing.draft, reach.list.value, unit.value);
  const buttons = row(h("button", { className: "primary" }, "Save scale"), discardButton(editing));
  const length = h("div", { className: "length" }, field("Real length", input), unit);
  const replacing = editing.about.scale.isAnySet && hint("It replaces any scale that these clips have.");
  return form(save, length, ...reach.elements, replacing, buttons);
}

/** @param {Editing} editing */
function discardButton(editing) {
  return button("Discard", () => editing.discard());
}

/**
 * Return what belongs to the drawing that is under way, or null if none is.
 * @param {Editing} editing
 */
export function draftPart(editing) {
  const { drawing } = editing;
  const { draft } = drawing;
  const tool = TOOLS.find(({ kind }) => kind === (draft?.shape.kind ?? drawing.tool));
  if (!tool) return null;
  const part = h("section", { className: "box" });
  if (draft?.isComplete) {
    const makeForm = tool.kind === "length" ? scaleForm : zoneForm;
    return fill(part, h("h2", {}, "Not saved yet"), makeForm(editing, draft));
  }
  const finishButton = button("Finish", () => drawing.closePolygon());
  finishButton.disabled = !drawing.canClosePolygon;
  const byKeyboard = hint("Or move the cross with the arrows, and press Enter at each point.");
  return fill(part, h("p", {}, tool.hint), byKeyboard, draft && row(finishButton, discardButton(editing)));
}

/** @param {Editing} editing */
export function listPart({ about, drawing }) {
  const items = about.zones.map((zone, index) => {
    const isSelected = zone === drawing.selected;
    const choose = button("", () => drawing.select(isSelected ? null : zone.name), { title: zone.name });
    const name = h("span", { className: "name" }, zone.name);
    fill(choose, swatch(categoryColour(index)), name, h("span", { className: "muted" }, describeHolders(zone.clips)));
    choose.ariaPressed = String(isSelected);
    choose.disabled = drawing.draft !== null;
    return h("li", {}, choose);
  });
  const named = about.elsewhere.slice(0, MAX_NAMED_ELSEWHERE).join(", ");
  const more = about.elsewhere.length > MAX_NAMED_ELSEWHERE ? ", and more" : "";
  return h(
    "section",
    {},
    h("h2", {}, "Zones of this clip"),
    items.length ? h("ul", {}, ...items) : hint("None yet. Choose a shape, and draw it on the picture."),
    named && hint(`Only in other clips: ${named}${more}.`),
  );
}

/**
 * @param {Editing} editing
 * @param {Zone} zone
 */
export function selectedPart(editing, zone) {
  const input = h("input", { value: zone.name, ariaLabel: "The zone's name", maxLength: 100 });
  const renameButton = h("button", { title: "Rename it in every clip that has it" }, "Rename");
  const renameForm = form(() => editing.rename(zone, input.value), input, renameButton);
  renameForm.classList.add("rename");
  const sameText = zone.clips === 1 ? "This clip, which has it" : `The ${count(zone.clips, "clip")} that have it`;
  const options = { [SAME_CLIPS]: sameText, ...reachOptions(editing.clip, editing.about) };
  if (!(editing.changeReach in options)) editing.changeReach = SAME_CLIPS;
  const spreadButton = button("Give it to these", () => editing.attempt(() => editing.spread(zone)));
  spreadButton.hidden = editing.changeReach === SAME_CLIPS;
  const list = select("Changes hold for", options, editing.changeReach, (kind) => {
    editing.changeReach = kind;
    spreadButton.hidden = kind === SAME_CLIPS;
  });
  const cornerHint = zone.shape.startsWith("polygon") ? " Drop a corner on its neighbour to remove it." : "";
  const removeButton = button("Remove", () => editing.attempt(() => editing.remove(zone)), { key: "Del" });
  return h(
    "section",
    { className: "box" },
    renameForm,
    field("Changes hold for", list),
    row(removeButton, spreadButton),
    zone.namesakes > 0 && hint(`It has another shape in ${count(zone.namesakes, "other clip")}.`),
    hint(`Drag the zone or its handles.${cornerHint}`),
  );
}

/** @param {Editing} editing */
export function scalePart({ about }) {
  const { pxPerCm, clips } = about.scale;
  const scale = pxPerCm?.toLocaleString("en", { maximumSignificantDigits: SCALE_DIGITS });
  const text = scale
    ? h("p", {}, `${scale} pixels to the centimetre, in ${describeHolders(clips)}.`)
    : hint("None, so distances are in pixels. Draw a known length to set it.");
  return h("section", {}, h("h2", {}, "Scale"), text);
}

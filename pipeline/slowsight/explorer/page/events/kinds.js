// The filter by kind: the user's labels and a model's guesses, each shown by an example.

import { reloadView } from "../address.js";
import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { showError } from "../notices.js";
import { labelChip, labelsRevision } from "../palette.js";
import { post } from "../server.js";
import { on } from "../store.js";
import { choose, keepingFocus } from "./choice.js";
import { eventPicture } from "./picture.js";
import { kindName } from "./words.js";

/** @import { Choice, WholeEvent } from "./choice.js" */
/** @typedef {{filter: "kind" | "label", name: string, events: number, example: WholeEvent}} Kind */

/**
 * Return a button that shows only one kind, or all kinds again if that one is chosen.
 * @param {Kind} kind
 * @param {Choice} choice
 * @param {AbortSignal} signal
 */
function kindButton({ filter, name, events, example }, choice, signal) {
  const isChosen = choice[filter] === name;
  const onclick = () => choose({ kind: null, label: null, [filter]: isChosen ? null : name });
  const title = filter === "label" ? "The events to which you gave this label" : "What a model takes these events for";
  const caption = h("strong", {}, filter === "label" ? labelChip(name) : kindName(name));
  const text = h("span", {}, caption, h("br"), count(events, "event"));
  const properties = { onclick, title, ariaPressed: String(isChosen) };
  return keepingFocus(`${filter} ${name}`, h("button", properties, eventPicture(example, signal), text));
}

/**
 * Return the row of kinds, which follows the labels. A list that goes by a label is built again when those change.
 * @param {Choice} choice
 * @param {AbortSignal} signal
 */
export async function kindRow(choice, signal) {
  const element = h("div", { className: "row event-kinds", role: "group", ariaLabel: "Kinds" });
  let revision = labelsRevision;

  async function update() {
    const asked = revision;
    /** @type {Kind[]} */
    const kinds = await post("event-kinds", { choice }, signal);
    if (asked === revision) fill(element, ...kinds.map((kind) => kindButton(kind, choice, signal)));
  }

  function followLabels() {
    if (revision === labelsRevision) return;
    revision = labelsRevision;
    if (choice.label) reloadView();
    else update().catch(showError);
  }

  on("palette", followLabels, signal);
  await update();
  return element;
}

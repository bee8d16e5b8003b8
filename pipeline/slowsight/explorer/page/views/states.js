// The view of recurring states. A whole state can be given a label, or opened to see its bouts.

import { viewLink } from "../address.js";
import { boutPreview } from "../cards.js";
import { stateColour } from "../colours.js";
import { emptyState, field, fill, h, row, swatch } from "../dom.js";
import { exportButton } from "../exports.js";
import { clamp, count, percent } from "../format.js";
import { bindKeys } from "../keys.js";
import { showError } from "../notices.js";
import { handleLabelKeys, labelChip, labelState, setLabelHint } from "../palette.js";
import { get } from "../server.js";
import { on } from "../store.js";
import { boutPage, persistent, questionForm, segmentationFields } from "./questions.js";

/** @typedef {{clip: string, frame: number, time: number}} Example */
/** @typedef {{state: number, share: number, bouts: number, examples: Example[]}} State */

/**
 * @param {Example} example
 * @param {AbortSignal} signal
 */
function exampleLink({ clip, frame, time }, signal) {
  const bout = { clip, frame, start: time, end: time, start_frame: frame, stop_frame: frame + 1 };
  const href = viewLink("watch", { clip, frame });
  return h("a", { href, ariaLabel: "Watch this example", tabIndex: -1 }, boutPreview(bout, signal));
}

/**
 * Build the elements of one state's entry in the list.
 * @param {State} summary
 * @param {AbortSignal} signal
 */
function makeEntry({ state, share, bouts, examples }, signal) {
  const boutsLink = h("a", { href: viewLink("states", { state }) }, count(bouts, "bout"));
  const chipHolder = h("div");
  const description = h(
    "div",
    {},
    h("h2", {}, swatch(stateColour(state)), `State ${state}`),
    h("p", {}, `${percent(share)} of the time`),
    boutsLink,
    chipHolder,
  );
  const exampleLinks = examples.map((example) => exampleLink(example, signal));
  const element = h("li", { className: "state" }, description, ...exampleLinks);
  return { state, element, boutsLink, chipHolder };
}

/**
 * Return the list of states, and bind the keys that move through the list and label its states.
 * @param {string} answerId
 * @param {State[]} states
 * @param {AbortSignal} signal
 */
function stateList(answerId, states, signal) {
  const entries = states.map((state) => makeEntry(state, signal));
  let currentIndex = 0;

  /** @param {number} index */
  function outline(index) {
    currentIndex = index;
    for (const entry of entries) entry.element.classList.toggle("current", entry === entries[index]);
    const { state, bouts } = states[index];
    setLabelHint(`A label's key gives it to all ${count(bouts, "bout")} of state ${state}. Arrows move.`);
  }

  /** @param {number} step */
  function moveBy(step) {
    const index = clamp(currentIndex + step, 0, entries.length - 1);
    entries[index].boutsLink.focus();
  }

  /** @param {string | null} label */
  function labelOutlinedState(label) {
    labelState(answerId, states[currentIndex].state, label);
    moveBy(1);
  }

  async function showLabels() {
    /** @type {Record<number, {label: string, share: number} | undefined>} */
    const labelByState = await get("state-labels", {}, signal);
    for (const { state, chipHolder } of entries) {
      const labelled = labelByState[state];
      if (labelled) fill(chipHolder, labelChip(labelled.label, `${labelled.label} ${percent(labelled.share)}`));
      else chipHolder.replaceChildren();
    }
  }

  for (const [index, entry] of entries.entries()) {
    entry.boutsLink.onfocus = () => outline(index);
    entry.element.onclick = () => outline(index);
  }
  const openOutlined = () => entries[currentIndex].boutsLink.click();
  bindKeys(
    [
      { keys: ["Enter"], shown: "Enter", help: "See the state's bouts", action: openOutlined },
      {
        keys: ["ArrowUp", "ArrowDown"],
        shown: "↑ ↓",
        help: "Move",
        repeats: true,
        action: (key) => moveBy(key === "ArrowUp" ? -1 : 1),
      },
    ],
    signal,
  );
  const refreshLabels = () => showLabels().catch(showError);
  on("palette", refreshLabels, signal);
  refreshLabels();
  handleLabelKeys(labelOutlinedState, signal);
  outline(0);
  return h("ul", {}, ...entries.map((entry) => entry.element));
}

/** @param {AbortSignal} signal */
function statesForm(signal) {
  const shared = segmentationFields("states");
  const numberInput = persistent("states n", h("input", { type: "number", min: "1", placeholder: "auto" }));
  const fields = [...shared.fields, field("Number", numberInput)];
  const readOptions = () => ({ ...shared.readOptions(), n: numberInput.valueAsNumber || null });
  return questionForm({ kind: "states", action: "Find states", fields, readOptions }, signal);
}

/** @param {Bout} bout */
function describeBout(bout) {
  return `Confidence ${percent(bout.confidence ?? 0)}`;
}

/** @type {ShowView} */
async function show(main, params, signal) {
  /** @type {{id: string, states: State[]} | null} */
  const answer = await get("about", { answer: "states" }, signal);
  const openState = params.get("state");
  if (answer && openState !== null) {
    const backLink = h("a", { href: viewLink("states") }, "All states");
    const heading = row(h("h1", {}, `The bouts of state ${openState}`), backLink);
    const page = await boutPage({ answer: "states", label: openState }, params, describeBout, signal);
    fill(main, heading, page);
    return;
  }
  fill(main, h("h1", {}, "What recurs?"), statesForm(signal));
  if (answer?.states.length) {
    const heading = row(h("h2", {}, count(answer.states.length, "state")), exportButton("states"));
    main.append(heading, stateList(answer.id, answer.states, signal));
  } else {
    const advice =
      "States divide the footage into what recurs, with no labels. You can then label a whole state with one key.";
    main.append(emptyState("No states yet", advice));
  }
}

/** @type {View} */
export const statesView = { title: "States", needs: "model", panels: ["clips", "labels"], show };

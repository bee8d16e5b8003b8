// The view of recurring states. A whole state can be given a label, or opened to see its stretches.

import { boutLink, viewLink } from "../address.js";
import { describeScope, followAnswer, scopeWarning, shownOf } from "../answers.js";
import { boutPreview } from "../card.js";
import { stateColour } from "../colours.js";
import { emptyState, field, fill, h, row, swatch } from "../dom.js";
import { exportButton } from "../exports.js";
import { count, percent } from "../format.js";
import { bindKeys } from "../keys.js";
import { notify, showError } from "../notices.js";
import { Outline } from "../outline.js";
import { handleLabelKeys, labelChip, labelShown, setLabelHint } from "../palette.js";
import { onUndone } from "../saving.js";
import { post } from "../server.js";
import { on } from "../store.js";
import { cardPage, persistent, questionForm, segmentationFields } from "./questions.js";

/** @typedef {{state: number, share: number, stretches: number, examples: Bout[]}} State */

// The same label twice within this time is a slip or a double click, and would label a state that nobody looked at.
const DOUBLE_PRESS_MS = 300;

/**
 * Build the elements of one state's entry in the list.
 * @param {State} summary
 * @param {AbortSignal} signal
 */
function makeEntry({ state, share, stretches, examples }, signal) {
  const link = h("a", { href: viewLink("states", { state }) }, count(stretches, "stretch"));
  const chipHolder = h("div");
  const description = h(
    "div",
    {},
    h("h2", {}, swatch(stateColour(state)), `State ${state}`),
    h("p", {}, `${percent(share)} of the time`),
    link,
    chipHolder,
  );
  const exampleLinks = examples.map((example) => {
    const properties = { href: boutLink(example), ariaLabel: "Watch this example", tabIndex: -1 };
    return h("a", properties, boutPreview(example, signal));
  });
  const element = h("li", { className: "state", tabIndex: -1 }, description, ...exampleLinks);
  return { state, name: String(state), element, link, chipHolder };
}

/**
 * Return the list of states, and bind the keys that move through the list and label its states.
 * @param {Shown} shown
 * @param {State[]} states
 * @param {AbortSignal} signal
 */
function stateList(shown, states, signal) {
  const entries = states.map((state) => makeEntry(state, signal));
  const outline = new Outline(entries, shown.answer, updateHint);
  let lastPress = { label: /** @type {string | null} */ (null), time: -Infinity };

  function updateHint() {
    if (outline.isPastEnd) {
      setLabelHint("That was the last state. Arrows go back to one.");
      return;
    }
    const { state, stretches } = states[outline.index];
    setLabelHint(`A label's key gives it to the ${count(stretches, "stretch")} of state ${state}. Arrows move.`);
  }

  /** @param {string | null} label */
  function labelOutlinedState(label) {
    if (outline.isPastEnd) return;
    const { state } = states[outline.index];
    if (label === lastPress.label && performance.now() - lastPress.time < DOUBLE_PRESS_MS) {
      notify(`That came twice at once, so state ${state} was left alone. Press again if you meant it.`, "warning");
      return;
    }
    lastPress = { label, time: performance.now() };
    labelShown({ ...shown, where: { state: [state] } }, `state ${state}`, label);
    outline.advance();
  }

  async function showLabels() {
    /** @type {Record<number, {label: string, share: number} | undefined>} */
    const labelByState = await post("state-labels", { shown }, signal);
    for (const { state, chipHolder } of entries) {
      const labelled = labelByState[state];
      fill(chipHolder, labelled && labelChip(labelled.label, `${labelled.label} ${percent(labelled.share)}`));
    }
  }

  const openOutlined = () => entries[outline.index]?.link.click();
  bindKeys(
    [
      { keys: ["Enter"], shown: "Enter", help: "See the state's stretches", action: openOutlined },
      {
        keys: ["ArrowUp", "ArrowDown"],
        shown: "↑ ↓",
        help: "Move",
        repeats: true,
        action: (key) => outline.moveTo(outline.index + (key === "ArrowUp" ? -1 : 1)),
      },
    ],
    signal,
  );
  onUndone((change) => {
    lastPress.time = -Infinity;
    if (change.shown?.answer !== shown.answer) return false;
    const index = states.findIndex(({ state }) => change.shown?.where.state?.includes(state));
    if (index >= 0) outline.moveTo(index);
    return index >= 0;
  }, signal);
  const refreshLabels = () => showLabels().catch(showError);
  on("palette", refreshLabels, signal);
  refreshLabels();
  handleLabelKeys(labelOutlinedState, signal);
  outline.restore();
  return h("ul", {}, ...entries.map((entry) => entry.element));
}

/**
 * @param {Answer | null} answer
 * @param {AbortSignal} signal
 */
function statesForm(answer, signal) {
  const shared = segmentationFields("states", answer?.options);
  const captions = { ...shared.captions, n: "Number of states" };
  const numberInput = h("input", { type: "number", min: "1", placeholder: "auto" });
  persistent("states n", numberInput, answer?.options.n);
  const fields = [...shared.fields, field(captions.n, numberInput)];
  const readOptions = () => ({ ...shared.readOptions(), n: numberInput.valueAsNumber || null, captions });
  return questionForm({ kind: "states", action: "Find states", fields, readOptions }, signal);
}

/** @param {Bout} bout */
function describeStretch(bout) {
  return `${percent(bout.confidence ?? 0)} sure`;
}

/** @type {ShowView} */
async function show(main, params, signal) {
  const answer = await followAnswer("states", signal);
  const openState = params.get("state");
  if (answer && openState !== null) {
    const heading = row(h("h1", {}, `State ${openState}`), h("a", { href: viewLink("states") }, "All states"));
    const listing = { answer, noun: "stretch", where: { state: [Number(openState)] }, describe: describeStretch };
    fill(main, heading, scopeWarning(answer), await cardPage(listing, params, signal));
    return;
  }
  const top = [h("h1", {}, "What recurs?"), statesForm(answer, signal)];
  if (!answer) {
    const advice =
      "States divide the footage into what recurs, with no labels. You can then label a whole state with one key.";
    fill(main, ...top, emptyState("No states yet", advice));
    return;
  }
  const shown = shownOf(answer);
  /** @type {State[]} */
  const states = await post("state-summaries", { shown }, signal);
  fill(main, ...top, scopeWarning(answer));
  if (!states.length) return;
  const scope = describeScope(answer);
  const exporter = exportButton("Export the states", { noun: "stretch", scope, shown });
  main.append(
    row(h("h2", {}, `${count(states.length, "state")} ${scope}`), exporter),
    stateList(shown, states, signal),
  );
}

/** @type {View} */
export const statesView = { title: "States", needs: "model", panels: ["clips", "labels"], show };

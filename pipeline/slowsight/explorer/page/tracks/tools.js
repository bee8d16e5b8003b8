// The column beside the picture: what the doubt is, the ways to settle it, and what was saved.

import { viewLink } from "../address.js";
import { describePosition } from "../card.js";
import { button, fill, h, row } from "../dom.js";
import { bindKeys } from "../keys.js";
import { store } from "../store.js";
import { ACTIONS } from "./draft.js";
import { adviceInCompany, clipName, exactPercent, explain, frameNumbers, nameOf, whoseDoubt } from "./wording.js";

/** @import { Checking } from "./checking.js" */
/** @import { Action } from "./draft.js" */

const STILL_IN_DOUBT =
  "The mistake may go on beyond the corrected frames. The doubt is on the timeline and in the list.";
const AFTERWARDS = "Before you label, search or use the time of freezing, ";

/**
 * Return the title of what is shown, and what to do about it.
 * @param {Checking} checking
 */
function headline({ doubt, listedDoubt, stage }) {
  if (!doubt) {
    const { animal } = stage;
    const shares = animal ? `${exactPercent(animal.found)} found, ${exactPercent(animal.doubted)} in doubt. ` : "";
    return { title: "Check any moment", advice: `${shares}Play or step to a mistake, and correct it there.` };
  }
  const { title, advice } = explain(doubt.reason);
  if (listedDoubt) return { title: listedDoubt.passed ? `Passed: ${title}` : title, advice };
  // A correction of too few frames moves the doubt to the frame beside them.
  const isLeft = stage.bands.some(([start, stop]) => start <= doubt.stop_frame && doubt.start_frame <= stop);
  if (!isLeft) return { title: "Nothing is left to check here", advice: "Play it again to be sure, or go on." };
  return { title: "There is still doubt here", advice: STILL_IN_DOUBT };
}

/**
 * Return the column, and bind its keys.
 * @param {Checking} checking
 * @param {(direction: 1 | -1) => unknown} move
 * @param {AbortSignal} signal
 */
export function toolColumn(checking, move, signal) {
  const { panel } = checking.stage;
  const about = h("div", { id: "doubt" });
  const rangeText = h("p", { className: "muted" });
  const draftSlot = h("div");
  const status = h("p", { id: "track-status", role: "status" });
  const undoText = h("span", { className: "muted" });
  const setUpLink = h("a", { href: viewLink("setup") }, "finish the work under Set up");
  const afterwards = h("p", { className: "scope-warning" }, AFTERWARDS, setUpLink, ".");

  const replay = (isOtherEnd = false) =>
    checking.attempt(() => checking.doubt && checking.showDoubt(checking.doubt, { isOtherEnd }));
  const playOtherEnd = () => otherEndButton.hidden || replay(true);
  const togglePassed = () => checking.attempt(() => checking.changes.togglePassed());
  const toggleZoom = () => checking.stage.toggleZoom();
  const undo = () => checking.attempt(() => checking.changes.undo(checking.changes.last));

  /**
   * Begin a correction. Its key, pressed again, chooses other frames.
   * @param {Action} action
   */
  function correctByKey(action) {
    if (checking.draft?.options.action === action) checking.draft.cycleExtent();
    else checking.beginDraft(action);
    if (checking.draft?.options.action === "place") panel.viewport.pointByKeyboard();
  }

  function startRange() {
    const stop = panel.range?.[1] ?? 0;
    panel.range = [panel.frame, Math.max(stop, panel.frame + 1)];
  }

  function endRange() {
    const start = panel.range?.[0] ?? panel.frame;
    panel.range = [Math.min(start, panel.frame), panel.frame + 1];
  }

  const actions = /** @type {Action[]} */ (Object.keys(ACTIONS));
  const actionButtons = actions.map((action) => {
    const { title, key, help } = ACTIONS[action];
    return button(title, () => checking.beginDraft(action), { key, title: help });
  });
  const actionGrid = h("div", { className: "button-grid" }, ...actionButtons);
  const replayButton = button("Play again", () => replay(), { key: "R" });
  const otherEndButton = button("Other end", playOtherEnd, { key: "E", title: "Play the other end of this doubt" });
  const passSlot = h("div", { className: "button-grid" });
  const passButton = button("It is fine", togglePassed, { key: "F", title: "Pass this doubt, and go to the next" });
  const reopenButton = button("Not fine", togglePassed, { key: "F", title: "Put it back among those to check" });
  const undoRow = h("div", { className: "undo" }, button("Undo", undo, { key: "U" }), undoText);
  const goingThrough = h(
    "div",
    { className: "button-grid" },
    button("Previous", () => move(-1), { key: "P", ariaLabel: "Previous doubt" }),
    button("Next", () => move(1), { key: "N", ariaLabel: "Next doubt" }),
    replayButton,
    otherEndButton,
  );
  const zoomButton = button("Whole or close", toggleZoom, { key: "Z", className: "zoom-toggle" });
  panel.viewport.element.append(zoomButton);
  const rangeButtons = [button("Start here", startRange, { key: "I" }), button("End here", endRange, { key: "O" })];
  const rangeTools = h("div", {}, rangeText, h("div", { className: "button-grid" }, ...rangeButtons));
  const changing = store.isReadOnly
    ? [row(h("p", { className: "muted" }, "This store is read-only, so its tracks cannot be corrected."))]
    : [passSlot, actionGrid, draftSlot, rangeTools];

  function updateRange() {
    const { range } = panel;
    const text = range ? `Selected: ${frameNumbers(range)}` : "No range is selected.";
    if (text !== rangeText.textContent) fill(rangeText, text);
  }

  function updateAbout() {
    const { doubt, listedDoubt, stage, review } = checking;
    const animal = review.animals.get(doubt?.clip ?? stage.animal?.clip ?? "");
    const { title, advice } = headline(checking);
    const name = animal ? clipName(animal.clip) : "";
    const where = doubt ? `${whoseDoubt(doubt, review.animals)}, ${describePosition(doubt)}` : name;
    const hasCompany = animal && review.companionsOf(animal).length > 0;
    const inCompany = hasCompany ? [adviceInCompany(listedDoubt?.reason ?? ""), `Yellow is ${nameOf(animal)}.`] : [];
    const fullAdvice = [advice, ...inCompany].filter(Boolean).join(" ");
    fill(about, h("h1", {}, title), h("p", { className: "muted" }, where), !checking.draft && h("p", {}, fullAdvice));
    about.ariaBusy = String(!stage.animal);
  }

  function update() {
    const { doubt, listedDoubt, draft, stage, changes, review } = checking;
    updateAbout();
    goingThrough.hidden = draft !== null || !(doubt || review.data.open.total || review.data.passed.total);
    replayButton.hidden = !doubt;
    otherEndButton.hidden = !doubt || (stage.moment?.isWhole ?? true);
    const passing = listedDoubt && !draft ? (listedDoubt.passed ? reopenButton : passButton) : null;
    if (passSlot.firstChild !== passing) fill(passSlot, passing);
    actionGrid.hidden = draft !== null;
    actionButtons[0].disabled = !stage.animal || !review.companionsOf(stage.animal).length;
    if (draftSlot.firstChild !== (draft?.element ?? null)) fill(draftSlot, draft?.element);
    if (checking.status.text !== status.textContent) fill(status, checking.status.text);
    status.className = checking.status.isBad ? "bad" : "";
    const { last } = changes;
    undoRow.hidden = !last || draft !== null;
    fill(undoText, last && !checking.status.text.startsWith(`Saved: ${last.description}`) && last.description);
    afterwards.hidden = !review.data.awaitingCrops || draft !== null;
    updateRange();
  }

  if (!store.isReadOnly) {
    const correctionKeys = actions.map((action) => {
      const { key, help } = ACTIONS[action];
      return { keys: [key.toLowerCase()], help, action: () => correctByKey(action) };
    });
    const saveDraft = () => checking.draft?.element.requestSubmit();
    bindKeys(
      [
        { keys: ["u", "Ctrl+z"], shown: "U", help: "Undo this tab's last correction or pass", action: undo },
        { keys: ["Escape"], shown: "Esc", help: "Cancel the correction", action: () => checking.cancelDraft() },
        { keys: ["Enter"], shown: "Enter", help: "Save the correction", action: saveDraft },
        { keys: ["o"], help: "End the range at this frame", action: endRange },
        { keys: ["i"], help: "Start the range at this frame", action: startRange },
        ...correctionKeys.reverse(),
        { keys: ["f"], help: "Pass the doubt as fine, or take that back", action: togglePassed },
      ],
      signal,
    );
  }
  bindKeys(
    [
      { keys: ["z"], help: "Show the whole arena, or the animal", action: toggleZoom },
      { keys: ["e"], help: "Play the other end of a long doubt", action: playOtherEnd },
      { keys: ["r"], help: "Play the doubt again", action: () => replay() },
      { keys: ["p", "ArrowUp"], shown: "P, ↑", help: "The doubt before", action: () => move(-1) },
      { keys: ["n", "ArrowDown"], shown: "N, ↓", help: "The next doubt", action: () => move(1) },
    ],
    signal,
  );
  const parts = [about, goingThrough, ...changing, status, undoRow, afterwards];
  return { element: h("section", { className: "track-tools" }, ...parts), update, updateRange };
}

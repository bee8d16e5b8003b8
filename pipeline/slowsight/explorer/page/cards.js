// A grid of cards, which can be opened, ticked and labelled. A tab remembers its outline and its ticks.

import { makeCard } from "./card.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { bindKeys } from "./keys.js";
import { showError } from "./notices.js";
import { Outline } from "./outline.js";
import { handleLabelKeys, labelChip, labelRanges, setLabelHint } from "./palette.js";
import { onUndone } from "./saving.js";
import { get } from "./server.js";
import { on } from "./store.js";
import { Ticks } from "./ticks.js";

/** @import { Card, CardStyle } from "./card.js" */
/**
 * @typedef {object} GridOptions
 * @property {string} memory The name under which the outline and the ticks are remembered. Pages of one list share it.
 * @property {string} noun What the view calls one card, such as "event".
 * @property {boolean} [hasGuesses] Whether each card's label is a guess, which Y confirms.
 * @property {boolean} [isWholeList] Whether there is no other page, so that the tick of a card that has gone is dropped.
 * @property {(bouts: Bout[], label: string | null) => unknown} [giveLabel] By default, their ranges get the label.
 * @property {(bout: Bout) => boolean} [isInAll] Whether the key that ticks all cards ticks this one.
 */

/**
 * Return the rows that a card stands for. An event that runs over several files has a row in each.
 * @param {Bout & {parts?: Bout[]}} bout
 */
function partsOf(bout) {
  return bout.parts ?? [bout];
}

/**
 * Show on each card the labels that overlap its bout.
 * @param {Card[]} cards
 * @param {AbortSignal} signal
 */
async function showLabels(cards, signal) {
  /** @type {Map<string, Band[]>} */
  const bandsByClip = new Map();
  for (const { bout, chips } of cards) {
    const labels = new Set();
    for (const { clip, start_frame, stop_frame } of partsOf(bout)) {
      /** @type {Band[]} */
      const bands = bandsByClip.get(clip) ?? (await get("clip-labels", { clip }, signal));
      bandsByClip.set(clip, bands);
      for (const [start, stop, label] of bands) {
        if (start < stop_frame && start_frame < stop) labels.add(label);
      }
    }
    fill(chips, ...Array.from(labels, (label) => labelChip(label)));
  }
}

/**
 * Return the index of the nearest card in the row below or above, or the same index if there is no such row.
 * @param {Card[]} cards
 * @param {number} index
 * @param {number} step 1 for below, or -1 for above.
 */
function indexInNextRow(cards, index, step) {
  const { offsetTop, offsetLeft } = cards[index].element;
  const elements = cards.map((card) => card.element);
  const beyond = elements.filter((element) => step * (element.offsetTop - offsetTop) > 0);
  const rowTop = beyond.at(step > 0 ? 0 : -1)?.offsetTop;
  const nextRow = beyond.filter((element) => element.offsetTop === rowTop);
  const nearest = nextRow.findLast((element) => element.offsetLeft <= offsetLeft);
  return nearest ? elements.indexOf(nearest) : index;
}

/**
 * Return a grid with a card for each bout, and bind the keys that move through the grid and label its bouts.
 * @param {Bout[]} bouts
 * @param {CardStyle & GridOptions} options
 * @param {AbortSignal} signal
 */
export function cardGrid(bouts, options, signal) {
  const { memory, noun, hasGuesses, isInAll = () => true } = options;
  const cards = bouts.map((bout) => makeCard(bout, options, signal));
  const element = h("ul", { className: "cards" }, ...cards.map((card) => card.element));
  const ticks = new Ticks(memory);
  if (options.isWholeList) ticks.keepOnly(bouts);
  const tickedRows = () => ticks.bouts.flatMap(partsOf).flatMap((part) => part.row ?? []);
  if (!cards.length) return { element, tickedRows, outline: null };
  const outline = new Outline(cards, memory, updateHint);

  function updateHint() {
    if (ticks.bouts.length) {
      setLabelHint(
        `A label's key gives it to ${count(ticks.bouts.length, `ticked ${noun}`)}. Esc takes the ticks off.`,
      );
    } else if (outline.isPastEnd) {
      setLabelHint(`That was the last ${noun} here. Arrows go back to one.`);
    } else {
      setLabelHint(`A label's key gives it to the outlined ${noun}. Arrows move, and Space ticks several.`);
    }
  }

  function showTicks() {
    for (const card of cards) card.checkbox.checked = ticks.has(card.bout);
    updateHint();
  }

  function clearTicks() {
    ticks.keepOnly([]);
    showTicks();
  }

  /** @param {Card[]} targets */
  function toggle(targets) {
    ticks.toggle(...targets.map((card) => card.bout));
    showTicks();
  }

  function outlinedCards() {
    return outline.isPastEnd ? [] : [cards[outline.index]];
  }

  /** @param {string} key */
  function moveByArrow(key) {
    const step = key === "ArrowLeft" || key === "ArrowUp" ? -1 : 1;
    const isSideways = key === "ArrowLeft" || key === "ArrowRight";
    outline.moveTo(isSideways || outline.isPastEnd ? outline.index + step : indexInNextRow(cards, outline.index, step));
  }

  /**
   * Label the ticked bouts. With none ticked, label the outlined bout and move on.
   * @param {(bout: Bout) => string | null} labelOf
   * @param {boolean} isGuess
   */
  function applyLabels(labelOf, isGuess) {
    const targets = ticks.bouts.length ? ticks.bouts : outlinedCards().map((card) => card.bout);
    for (const [label, group] of Map.groupBy(targets, labelOf)) {
      if (options.giveLabel) {
        options.giveLabel(group, label);
        continue;
      }
      const parts = group.flatMap(partsOf);
      const ranges = parts.map((part) => ({ clip: part.clip, start: part.start_frame, stop: part.stop_frame }));
      labelRanges(ranges, label, { isGuess });
    }
    if (ticks.bouts.length) clearTicks();
    else outline.advance();
  }

  for (const card of cards) {
    card.checkbox.onchange = () => toggle([card]);
  }
  const arrows = ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"];
  const watchOutlined = () => outlinedCards()[0]?.link.click();
  bindKeys(
    [
      { keys: ["Escape"], shown: "Esc", help: "Take all ticks off", action: clearTicks },
      {
        keys: ["a"],
        help: "Tick all on this page, or none",
        action: () => toggle(cards.filter((card) => isInAll(card.bout))),
      },
      { keys: [" "], shown: "Space", help: `Tick the outlined ${noun}`, action: () => toggle(outlinedCards()) },
      { keys: ["Enter"], shown: "Enter", help: `Watch the outlined ${noun}`, action: watchOutlined },
      { keys: arrows, shown: "Arrows", help: "Move", repeats: true, action: moveByArrow },
    ],
    signal,
  );
  if (hasGuesses) {
    const confirmGuess = () => applyLabels((bout) => bout.label ?? null, true);
    bindKeys([{ keys: ["y"], help: "Confirm the guess", action: confirmGuess }], signal);
  }
  handleLabelKeys((label) => applyLabels(() => label, false), signal);
  onUndone(({ marks = [] }) => {
    const index = cards.findIndex(({ bout }) => {
      return marks.some((mark) => mark.clip === bout.clip && mark.start === bout.start_frame);
    });
    if (index >= 0) outline.moveTo(index);
    return index >= 0;
  }, signal);
  const refreshLabels = () => showLabels(cards, signal).catch(showError);
  on("palette", refreshLabels, signal);
  refreshLabels();
  outline.restore();
  showTicks();
  return { element, tickedRows, outline };
}

// The view in which the user goes through the doubts in the tracks, and corrects them.

import { replaceParams } from "../address.js";
import { fill } from "../dom.js";
import { isAbort } from "../notices.js";
import { clips, on } from "../store.js";
import { Checking } from "../tracks/checking.js";
import { Lists } from "../tracks/lists.js";
import { ROWS_AT_FIRST } from "../tracks/review.js";
import { toolColumn } from "../tracks/tools.js";

const ADDRESS_DELAY_MS = 300; // Browsers limit how often the address may change.

/**
 * Return the lists, whose entries show their doubt, animal or correction.
 * @param {Checking} checking
 */
function listsOf(checking) {
  const { review } = checking;
  return new Lists(review, {
    showDoubt: (doubt) => checking.attempt(() => checking.showDoubt(doubt)),
    showOnly: (animal) => checking.attempt(() => checking.showOnly(animal)),
    showCorrection: (correction) => checking.attempt(() => checking.showCorrection(correction)),
    undoCorrection: ({ id }, description) =>
      checking.attempt(() => checking.changes.undo({ description, doubt: null, correction: id })),
    listMore() {
      review.most += ROWS_AT_FIRST;
      checking.attempt(() => checking.refresh());
    },
    onchoose(name) {
      replaceParams({ list: name === "open" ? null : name });
      checking.onchange();
    },
  });
}

/**
 * Show what the address names, or else the worst doubt, or else the first animal.
 * @param {Checking} checking
 * @param {URLSearchParams} params
 */
async function showFirst(checking, params) {
  const { review } = checking;
  const [score, id] = params.get("place")?.split("_") ?? [];
  const frame = Number(params.get("frame") ?? Number.NaN);
  const clip = params.get("clip") ?? "";
  review.place = id ? { score: Number(score), id } : null;
  // The doubt may lie beyond those that are listed at first.
  if (params.has("doubt")) await review.neighbour(1, "open");
  const doubt = review.doubtWith(params.get("doubt"));
  const [worst] = review.data.open.rows;
  if (doubt) await checking.showDoubt(doubt, { frame: Number.isInteger(frame) ? frame : undefined });
  else if (review.animals.has(clip)) await checking.showAnimal(clip, frame || 0);
  else if (worst) await checking.showDoubt(worst);
  else await checking.showAnimal(review.only ?? review.data.animals[0]?.clip);
}

/** @type {ShowView} */
async function show(main, params, signal) {
  const checking = new Checking(signal);
  const { review, stage } = checking;
  const only = params.get("only") ?? "";
  review.only = clips.has(only) ? only : null;
  await review.load().catch((error) => {
    throw isAbort(error) ? new Error("The check was cancelled. Open this view again to start it anew.") : error;
  });

  const lists = listsOf(checking);

  /** @param {1 | -1} direction */
  function move(direction) {
    checking.attempt(() => checking.move(direction, lists.name === "passed" ? "passed" : "open"));
  }

  const tools = toolColumn(checking, move, signal);
  let highlighted = "";
  let addressTimer = 0;
  checking.onlisted = () => lists.render();
  checking.onchange = () => {
    tools.update();
    const id = lists.name === "animals" ? (checking.doubt?.clip ?? checking.shownId) : checking.shownId;
    if (id !== highlighted) lists.highlight(id);
    highlighted = id ?? "";
  };
  checking.onframe = () => {
    tools.updateRange();
    clearTimeout(addressTimer);
    if (stage.panel.playing || !stage.animal) return;
    addressTimer = setTimeout(() => signal.aborted || replaceParams({ frame: stage.panel.frame }), ADDRESS_DELAY_MS);
  };
  // Another tab may have corrected a track, or passed a doubt.
  const refresh = () => checking.attempt(() => checking.refresh());
  on("store", refresh, signal);
  addEventListener("focus", refresh, { signal });

  fill(main, lists.element, stage.panel.element, tools.element);
  lists.choose(params.get("list"));
  tools.update();
  await checking.attempt(() => showFirst(checking, params));
  lists.render();
}

/** @type {View} */
export const tracksView = { title: "Check tracks", needs: "tracks", panels: [], show };

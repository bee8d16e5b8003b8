// The view of the times when part of a fixed camera's scene is unlike its usual self.

import { reloadView, viewLink } from "../address.js";
import { followAnswer } from "../answers.js";
import { button, emptyState, fill, h } from "../dom.js";
import { askingForm, unexaminedWarning } from "../events/asking.js";
import { restoreFocus, selectionOf } from "../events/choice.js";
import { fetchOverview, filterRow, showAll } from "../events/filters.js";
import { hourGrid } from "../events/grid.js";
import { kindRow } from "../events/kinds.js";
import { eventList } from "../events/list.js";
import { showPlayer } from "../events/playing.js";
import { count } from "../format.js";
import { isAbort, messageOf } from "../notices.js";
import { on, store } from "../store.js";

/** @import { EventsAnswer, Selection } from "../events/choice.js" */
/** @import { EventsOverview } from "../events/filters.js" */

const INTRODUCTION =
  "An event is a time when part of a fixed camera's scene is unlike its usual self. " +
  "Press Find events. With much footage, first choose the camera and the time that you want to know about.";

/** @param {import("../dom.js").Child[]} children */
function warning(...children) {
  return h("p", { className: "scope-warning", role: "status" }, ...children);
}

/** @param {number} clipCount */
function undatedNote(clipCount) {
  const fact = `With no date and time, and so in no day or span: ${count(clipCount, "clip")}.`;
  const link = h("a", { href: viewLink("metadata") }, "the metadata");
  return h("p", { className: "muted" }, `${fact} A video's start can be given in `, link, ", in a column “started”.");
}

/**
 * Build the view again when zones or metadata change. New footage may keep coming, so the user says when to show that.
 * @param {AbortSignal} signal
 */
function followStore(signal) {
  const { edits, clips } = store;
  const showButton = button("Show them", () => reloadView());
  const note = warning("The clips have changed. ", showButton);
  note.hidden = true;

  function notice() {
    if (store.edits !== edits) reloadView();
    note.hidden = store.clips.length === clips.length;
  }

  on("store", notice, signal);
  return note;
}

/**
 * Return the events, or why none can be listed.
 * @param {EventsAnswer | null} answer
 * @param {Selection} selection
 * @param {EventsOverview} overview
 * @param {AbortSignal} signal
 */
async function results(answer, selection, overview, signal) {
  if (!overview.footage.clips)
    return [emptyState("Nothing was recorded there", "Choose another time, camera or filter.")];
  if (!answer) return [emptyState("No events have been looked for yet", INTRODUCTION)];
  const unexamined = unexaminedWarning(answer, selection, overview);
  if (!overview.footage.isAnyExamined) return [unexamined, emptyState("This footage has not been examined")];
  const [kinds, list] = await Promise.all([
    kindRow(selection.choice, signal),
    eventList(answer, selection, overview, signal),
  ]);
  const changed =
    overview.haveIgnoredZonesChanged &&
    warning("An ignored zone has changed since these were found. Press Find events.");
  return [changed, unexamined, kinds, list];
}

/**
 * @param {HTMLElement} main
 * @param {EventsAnswer | null} answer
 * @param {Selection} selection
 * @param {AbortSignal} signal
 */
async function showList(main, answer, selection, signal) {
  const changeNote = followStore(signal);
  const overview = await fetchOverview(selection, answer?.id, signal);
  const { days, cameras, undatedClips } = overview;
  const found = await results(answer, selection, overview, signal);
  fill(
    main,
    h("h1", { className: "unseen" }, "Events"),
    changeNote,
    filterRow(selection, overview, signal),
    days.length > 0 && hourGrid(days, cameras.length > 1, signal),
    undatedClips > 0 && undatedNote(undatedClips),
    askingForm(answer, selection, overview, signal),
    ...found,
  );
  restoreFocus(main);
}

/** @type {ShowView} */
async function show(main, params, signal) {
  /** @type {EventsAnswer | null} */
  const answer = await followAnswer("events", signal);
  try {
    const selection = await selectionOf(answer, params, signal);
    if (params.has("play")) await showPlayer(main, selection, params, signal);
    else await showList(main, answer, selection, signal);
  } catch (error) {
    if (signal.aborted) return;
    const reason = isAbort(error) ? "It was cancelled." : messageOf(error);
    fill(main, emptyState("These events cannot be shown", reason, h("br"), button("Show all", showAll)));
  }
}

/** @type {View} */
export const eventsView = { title: "Events", needs: "clips", panels: ["clips", "labels"], show };

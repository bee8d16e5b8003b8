// The view of all labelled ranges, in which they are reviewed, exported, backed up and imported.
//
// The cards stay as they were listed while the user works through them, so that no key lands on a card that has moved.

import { currentRoute, reloadView, viewLink } from "../address.js";
import { followFilter, shownOf } from "../answers.js";
import { button, emptyState, filePicker, fill, h, row } from "../dom.js";
import { count } from "../format.js";
import { runJob } from "../jobs.js";
import { bindKeys } from "../keys.js";
import { doneChanges } from "../labels/history.js";
import { importLabels } from "../labels/importing.js";
import { labelChip, labelsRevision, listLoaded, presentName } from "../labels/list.js";
import { relabelRanges } from "../labels/marking.js";
import { describeLength, sumOf } from "../labels/reports.js";
import { showError } from "../notices.js";
import { allSaved } from "../saving.js";
import { post } from "../server.js";
import { emit, on, store } from "../store.js";
import { cardPage } from "./questions.js";

/** @import { Change } from "../labels/history.js" */
/** @import { Amount } from "../labels/reports.js" */
/** @typedef {Bout & {subject?: string}} LabelledBout */
/** @typedef {{answer: Answer, earlier: Set<Change>}} RangeList `earlier` are the changes that it already shows. */

const TABLE_SUFFIX = /\.(csv|tsv|txt|xlsx|boris|eaf)$/i;
const LARGE_ROUTES = ["import", "edit-label"];

/** @type {RangeList | null} */
let lastList = null;
let isTurningPage = false;

/** Return the list of ranges. It is the last one after turning a page or coming back from Watch, and else a new one. */
async function rangeList() {
  const isReturn = isTurningPage || history.state?.ranges === lastList?.answer.id;
  isTurningPage = false;
  if (lastList && isReturn) return lastList;
  await allSaved().catch(() => {}); // The panel says what has not been saved.
  const earlier = new Set(doneChanges());
  /** @type {Answer} */
  const answer = await post("list-ranges", {});
  lastList = { answer, earlier };
  if (answer.options.revision !== labelsRevision) emit("labels");
  return lastList;
}

function listAgain() {
  lastList = null;
  reloadView({ first: null });
}

/**
 * Return a text that tells a listed range from all others, also from those on the same frames.
 * @param {LabelledBout} bout
 */
function rangeName({ clip, start_frame, stop_frame, subject, label }) {
  return JSON.stringify([clip, start_frame, stop_frame, subject, label]);
}

/**
 * Return the label that this tab has last given to a listed range, or null if it has removed the range.
 * @param {RangeList} list
 * @param {LabelledBout} bout
 */
function labelNow({ earlier }, bout) {
  let label = /** @type {string | null} */ (presentName(bout.label ?? ""));
  const name = rangeName(bout);
  for (const change of doneChanges()) {
    if (change.route !== "relabel" || change.wasIdle || earlier.has(change)) continue;
    const isMeant = change.body.marks.some((/** @type {{name: string}} */ mark) => mark.name === name);
    if (isMeant) label = change.body.label && presentName(change.body.label);
  }
  return label;
}

/**
 * @param {RangeList} list
 * @param {LabelledBout[]} bouts
 * @param {string | null} label
 */
function relabel(list, bouts, label) {
  const ranges = bouts.map((bout) => {
    const { clip, start_frame: start, stop_frame: stop, subject } = bout;
    return { clip, start, stop, subject, name: rangeName(bout), label: labelNow(list, bout) };
  });
  if (ranges.length) relabelRanges(ranges, label);
}

/**
 * Return a card's first line, which keeps saying what has become of its range.
 * @param {RangeList} list
 * @param {LabelledBout} bout
 * @param {AbortSignal} signal
 */
function headline(list, bout, signal) {
  const element = h("span");

  function update() {
    const listed = presentName(bout.label ?? "");
    const now = labelNow(list, bout);
    const subject = bout.subject && h("span", { className: "muted" }, ` ${bout.subject}`);
    if (now === listed) fill(element, labelChip(listed), subject);
    else fill(element, h("s", { className: "muted" }, listed), " ", now ? labelChip(now) : "removed", subject);
  }

  on("palette", update, signal);
  update();
  return element;
}

/**
 * Return a link for each label, with its count and its time.
 * @param {Amount[]} totals
 * @param {Amount | undefined} chosen
 */
function labelLinks(totals, chosen) {
  /** @param {Amount | undefined} amount */
  function link(amount) {
    const sum = amount ?? sumOf(totals);
    const href = viewLink("labels", { label: amount?.label });
    const figures = h("span", { className: "muted" }, `${count(sum.ranges, "range")}, ${describeLength(sum)}`);
    const ariaCurrent = amount === chosen ? "true" : null;
    return h("a", { href, ariaCurrent }, amount ? labelChip(amount.label) : "All labels", figures);
  }

  return h("nav", { className: "label-links", ariaLabel: "Which label" }, link(undefined), ...totals.map(link));
}

/**
 * Return a note that shows once the labels differ from the list.
 * @param {Answer} answer
 * @param {HTMLElement} holder
 * @param {AbortSignal} signal
 */
function outdatedNote(answer, holder, signal) {
  const advice = "The counts are from before the last change.";
  const note = h("span", { className: "outdated-note" }, advice, button("List again", listAgain, { key: "R" }));
  const update = () => holder.classList.toggle("outdated", answer.options.revision !== labelsRevision);
  on("palette", update, signal);
  update();
  return note;
}

function topRow() {
  const backUp = () =>
    allSaved()
      .then(() => runJob("labels-backup", {}))
      .catch(showError);
  const title = "Download every label of every clip, as a table that can be imported again";
  const importer = !store.isReadOnly && filePicker("Import a table", importLabels);
  return row(h("h1", {}, "What has been labelled?"), button("Back up all labels", backUp, { title }), importer);
}

/**
 * List the ranges again after an import, a renaming or the undoing of what the list shows, and when an empty list may
 * have got its first range.
 * @param {RangeList} list
 * @param {boolean} isEmpty
 * @param {AbortSignal} signal
 */
function followLargeChanges({ answer, earlier }, isEmpty, signal) {
  const lastShown = [...earlier].at(-1);

  /** @param {Change} change */
  function isLargeAndNew(change) {
    return LARGE_ROUTES.includes(change.route) && Boolean(change.footage?.length) && !earlier.has(change);
  }

  function check() {
    if (answer.options.revision === labelsRevision) return;
    const done = doneChanges();
    const wasUndone = lastShown !== undefined && !done.includes(lastShown);
    if (isEmpty || wasUndone || done.some(isLargeAndNew)) listAgain();
  }

  on("palette", check, signal);
}

/** @type {ShowView} */
async function show(main, params, signal) {
  const holder = h("div", { className: "review" }, topRow());
  fill(main, holder);
  followFilter(signal);
  bindKeys([{ keys: ["r"], help: "List the ranges again", action: listAgain }], signal);
  signal.addEventListener("abort", () => {
    const next = currentRoute();
    const isSameList = ["label", "filter"].every((name) => next.params.get(name) === params.get(name));
    isTurningPage = next.view === "labels" && isSameList && next.params.get("first") !== params.get("first");
  });
  const list = await rangeList();
  const { answer } = list;
  await listLoaded();
  /** @type {Amount[]} */
  const totals = await post("range-totals", { shown: shownOf(answer) }, signal);
  history.replaceState({ ranges: answer.id }, "");
  followLargeChanges(list, !totals.length, signal);
  if (!totals.length) {
    const advice = answer.rows ? "Change the filter, or clear it." : "Label some ranges in Watch, or import a table.";
    holder.append(emptyState(answer.rows ? "No listed clip has labels" : "Nothing has been labelled yet", advice));
    return;
  }
  const chosen = totals.find(({ label }) => presentName(label) === presentName(params.get("label") ?? ""));
  const cards = await cardPage(
    {
      answer,
      noun: "range",
      where: chosen ? { label: [chosen.label] } : {},
      controls: [outdatedNote(answer, holder, signal)],
      update: (shown) => allSaved().then(() => post("ranges-now", { shown })),
      headline: (bout) => headline(list, bout, signal),
      giveLabel: (bouts, label) => relabel(list, bouts, label),
    },
    params,
    signal,
  );
  holder.append(labelLinks(totals, chosen), cards);
}

/** @param {File} file */
function takeFile(file) {
  const isTaken = TABLE_SUFFIX.test(file.name) && !store.isReadOnly;
  if (isTaken) importLabels(file);
  return isTaken;
}

/** @type {View} */
export const labelsView = { title: "Labels", needs: "clips", panels: ["clips", "labels"], show, takeFile };

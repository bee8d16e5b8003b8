// The store's list of labels, with their keys, colours and totals.

import { GREY } from "../colours.js";
import { h, swatch } from "../dom.js";
import { showError } from "../notices.js";
import { save } from "../saving.js";
import { get } from "../server.js";
import { emit, on, store } from "../store.js";
import { isSending, waitingChanges } from "./queue.js";

/** @typedef {import("./reports.js").Amount & {key: string | null, colour: string}} ListedLabel */
/**
 * @typedef {object} StoredList
 * @property {ListedLabel[]} labels
 * @property {boolean} overlap
 * @property {Record<string, string>} formerNames The present name of each name that was given up.
 * @property {string[]} colours The colours to suggest.
 * @property {string} revision
 */

export const LABEL_KEYS = [..."123456789"];
export const MAX_LABEL_CHARACTERS = 100;

/**
 * The labels, in the order of their keys.
 * @type {ListedLabel[]}
 */
export let listedLabels = [];
/** A text that changes whenever any labelled range does. It is empty until the list has come. */
export let labelsRevision = "";
export let labelsMayOverlap = false;
/** @type {string[]} */
export let suggestedColours = [];

/** @type {Map<string, string>} */
let formerNames = new Map();
let latestRequest = 0;
/** Whether labels may have been saved by another program since the server last looked. */
let isRecountDue = true;
/** @type {Promise<unknown>} */
let firstLoad = Promise.resolve();

/**
 * Return a name as labels are compared. Letter case plays no part.
 * @param {string} name
 */
function folded(name) {
  return name.toUpperCase().toLowerCase();
}

/** @param {string} name */
export function findLabel(name) {
  return listedLabels.find(({ label }) => folded(label) === folded(name));
}

/**
 * Return what a label is called now. An answer or another tab may know it by a name from before a renaming.
 * @param {string} name
 */
export function presentName(name) {
  return findLabel(name)?.label ?? formerNames.get(folded(name)) ?? name;
}

/** @param {string} label */
export function labelColour(label) {
  return findLabel(presentName(label))?.colour ?? GREY;
}

/**
 * Return a small tag in a label's colour.
 * @param {string} label
 * @param {string} text
 */
export function labelChip(label, text = presentName(label)) {
  return h("span", { className: "chip" }, swatch(labelColour(label)), text);
}

/**
 * List a label that the server has yet to list, so that its key works at once.
 * @param {string} label
 */
function listAhead(label) {
  if (findLabel(label)) return;
  const key = LABEL_KEYS.find((free) => listedLabels.every((listed) => listed.key !== free)) ?? null;
  listedLabels = [...listedLabels, { label, key, colour: GREY, ranges: 0, frames: 0, seconds: 0, untimed: 0 }];
}

/** @param {string} label */
export function addLabel(label) {
  listAhead(label);
  save("add-label", { label }, `the new label ${label}`);
  emit("palette");
}

/** @param {boolean} overlap */
export function allowOverlap(overlap) {
  labelsMayOverlap = overlap;
  save("allow-overlap", { overlap }, overlap ? "labels may overlap" : "labels may not overlap");
}

async function loadList() {
  latestRequest += 1;
  const thisRequest = latestRequest;
  /** @type {StoredList} */
  const list = await get("label-list", { as_held: !isRecountDue });
  if (thisRequest !== latestRequest) return;
  isRecountDue = false;
  listedLabels = list.labels;
  labelsRevision = list.revision;
  labelsMayOverlap = list.overlap;
  suggestedColours = list.colours;
  formerNames = new Map(Object.entries(list.formerNames).map(([former, present]) => [folded(former), present]));
  for (const { route, body } of waitingChanges()) {
    if (route === "add-label") listAhead(body.label);
    if (route === "allow-overlap") labelsMayOverlap = body.overlap;
  }
  emit("palette");
}

/** Wait until the list has first come, or has failed to. */
export async function listLoaded() {
  await firstLoad;
}

/** Fetch the list, and again whenever this tab or another has changed the labels. */
export function followList() {
  const reload = () => loadList().catch(showError);
  const otherTabs = new BroadcastChannel(`slowsight:${store.id}:labels`);
  otherTabs.onmessage = () => document.hidden || reload();
  on("labels", () => {
    // The server knows what its own changes touched, so it need not look through the store after each key.
    if (isSending()) otherTabs.postMessage("saved");
    else isRecountDue = true;
    reload();
  });
  on("store", reload);
  firstLoad = reload();
}

// The list of clips, with its filter. Only the rows in sight are made, since there may be thousands.

import { currentFilter, navigate, replaceParams, viewLink } from "./address.js";
import { byId, fill, h } from "./dom.js";
import { clamp, count, formatTime } from "./format.js";
import { bindKeys } from "./keys.js";
import { unfoldPanel } from "./panels.js";
import { storedPictureUrl } from "./pictures.js";
import { emit, filteredClips, on, store } from "./store.js";

const ROW_HEIGHT_PX = 50;
const SPARE_ROWS = 4; // On each side of those in sight.
const PICTURE_DELAY_MS = 80; // A row that is only scrolled past asks for no picture.
const START_FORMAT = new Intl.DateTimeFormat("en-GB", {
  day: "numeric",
  month: "short",
  hour: "2-digit",
  minute: "2-digit",
  timeZone: "UTC",
});

const filterInput = h("input", { type: "search", placeholder: "Filter the clips", ariaLabel: "Filter the clips" });
const clipCount = h("p", { className: "muted" });
const list = h("ul");
const scroller = h("div", { className: "rows", tabIndex: -1 }, list);
/** @type {Clip[]} */
let listedClips = [];
/**
 * The rows that have been made, by what they show, so that a row keeps its picture when the list changes.
 * @type {Map<string, HTMLLIElement>}
 */
let rows = new Map();
/** @type {string | null} */
let openClipId = null;
/** The view in which a chosen clip opens. */
let clipView = "watch";

/**
 * Return a clip's length, and its start as its camera's clock read, whatever the browser's time zone.
 * @param {Clip} clip
 */
function describe(clip) {
  if (clip.damaged) return "Damaged";
  const length = clip.rate ? formatTime(clip.seconds, 0) : count(clip.frames, "frame");
  if (!clip.started) return length;
  const reading = new Date(`${clip.started.slice(0, "2026-03-01T23:59".length)}Z`);
  return `${length} · ${START_FORMAT.format(reading).replace(",", "")}`;
}

/** @param {Clip} clip */
function makeRow(clip) {
  const picture = h("img", { alt: "" });
  setTimeout(() => {
    if (picture.isConnected && !clip.damaged) picture.src = storedPictureUrl(clip, Math.floor(clip.frames / 2));
  }, PICTURE_DELAY_MS);
  const name = h("span", { className: "name" }, clip.name);
  const detail = h("small", { className: clip.damaged ? "bad" : "muted" }, describe(clip));
  const element = h("li", {}, h("a", { title: clip.name, tabIndex: -1 }, picture, h("span", {}, name, detail)));
  element.style.height = `${ROW_HEIGHT_PX}px`;
  return element;
}

function showRows() {
  const first = Math.max(Math.floor(scroller.scrollTop / ROW_HEIGHT_PX) - SPARE_ROWS, 0);
  const stop = Math.ceil((scroller.scrollTop + scroller.clientHeight) / ROW_HEIGHT_PX) + SPARE_ROWS;
  const inSight = scroller.clientHeight ? listedClips.slice(first, stop) : [];
  const earlier = rows;
  rows = new Map();
  for (const [offset, clip] of inSight.entries()) {
    const key = JSON.stringify(clip);
    const element = earlier.get(key) ?? makeRow(clip);
    element.style.top = `${(first + offset) * ROW_HEIGHT_PX}px`;
    const link = /** @type {HTMLAnchorElement} */ (element.firstChild);
    link.href = viewLink(clipView, { clip: clip.id });
    link.ariaCurrent = clip.id === openClipId ? "true" : null;
    rows.set(key, element);
  }
  const elements = [...rows.values()];
  // Replacing a row between the press of a button and its release would lose the click.
  const isSame = elements.length === list.children.length && elements.every((row, at) => row === list.children[at]);
  if (!isSame) fill(list, ...elements);
}

function refreshList() {
  listedClips = filteredClips();
  const total = count(store.clips.length, "clip");
  const isFiltered = listedClips.length < store.clips.length;
  clipCount.textContent = isFiltered ? `${listedClips.length.toLocaleString("en")} of ${total}` : total;
  list.style.height = `${listedClips.length * ROW_HEIGHT_PX}px`;
  showRows();
}

function followFilter() {
  filterInput.value = currentFilter();
  scroller.scrollTop = 0;
  refreshList();
  revealOpenClip();
}

function openIndex() {
  return listedClips.findIndex((clip) => clip.id === openClipId);
}

function revealOpenClip() {
  const top = openIndex() * ROW_HEIGHT_PX;
  if (top >= 0) scroller.scrollTop = clamp(scroller.scrollTop, top + ROW_HEIGHT_PX - scroller.clientHeight, top);
  showRows();
}

/**
 * Highlight the clip that is open, and scroll to it.
 * @param {string | null} id
 */
export function highlightClip(id) {
  openClipId = id;
  revealOpenClip();
}

/** @param {string} view The view in which the clips that are chosen from now on open. */
export function openClipsIn(view) {
  clipView = view;
  showRows();
}

/** @param {number} step 1 for the next clip, or -1 for the previous one. */
function openAdjacentClip(step) {
  const adjacent = listedClips[openIndex() + step];
  if (!adjacent) return;
  highlightClip(adjacent.id); // The key may be pressed again before the view has been built.
  navigate(clipView, { clip: adjacent.id });
}

function focusFilter() {
  unfoldPanel("clips");
  filterInput.focus();
}

/** Build the list of clips, and keep it up to date with the filter and the store. */
export function showClipList() {
  fill(byId("clips"), filterInput, clipCount, scroller);
  filterInput.oninput = () => {
    replaceParams({ filter: filterInput.value });
    emit("filter");
  };
  filterInput.onkeydown = (event) => {
    if (event.key !== "Enter" || !listedClips.length) return;
    filterInput.blur();
    navigate(clipView, { clip: listedClips[0].id });
  };
  scroller.onscroll = showRows;
  new ResizeObserver(revealOpenClip).observe(scroller);
  addEventListener("hashchange", () => {
    if (filterInput.value !== currentFilter()) emit("filter");
  });
  bindKeys([
    { keys: ["/"], help: "Filter the clips", panel: "clips", action: focusFilter },
    {
      keys: ["j", "k"],
      help: "Open the next clip, or the one before",
      panel: "clips",
      action: (key) => openAdjacentClip(key === "j" ? 1 : -1),
    },
  ]);
  on("filter", followFilter);
  on("store", refreshList);
  followFilter();
}

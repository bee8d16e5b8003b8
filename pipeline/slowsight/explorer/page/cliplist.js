// The list of clips, with its filter. Rows are made as they are scrolled to, since there may be thousands.

import { currentFilter, navigate, replaceParams, viewLink } from "./address.js";
import { byId, fill, h } from "./dom.js";
import { count, formatTime } from "./format.js";
import { bindKeys } from "./keys.js";
import { unfoldPanel } from "./panels.js";
import { storedPictureUrl } from "./pictures.js";
import { emit, filteredClips, on, store } from "./store.js";

const ROWS_PER_BATCH = 40;

const filterInput = h("input", { type: "search", placeholder: "Filter the clips", ariaLabel: "Filter the clips" });
const clipCount = h("p", { className: "muted" });
const list = h("ul");
/** @type {Clip[]} */
let listedClips = [];
/** @type {string | null} */
let openClipId = null;

/** @param {Clip} clip */
function makeRow(clip) {
  const picture = h("img", { alt: "", loading: "lazy" });
  if (!clip.damaged) picture.src = storedPictureUrl(clip, Math.floor(clip.frames / 2));
  const name = h("span", { className: "name" }, clip.name);
  const length = clip.rate ? formatTime(clip.seconds, 0) : count(clip.frames, "frame");
  const detail = clip.damaged ? h("span", { className: "bad" }, "Damaged") : h("span", { className: "muted" }, length);
  const href = viewLink("watch", { clip: clip.id });
  const link = h("a", { href, title: clip.name, tabIndex: -1 }, picture, name, detail);
  return h("li", {}, link);
}

function appendRows() {
  const start = list.children.length;
  const batch = listedClips.slice(start, start + ROWS_PER_BATCH);
  list.append(...batch.map(makeRow));
}

function refreshList() {
  listedClips = filteredClips();
  filterInput.value = currentFilter();
  const total = count(store.clips.length, "clip");
  const isFiltered = listedClips.length < store.clips.length;
  clipCount.textContent = isFiltered ? `${listedClips.length.toLocaleString("en")} of ${total}` : total;
  list.replaceChildren();
  appendRows();
  highlightClip(openClipId);
}

/**
 * Highlight the clip that is being watched, and scroll to it.
 * @param {string | null} id
 */
export function highlightClip(id) {
  openClipId = id;
  const openIndex = listedClips.findIndex((clip) => clip.id === id);
  while (list.children.length <= openIndex) appendRows();
  for (const [index, link] of list.querySelectorAll("a").entries()) {
    link.ariaCurrent = index === openIndex ? "true" : null;
    if (index === openIndex) link.scrollIntoView({ block: "nearest" });
  }
}

/** @param {number} step 1 for the next clip, or -1 for the previous one. */
function openAdjacentClip(step) {
  const openIndex = listedClips.findIndex((clip) => clip.id === openClipId);
  const adjacent = listedClips[openIndex + step];
  if (adjacent) navigate("watch", { clip: adjacent.id });
}

function focusFilter() {
  unfoldPanel("clips");
  filterInput.focus();
}

/** Build the list of clips, and keep it up to date with the filter and the store. */
export function showClipList() {
  fill(byId("clips"), filterInput, clipCount, list);
  filterInput.oninput = () => {
    replaceParams({ filter: filterInput.value });
    emit("filter");
  };
  filterInput.onkeydown = (event) => {
    if (event.key !== "Enter" || !listedClips.length) return;
    filterInput.blur();
    navigate("watch", { clip: listedClips[0].id });
  };
  list.onscroll = () => {
    const isNearEnd = list.scrollTop + 2 * list.clientHeight > list.scrollHeight;
    if (isNearEnd) appendRows();
  };
  addEventListener("hashchange", () => {
    if (filterInput.value !== currentFilter()) emit("filter");
  });
  bindKeys([
    { keys: ["/"], help: "Filter the clips", panel: "clips", action: focusFilter },
    {
      keys: ["j", "k"],
      help: "Watch the next clip, or the one before",
      panel: "clips",
      action: (key) => openAdjacentClip(key === "j" ? 1 : -1),
    },
  ]);
  on("filter", refreshList);
  on("store", refreshList);
  refreshList();
}

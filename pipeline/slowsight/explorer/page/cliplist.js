// The list of clips, with its filter. Rows are made as they are scrolled to, since there may be thousands.

import { current, go, link, remember } from "./address.js";
import { byId, fill, h } from "./dom.js";
import { clock, count } from "./format.js";
import { bind } from "./keys.js";
import { storedPicture } from "./pictures.js";
import { announce, listedClips, on, store } from "./store.js";

const AT_ONCE = 40;

const filter = h("input", { type: "search", placeholder: "Filter the clips", ariaLabel: "Filter the clips" });
const total = h("p", { className: "muted" });
const list = h("ul");
/** @type {Clip[]} */
let listed = [];
/** @type {string | null} */
let open = null;

/** @param {Clip} clip */
function row(clip) {
  const picture = h("img", { alt: "", loading: "lazy" });
  if (!clip.damaged) picture.src = storedPicture(clip, clip.frames >> 1);
  const length = clip.rate ? clock(clip.seconds, 0) : count(clip.frames, "frame");
  const about = h("span", { className: clip.damaged ? "bad" : "muted" }, clip.damaged ? "Damaged" : length);
  const properties = { href: link("watch", { clip: clip.id }), title: clip.name, tabIndex: -1 };
  return h("li", {}, h("a", properties, picture, h("span", { className: "name" }, clip.name), about));
}

function showMore() {
  list.append(...listed.slice(list.children.length, list.children.length + AT_ONCE).map(row));
}

function showListed() {
  listed = listedClips();
  filter.value = current().params.get("filter") ?? "";
  const all = count(store.clips.length, "clip");
  total.textContent = listed.length < store.clips.length ? `${listed.length.toLocaleString("en")} of ${all}` : all;
  fill(list);
  showMore();
  markOpen(open);
}

/** Mark the clip that is being watched. @param {string | null} id */
export function markOpen(id) {
  open = id;
  const place = listed.findIndex((clip) => clip.id === id);
  while (list.children.length <= place) showMore();
  for (const [number, each] of list.querySelectorAll("a").entries()) {
    each.ariaCurrent = number === place ? "true" : null;
    if (number === place) each.scrollIntoView({ block: "nearest" });
  }
}

/** @param {number} step */
function openNext(step) {
  const clip = listed[listed.findIndex((each) => each.id === open) + step];
  if (clip) go("watch", { clip: clip.id });
}

export function showClipList() {
  fill(byId("clips"), filter, total, list);
  filter.oninput = () => {
    remember({ filter: filter.value });
    announce("filter");
  };
  filter.onkeydown = (event) => {
    if (event.key !== "Enter" || !listed.length) return;
    filter.blur();
    go("watch", { clip: listed[0].id });
  };
  list.onscroll = () => list.scrollTop + 2 * list.clientHeight > list.scrollHeight && showMore();
  addEventListener("hashchange", () => filter.value !== (current().params.get("filter") ?? "") && announce("filter"));
  bind([
    { keys: ["/"], help: "Filter the clips", action: () => filter.focus() },
    {
      keys: ["j", "k"],
      help: "Watch the next clip, or the one before",
      action: (key) => openNext(key === "j" ? 1 : -1),
    },
  ]);
  on("filter", showListed);
  on("store", showListed);
  showListed();
}

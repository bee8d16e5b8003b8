// Starts the page, and shows the view that its address names.

import { current, go, link, revisit } from "./address.js";
import { markOpen, showClipList } from "./cliplist.js";
import { byId, empty, fill, h, withCode } from "./dom.js";
import { followRunning } from "./jobs.js";
import { bind, listenToKeys, showKeys } from "./keys.js";
import { isAbort, messageOf, report } from "./notices.js";
import { importLabels, showPalette } from "./palette.js";
import { recall, retain } from "./remembered.js";
import { resumeSaving } from "./saving.js";
import { announce, loadStore, on, store } from "./store.js";
import { events } from "./views/events.js";
import { map } from "./views/map.js";
import { search, searchFile } from "./views/search.js";
import { states } from "./views/states.js";
import { train } from "./views/train.js";
import { watch } from "./views/watch.js";

/** @type {Record<string, View>} */
const VIEWS = { watch, search, events, states, train, map };
const TABLES = /\.(csv|tsv|txt|xlsx)$/i;

/** Each view is returned to as it was left. @type {Record<string, Params>} */
const lastSeen = {};
let leaving = new AbortController();

/** @param {string} view */
const titleOf = (view) => view[0].toUpperCase() + view.slice(1);

function showLinks() {
  const links = Object.keys(VIEWS).map((view) =>
    h("a", { href: link(view, lastSeen[view]), ariaCurrent: view === current().view ? "page" : null }, titleOf(view)),
  );
  fill(byId("views"), ...links);
}

async function showView() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const [{ view, params }, main] = [current(), fill(byId("view"))];
  main.dataset.view = view;
  document.title = `${titleOf(view)} · ${store.name} · slowsight`;
  showLinks();
  markOpen(null);
  try {
    if (!Object.hasOwn(VIEWS, view)) fill(main, empty("There is no such view", "Choose one at the top of the page."));
    else if (!store.clips.length) fill(main, empty("This store has no clips", "Add some with `slowsight run VIDEOS`."));
    else if (view !== "watch" && !store.hasModel)
      fill(main, empty("This needs a model", "Run `slowsight run` on this store, and then reload the page."));
    else await VIEWS[view](main, params, signal);
  } catch (error) {
    if (!signal.aborted && !isAbort(error)) fill(main, empty("This cannot be shown", messageOf(error)));
  }
}

/** @param {number} step */
function nextView(step) {
  const names = Object.keys(VIEWS);
  const view = names[(names.indexOf(current().view) + step + names.length) % names.length];
  go(view, lastSeen[view]);
}

function showStore() {
  byId("store-name").textContent = store.name;
  fill(byId("notes"), ...store.notes.map((note) => h("p", {}, ...withCode(note))));
}

function chooseTheme() {
  const [root, dark] = [document.documentElement, matchMedia("(prefers-color-scheme: dark)")];
  root.dataset.theme = recall("theme", "");
  dark.onchange = () => announce("theme");
  byId("theme").onclick = () => {
    root.dataset.theme = (root.dataset.theme ? root.dataset.theme === "dark" : dark.matches) ? "light" : "dark";
    retain("theme", root.dataset.theme);
    announce("theme");
  };
}

/** A dropped table is imported as labels, and any other file is searched for. */
function takeDrops() {
  addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
  addEventListener("drop", (event) => {
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    event.preventDefault();
    (TABLES.test(file.name) ? importLabels : searchFile)(file).catch(report);
  });
}

async function start() {
  await loadStore();
  chooseTheme();
  showStore();
  listenToKeys();
  byId("help").onclick = showKeys;
  bind([
    { keys: ["?"], help: "List the keys", action: showKeys },
    { keys: [",", "."], help: "Go to the view before, or the next", action: (key) => nextView(key === "." ? 1 : -1) },
  ]);
  showClipList();
  takeDrops();
  showPalette().catch(report);
  resumeSaving();
  followRunning().catch(report);
  on("store", showStore);
  on("renumbered", () => revisit({ frame: null, range: null, zoom: null }));
  on("answers", () => loadStore().catch(report));
  on("filter", showLinks);
  addEventListener("hashchange", ({ oldURL }) => {
    const [, view = "watch", search] = /#\/(\w+)\??(.*)/.exec(oldURL) ?? [];
    if (oldURL) lastSeen[view] = Object.fromEntries(new URLSearchParams(search));
    showView();
  });
  // Another tab, or a run, may have changed the store in the meantime.
  addEventListener("focus", () => loadStore().then(() => announce("labels"), report));
  await showView();
}

start().catch((error) => fill(byId("view"), empty("The store cannot be shown", messageOf(error))));

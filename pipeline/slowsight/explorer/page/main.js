// Starts the page, and shows the view that the address names.

import { currentRoute, navigate, reloadView, viewLink } from "./address.js";
import { highlightClip, showClipList } from "./cliplist.js";
import { byId, emptyState, fill, h, withCode } from "./dom.js";
import { showRunningJobs } from "./jobs.js";
import { bindKeys, listenToKeys, showKeyHelp } from "./keys.js";
import { isAbort, messageOf, showError } from "./notices.js";
import { importLabels, showPalette } from "./palette.js";
import { resumeSaving } from "./saving.js";
import { readLocal, writeLocal } from "./storage.js";
import { emit, loadStore, on, store } from "./store.js";
import { auditView } from "./views/audit.js";
import { eventsView } from "./views/events.js";
import { labelsView } from "./views/labels.js";
import { mapView } from "./views/map.js";
import { measuresView } from "./views/measures.js";
import { metadataView } from "./views/metadata.js";
import { searchForFile, searchView } from "./views/search.js";
import { setupView } from "./views/setup.js";
import { statesView } from "./views/states.js";
import { tracksView } from "./views/tracks.js";
import { trainView } from "./views/train.js";
import { watchView } from "./views/watch.js";
import { zonesView } from "./views/zones.js";

/** @type {Record<string, View>} */
const VIEWS = {
  watch: watchView,
  search: searchView,
  events: eventsView,
  states: statesView,
  train: trainView,
  map: mapView,
  setup: setupView,
  zones: zonesView,
  metadata: metadataView,
  tracks: tracksView,
  measures: measuresView,
  labels: labelsView,
  audit: auditView,
};
const TABLE_SUFFIX = /\.(csv|tsv|txt|xlsx)$/i;

/**
 * The parameters that each view had when the user left it, so that the user returns to the same place.
 * @type {Record<string, Params>}
 */
const lastParams = {};
/** Aborted when the user leaves the current view. */
let viewController = new AbortController();

/** @param {string} view */
function titleOf(view) {
  return VIEWS[view]?.title ?? "";
}

function showViewLinks() {
  const links = Object.keys(VIEWS).map((view) => {
    const ariaCurrent = view === currentRoute().view ? "page" : null;
    return h("a", { href: viewLink(view, lastParams[view]), ariaCurrent }, titleOf(view));
  });
  fill(byId("views"), ...links);
}

/**
 * Return a message that says why a view cannot be shown, or null if the view can be shown.
 * @param {string} view
 */
function unavailableMessage(view) {
  if (!Object.hasOwn(VIEWS, view)) return emptyState("There is no such view", "Choose one at the top of the page.");
  if (VIEWS[view].needs === "nothing") return null;
  if (!store.clips.length) return emptyState("This store has no clips", "Add some with `slowsight run VIDEOS`.");
  if (VIEWS[view].needs === "model" && !store.hasModel) {
    return emptyState("This needs a model", "Run `slowsight run` on this store, and then reload the page.");
  }
  return null;
}

async function showView() {
  viewController.abort();
  viewController = new AbortController();
  const { signal } = viewController;
  const { view, params } = currentRoute();
  const main = byId("view");
  main.replaceChildren();
  main.dataset.view = view;
  document.title = `${titleOf(view)} · ${store.name} · slowsight`;
  showViewLinks();
  highlightClip(null);
  const message = unavailableMessage(view);
  try {
    if (message) fill(main, message);
    else await VIEWS[view].show(main, params, signal);
  } catch (error) {
    if (!signal.aborted && !isAbort(error)) fill(main, emptyState("This cannot be shown", messageOf(error)));
  }
}

/** @param {HashChangeEvent} event */
function handleAddressChange({ oldURL }) {
  // The event that `navigate` sends for an unchanged address has no old address.
  if (oldURL) {
    const [, oldView = "watch", oldSearch] = /#\/(\w+)\??(.*)/.exec(oldURL) ?? [];
    lastParams[oldView] = Object.fromEntries(new URLSearchParams(oldSearch));
  }
  showView();
}

/** @param {number} step 1 for the next view, or -1 for the previous one. */
function openAdjacentView(step) {
  const views = Object.keys(VIEWS);
  const index = views.indexOf(currentRoute().view);
  const view = views[(index + step + views.length) % views.length];
  navigate(view, lastParams[view]);
}

function showStoreHeader() {
  byId("store-name").textContent = store.name;
  const notes = store.notes.map((note) => h("p", {}, ...withCode(note)));
  fill(byId("notes"), ...notes);
}

/** Follow the system's theme until the user chooses one with the button. */
function setUpTheme() {
  const root = document.documentElement;
  const systemDark = matchMedia("(prefers-color-scheme: dark)");
  root.dataset.theme = readLocal("theme", "");
  systemDark.onchange = () => emit("theme");
  byId("theme").onclick = () => {
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : systemDark.matches;
    root.dataset.theme = isDark ? "light" : "dark";
    writeLocal("theme", root.dataset.theme);
    emit("theme");
  };
}

/** Import a dropped table as labels, and search for any other dropped file. */
function listenToDrops() {
  addEventListener("dragover", (event) => {
    if (event.dataTransfer?.types.includes("Files")) event.preventDefault();
  });
  addEventListener("drop", (event) => {
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    event.preventDefault();
    if (TABLE_SUFFIX.test(file.name)) importLabels(file).catch(showError);
    else searchForFile(file).catch(showError);
  });
}

async function start() {
  await loadStore();
  setUpTheme();
  showStoreHeader();
  listenToKeys();
  byId("help").onclick = showKeyHelp;
  bindKeys([
    { keys: ["?"], help: "List the keys", action: showKeyHelp },
    {
      keys: [",", "."],
      help: "Go to the view before, or the next",
      action: (key) => openAdjacentView(key === "." ? 1 : -1),
    },
  ]);
  showClipList();
  listenToDrops();
  showPalette().catch(showError);
  resumeSaving();
  showRunningJobs().catch(showError);
  on("store", showStoreHeader);
  on("renumbered", () => reloadView({ frame: null, range: null, zoom: null }));
  on("answers", () => loadStore().catch(showError));
  on("filter", showViewLinks);
  addEventListener("hashchange", handleAddressChange);
  // Another tab, or a run, may have changed the store while this tab did not have the focus.
  addEventListener("focus", () => loadStore().then(() => emit("labels"), showError));
  await showView();
}

start().catch((error) => fill(byId("view"), emptyState("The store cannot be shown", messageOf(error))));

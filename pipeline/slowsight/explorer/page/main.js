// Starts the page, and shows the view that the address names.

import { currentRoute, reloadView, replaceView } from "./address.js";
import { highlightClip, openClipsIn, showClipList } from "./cliplist.js";
import { byId, emptyState, fill, h } from "./dom.js";
import { listenToDrops } from "./drops.js";
import { showHeader } from "./header.js";
import { showRunningJobs } from "./jobs.js";
import { listenToKeys } from "./keys.js";
import {
  isOffered,
  listenToViewKeys,
  rememberParams,
  showViewLinks,
  unavailableMessage,
  viewNamed,
} from "./navigation.js";
import { clearNotices, isAbort, messageOf, showError } from "./notices.js";
import { showPalette } from "./palette.js";
import { listenToFolding, showPanels } from "./panels.js";
import { resumeSaving } from "./saving.js";
import { followRun } from "./setup/run.js";
import { emit, loadStore, on, store } from "./store.js";

const POLL_INTERVAL_MS = 3000;

/** Aborted when the user leaves the current view. */
let viewController = new AbortController();
/** Whether the current view was built, and not replaced by a message on what it needs. */
let isViewBuilt = false;

async function showView() {
  viewController.abort();
  viewController = new AbortController();
  const { signal } = viewController;
  const { view: name, params } = currentRoute();
  const view = viewNamed(name);
  // Each view gets an element of its own, so that the late work of the one before cannot draw over it.
  const main = h("main", { id: "view", tabIndex: -1 });
  byId("view").replaceWith(main);
  main.dataset.view = name;
  document.title = [view?.title, store.name, "slowsight"].filter(Boolean).join(" · ");
  isViewBuilt = isOffered(view);
  showViewLinks();
  showPanels(view && isViewBuilt ? view.panels : []);
  const clipView = view?.opensClips ? name : "watch";
  openClipsIn(clipView);
  highlightClip(name === clipView ? params.get("clip") : null);
  try {
    if (view && isViewBuilt) await view.show(main, params, signal);
    else fill(main, unavailableMessage(view));
  } catch (error) {
    if (!signal.aborted && !isAbort(error)) fill(main, emptyState("This cannot be shown", messageOf(error)));
  }
}

/** @param {HashChangeEvent} event */
function handleAddressChange({ oldURL }) {
  // The event that `navigate` sends for an unchanged address has no old address.
  if (oldURL) rememberParams(new URL(oldURL).hash);
  const isOtherView = byId("view").dataset.view !== currentRoute().view;
  if (oldURL) clearNotices(isOtherView ? ["error", "warning"] : ["error"]);
  showView();
}

/** Leave a view that is in use alone. Otherwise show the view, or say what the store now lacks for it. */
function handleStoreChange() {
  if (isViewBuilt && isOffered(viewNamed(currentRoute().view))) showViewLinks();
  else showView();
}

/** Keep up with what a run, or another tab, does to the store. */
function followStore() {
  async function poll() {
    // A server that has gone is reported when the user next asks it something.
    if (!document.hidden) await loadStore().catch(() => {});
    setTimeout(poll, POLL_INTERVAL_MS);
  }

  setTimeout(poll, POLL_INTERVAL_MS);
  addEventListener("focus", () => loadStore().then(() => emit("labels"), showError));
  on("answers", () => loadStore().catch(showError));
  on("store", handleStoreChange);
  on("renumbered", () => {
    // A view that needs no clips shows no frames, and may hold a form that is half filled in.
    if (viewNamed(currentRoute().view)?.needs !== "nothing") reloadView({ frame: null, range: null, zoom: null });
  });
}

async function start() {
  await loadStore();
  if (!location.hash && !store.clips.length) replaceView("setup");
  listenToKeys();
  showHeader();
  listenToViewKeys();
  listenToFolding();
  showClipList();
  listenToDrops();
  showPalette().catch(showError);
  resumeSaving();
  showRunningJobs().catch(showError);
  followRun();
  followStore();
  on("filter", showViewLinks);
  addEventListener("hashchange", handleAddressChange);
  await showView();
}

start().catch((error) => fill(byId("view"), emptyState("The store cannot be shown", messageOf(error))));

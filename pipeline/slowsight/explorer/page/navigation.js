// The views, which of them suit the store, and the links that lead to them.

import { currentRoute, navigate, routeOf, viewLink } from "./address.js";
import { byId, emptyState, fill, h } from "./dom.js";
import { bindKeys } from "./keys.js";
import { store } from "./store.js";
import { auditView } from "./views/audit.js";
import { eventsView } from "./views/events.js";
import { labelsView } from "./views/labels.js";
import { mapView } from "./views/map.js";
import { measuresView } from "./views/measures.js";
import { metadataView } from "./views/metadata.js";
import { searchView } from "./views/search.js";
import { setupView } from "./views/setup.js";
import { statesView } from "./views/states.js";
import { tracksView } from "./views/tracks.js";
import { trainView } from "./views/train.js";
import { watchView } from "./views/watch.js";
import { zonesView } from "./views/zones.js";

/**
 * The views by their names in the address, in groups, in the order of the work.
 * @type {Record<string, Record<string, View>>}
 */
const GROUPS = {
  Prepare: { setup: setupView, zones: zonesView, metadata: metadataView },
  Review: { watch: watchView, events: eventsView },
  Animals: { tracks: tracksView, measures: measuresView },
  Discover: { search: searchView, states: statesView, map: mapView },
  Classify: { labels: labelsView, train: trainView, audit: auditView },
};
const VIEWS = new Map(Object.values(GROUPS).flatMap((views) => Object.entries(views)));

/**
 * The parameters that each view had when the user left it, so that the user returns to the same place.
 * @type {Map<string, Params>}
 */
const lastParams = new Map();

/** @param {string} name */
export function viewNamed(name) {
  return VIEWS.get(name);
}

/**
 * Return whether the store has what a view needs.
 * @param {View | undefined} view
 */
export function isOffered(view) {
  if (!view) return false;
  if (view.needs === "nothing") return true;
  if (view.needs === "tracks") return store.clips.some((clip) => clip.hasTrack);
  return store.clips.length > 0 && (view.needs === "clips" || store.hasModel);
}

/**
 * Return a message that says why a view is not offered, and what to do.
 * @param {View | undefined} view
 */
export function unavailableMessage(view) {
  if (!view) return emptyState("There is no such view", "Choose one at the top of the page.");
  const setUp = h("a", { href: viewLink("setup") }, setupView.title);
  if (!store.clips.length) return emptyState("There is no footage here yet", "Add some under ", setUp, ".");
  if (view.needs === "tracks") {
    return emptyState("No animals have been followed", "Say how many there are under ", setUp, ", and start a run.");
  }
  return emptyState("The footage has not been analysed yet", "Start a run under ", setUp, ".");
}

/** @param {string} hash The address of the view that the user has left. */
export function rememberParams(hash) {
  const { view, params } = routeOf(hash);
  lastParams.set(view, Object.fromEntries(params));
}

/** @param {[name: string, view: View]} entry */
function viewAnchor([name, view]) {
  const ariaCurrent = name === currentRoute().view ? "page" : null;
  return h("a", { href: viewLink(name, lastParams.get(name)), ariaCurrent }, view.title);
}

/** Show a link to each view that suits the store. */
export function showViewLinks() {
  const nav = byId("views");
  const focusedTitle = nav.querySelector(":focus")?.textContent;
  const groups = Object.entries(GROUPS).map(([title, views]) => {
    const links = Object.entries(views)
      .filter(([, view]) => isOffered(view))
      .map(viewAnchor);
    const caption = h("small", { ariaHidden: "true" }, title);
    return links.length > 0 && h("div", { role: "group", ariaLabel: title }, caption, ...links);
  });
  fill(nav, ...groups);
  [...nav.querySelectorAll("a")].find((link) => link.textContent === focusedTitle)?.focus();
}

/** @param {number} step 1 for the next view, or -1 for the previous one. */
function openAdjacentView(step) {
  const current = currentRoute().view;
  const names = [...VIEWS.keys()].filter((name) => name === current || isOffered(viewNamed(name)));
  const name = names[(names.indexOf(current) + step + names.length) % names.length];
  if (name !== current) navigate(name, lastParams.get(name));
}

export function listenToViewKeys() {
  bindKeys([
    {
      keys: [",", "."],
      help: "Go to the view before, or the next",
      action: (key) => openAdjacentView(key === "." ? 1 : -1),
    },
  ]);
}

// The view of each animal's measures. What it shows is taken away as soon as the store changes under it.

import { followFilter } from "../answers.js";
import { button, emptyState, fill, h, row } from "../dom.js";
import { count } from "../format.js";
import { notesOn } from "../measures/notes.js";
import { measure, optionsForm } from "../measures/options.js";
import { stretchesTab } from "../measures/stretches.js";
import { animalsTab, figureTab, groupsTab, meaningsTab, tabLink } from "../measures/tabs.js";
import { isAbort, messageOf } from "../notices.js";
import { on, store } from "../store.js";

/** @type {Record<string, [title: string, build: import("../measures/tabs.js").Tab]>} */
const TABS = {
  animals: ["Each animal", animalsTab],
  groups: ["By group", groupsTab],
  paths: ["Paths", figureTab("paths")],
  occupancy: ["Occupancy", figureTab("occupancy")],
  stretches: ["Visits and rests", stretchesTab],
  meanings: ["What the columns mean", meaningsTab],
};

/** The name of the control that had the keyboard's focus. Most controls build the view again, which would lose it. */
let focusedName = "";

/** @param {Element} control */
function controlName(control) {
  return control.ariaLabel ?? control.textContent ?? "";
}

/**
 * @param {HTMLElement} main
 * @param {AbortSignal} signal
 */
function rememberFocus(main, signal) {
  function remember() {
    const control = main.querySelector(":is(select, button, nav a):focus-visible");
    focusedName = control ? controlName(control) : "";
  }

  for (const type of ["click", "change"]) main.addEventListener(type, remember, { signal, capture: true });
}

/** @param {HTMLElement} main */
function restoreFocus(main) {
  const controls = /** @type {HTMLElement[]} */ ([...main.querySelectorAll("select, button, nav a")]);
  const isFocusFree = document.activeElement === document.body;
  if (focusedName && isFocusFree) controls.find((control) => controlName(control) === focusedName)?.focus();
  focusedName = "";
}

/** Return a text that changes with everything that the measures depend on. */
function stateOfStore() {
  const tracked = store.clips.filter((clip) => clip.hasTrack);
  return [store.edits, ...tracked.map((clip) => `${clip.id} ${clip.version} ${clip.damaged}`)].join();
}

/**
 * Say how many of the store's tracks were measured.
 * @param {number} measured
 */
function describeTracks(measured) {
  const all = store.clips.filter((clip) => clip.hasTrack).length;
  return measured === all ? count(all, "track") : `${measured.toLocaleString("en")} of ${count(all, "track")}`;
}

/** @type {ShowView} */
async function show(main, params, signal) {
  const asked = params.get("tab") ?? "";
  const tab = Object.hasOwn(TABS, asked) ? asked : "animals";
  const links = Object.entries(TABS).map(([name, [title]]) => {
    return h("a", { href: tabLink(name), ariaCurrent: name === tab ? "page" : null }, title);
  });
  const title = h("h1", {}, "Measures");
  const notes = h("ul", { className: "measure-notes" });
  const results = h("div", { className: "measure-results" });
  const top = h("div", { className: "measure-top" }, title, optionsForm(params, signal));
  fill(main, top, notes, h("nav", { className: "measure-tabs", ariaLabel: "Measures" }, ...links), results);

  let shownState = "";
  let shownController = new AbortController();

  async function showResults() {
    shownController.abort();
    shownController = new AbortController();
    shownState = stateOfStore();
    const shownSignal = AbortSignal.any([signal, shownController.signal]);
    fill(notes);
    fill(results, h("p", { className: "muted", role: "status" }, "Measuring…"));
    try {
      const measurement = await measure(params, shownSignal);
      const { controls, exports, content } = await TABS[tab][1](measurement, params, shownSignal);
      fill(title, `Measures of ${describeTracks(measurement.animals)}`);
      fill(notes, ...notesOn(measurement));
      fill(results, row(...controls, h("div", { className: "row exports" }, ...exports)), ...content);
      restoreFocus(main);
    } catch (error) {
      if (shownSignal.aborted) return;
      const problem = isAbort(error) ? "The work was cancelled." : messageOf(error);
      fill(title, "Measures");
      fill(results, emptyState("This cannot be shown", problem, " ", button("Try again", showResults)));
    }
  }

  /** Doubts may have been passed in another tab, which changes no number. */
  async function updateNotes() {
    if (!results.querySelector(".exports")) return;
    const shownSignal = AbortSignal.any([signal, shownController.signal]);
    const measurement = await measure(params, shownSignal).catch(() => null);
    if (measurement) fill(notes, ...notesOn(measurement));
  }

  rememberFocus(main, signal);
  followFilter(signal);
  on("store", () => stateOfStore() === shownState || showResults(), signal);
  addEventListener("focus", updateNotes, { signal });
  await showResults();
}

/** @type {View} */
export const measuresView = { title: "Measures", needs: "tracks", panels: ["clips"], show };

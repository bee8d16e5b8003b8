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

/** Return a text that changes with everything that the measures depend on. */
function stateOfStore() {
  const tracked = store.clips.filter((clip) => clip.hasTrack);
  return [store.edits, ...tracked.map((clip) => `${clip.id} ${clip.version} ${clip.damaged}`)].join();
}

/**
 * Say how many of the store's animals were measured.
 * @param {number} measured
 */
function describeAnimals(measured) {
  const all = store.clips.filter((clip) => clip.hasTrack).length;
  return measured === all ? count(all, "animal") : `${measured.toLocaleString("en")} of ${count(all, "animal")}`;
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
      fill(title, `Measures of ${describeAnimals(measurement.animals)}`);
      fill(notes, ...notesOn(measurement));
      fill(results, row(...controls, h("div", { className: "row exports" }, ...exports)), ...content);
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

  followFilter(signal);
  on("store", () => stateOfStore() === shownState || showResults(), signal);
  addEventListener("focus", updateNotes, { signal });
  await showResults();
}

/** @type {View} */
export const measuresView = { title: "Measures", needs: "tracks", panels: ["clips"], show };

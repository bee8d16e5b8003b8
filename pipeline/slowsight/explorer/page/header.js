// The store's name and notes, the theme and the help, at the top of the page.

import { byId, h, openDialog, withCode } from "./dom.js";
import { count } from "./format.js";
import { bindKeys, showKeyHelp } from "./keys.js";
import { togglePanels } from "./panels.js";
import { onRunChange, run } from "./setup/run.js";
import { readLocal, writeLocal } from "./storage.js";
import { emit, on, store } from "./store.js";

function showNotes() {
  const notes = store.notes.map((note) => h("p", {}, ...withCode(note)));
  openDialog("About this store", h("div", { className: "notes" }, ...notes));
}

function describeStore() {
  const name = byId("store-name");
  name.textContent = store.name;
  name.title = store.name;
  const notesButton = byId("notes");
  // The notes would ask for the work that a run is doing.
  notesButton.hidden = !store.notes.length || run?.outcome === "running";
  const isOnlyReadOnly = store.isReadOnly && store.notes.length === 1;
  notesButton.textContent = isOnlyReadOnly ? "Read-only" : count(store.notes.length, "note");
  notesButton.title = store.notes.join("\n");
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

/** Fill the header, and keep it up to date with the store. */
export function showHeader() {
  setUpTheme();
  describeStore();
  on("store", describeStore);
  onRunChange(describeStore);
  byId("notes").onclick = showNotes;
  byId("help").onclick = showKeyHelp;
  bindKeys([
    { keys: ["?"], help: "List the keys", action: showKeyHelp },
    { keys: ["\\"], help: "Hide the side panels, or show them", action: togglePanels },
  ]);
}

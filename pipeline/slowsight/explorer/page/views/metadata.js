// The view in which the metadata is edited as a table, with a row for each clip.

import { currentFilter, replaceParams } from "../address.js";
import { button, field, filePicker, fill, form, h, openDialog, row } from "../dom.js";
import { count } from "../format.js";
import { runJob } from "../jobs.js";
import { bindKeys } from "../keys.js";
import { COLUMN_MEANINGS, Grid } from "../metadata/grid.js";
import { importMetadata } from "../metadata/importing.js";
import { sheet } from "../metadata/sheet.js";
import { Typing } from "../metadata/typing.js";
import { showError } from "../notices.js";
import { emit, filteredClips, on, store } from "../store.js";

const TABLE_SUFFIX = /\.(csv|tsv|txt|xlsx)$/i;
const USUAL_COLUMNS = ["animal", "group", ...Object.keys(COLUMN_MEANINGS)];
const HOW_TO =
  "Type into a cell, or paste a block from a spreadsheet. F2 edits a cell, Del clears it, and Shift with the arrows " +
  "selects several. Esc leaves the table.";
const NO_COLUMNS =
  "Metadata says what each clip shows, such as its animal and its group. Add a column, or import a table that has a " +
  "column “clip”. The columns join every export.";

/** @param {string} column */
function askToRemove(column) {
  const values = sheet.countValues(column);
  if (!values) {
    sheet.removeColumn(column);
    return;
  }

  function remove() {
    sheet.removeColumn(column);
    dialog.close();
  }

  const text = h("p", {}, `It has values for ${count(values, "clip")}, listed or not. Undo brings them back.`);
  const removeForm = form(remove, h("button", { className: "primary" }, "Remove the column"));
  const dialog = openDialog(`Remove the column “${column}”?`, text, removeForm);
}

/** @param {string} column */
function askForName(column) {
  const input = h("input", { value: column, required: true });

  async function rename() {
    await sheet.renameColumn(column, input.value);
    dialog.close();
  }

  const renameForm = form(rename, field("New name", input), h("button", { className: "primary" }, "Rename"));
  const dialog = openDialog(`Rename the column “${column}”`, renameForm);
  input.select();
}

/** @param {Typing} typing */
function newColumnForm(typing) {
  const input = h("input", { placeholder: "New column", ariaLabel: "New column", size: 14, required: true });
  const options = USUAL_COLUMNS.map((value) => h("option", { value }));
  input.setAttribute("list", "usual-columns");

  async function add() {
    const name = await sheet.addColumn(input.value);
    input.value = "";
    typing.goTo({ row: 0, column: sheet.columns.indexOf(name) + 1 });
  }

  return form(add, input, h("datalist", { id: "usual-columns" }, ...options), h("button", {}, "Add column"));
}

/**
 * Say whether everything is saved, and offer a way on if it is not.
 * @param {Typing} typing
 */
function statusParts(typing) {
  const discardButton = button("Discard them", () => sheet.discardUnsaved());
  if (sheet.failure) {
    const text = h("strong", { className: "bad" }, `The last changes are not saved. ${sheet.failure}`);
    return [text, button("Try again", () => sheet.resume()), discardButton];
  }
  if (sheet.isBusy) return ["Saving…"];
  const [first] = sheet.refused.values();
  if (!first) return [sheet.message];
  const { clips, columns } = typing.grid;
  const position = { row: clips.findIndex(({ id }) => id === first.clip), column: columns.indexOf(first.column) + 1 };
  const text = h("strong", { className: "bad" }, `Not saved: ${count(sheet.refused.size, "cell")}, in red.`);
  return [text, position.row >= 0 && button("Go to the first", () => typing.goTo(position)), discardButton];
}

/** @param {string} text */
function importPasted(text) {
  importMetadata(new File([text], "the pasted table.tsv")).catch(showError);
}

function filterField() {
  const input = h("input", { type: "search", placeholder: "Filter the rows", ariaLabel: "Filter the rows" });
  input.value = currentFilter();
  input.oninput = () => {
    replaceParams({ filter: input.value });
    emit("filter");
  };
  return input;
}

/** @type {ShowView} */
async function show(main, _params, signal) {
  await sheet.load();
  if (signal.aborted) return;
  const grid = new Grid({ rename: askForName, remove: askToRemove }, signal);
  const typing = new Typing(grid, importPasted, signal);
  const rowCount = h("span", { className: "muted rows" });
  const status = h("div", { id: "sheet-status", className: "row", role: "status" });
  const advice = h("p", { className: "muted" });
  const notes = h("div", { className: "warning" });
  const undoButton = button("Undo", () => sheet.undo(), { title: "Ctrl+Z" });
  const redoButton = button("Redo", () => sheet.redo(), { title: "Ctrl+Y" });
  let loadedEdits = store.edits;

  function update() {
    grid.setContent(filteredClips(), sheet.columns);
    const all = count(store.clips.length, "clip");
    const isFiltered = grid.clips.length < store.clips.length;
    rowCount.textContent = isFiltered ? `${grid.clips.length.toLocaleString("en")} of ${all}` : all;
    advice.textContent = store.isReadOnly ? "This store is read-only." : grid.columns.length ? HOW_TO : NO_COLUMNS;
    undoButton.disabled = !sheet.history.nextUndo && !sheet.hasUnsavedCells;
    redoButton.disabled = !sheet.history.nextRedo;
    fill(notes, ...sheet.notes.map((note) => h("p", {}, note)));
    fill(status, ...statusParts(typing));
  }

  function followStore() {
    if (loadedEdits !== store.edits) sheet.load().catch(showError);
    loadedEdits = store.edits;
    update();
  }

  const editingControls = [
    newColumnForm(typing),
    button("Fill down", () => typing.fillDown(), { key: "Ctrl+D", title: "Copy the selection's first row downwards" }),
    undoButton,
    redoButton,
    filePicker("Import a table", (file) => importMetadata(file).catch(showError)),
  ];
  const exportTitle = "Save a CSV file with a row for every clip, which Import takes back";
  const exportButton = button("Export backup", () => runJob("export-metadata", {}).catch(showError), {
    title: exportTitle,
  });
  const controls = row(filterField(), rowCount, ...(store.isReadOnly ? [] : editingControls), exportButton);
  fill(main, controls, notes, grid.element, h("div", { className: "sheet-foot" }, advice, status));
  sheet.onchange = () => signal.aborted || update();
  on("filter", update, signal);
  on("store", followStore, signal);
  bindKeys(
    [
      { keys: ["Ctrl+y", "Ctrl+Shift+z"], shown: "Ctrl+Y", help: "Redo", action: () => sheet.redo() },
      { keys: ["Ctrl+z"], shown: "Ctrl+Z", help: "Undo", action: () => sheet.undo() },
      { keys: ["Ctrl+d"], shown: "Ctrl+D", help: "Fill down", action: () => typing.fillDown() },
      { keys: ["Enter"], shown: "Enter", help: "Go into the table", action: () => typing.goTo(grid.active) },
    ],
    signal,
  );
  update();
}

/** @param {File} file */
function takeFile(file) {
  const isTable = TABLE_SUFFIX.test(file.name);
  if (isTable) importMetadata(file).catch(showError);
  return isTable;
}

/** @type {View} */
export const metadataView = { title: "Metadata", needs: "clips", panels: [], show, takeFile };

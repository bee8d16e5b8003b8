// Files that are dropped on the page. Nothing is stored until the user has said what a file is, and seen what it does.

import { currentRoute } from "./address.js";
import { button, h, openDialog, row } from "./dom.js";
import { importMetadata } from "./metadata/importing.js";
import { isOffered, viewNamed } from "./navigation.js";
import { notify, showError } from "./notices.js";
import { importLabels } from "./palette.js";
import { store } from "./store.js";
import { searchForFile } from "./views/search.js";

const LABELS_SUFFIX = /\.(boris|eaf)$/i;
const TABLE_SUFFIX = /\.(csv|tsv|txt|xlsx)$/i;
// Browsers know no type for many of the formats that cameras and microscopes write.
const FOOTAGE_SUFFIX = /\.(png|jpe?g|gif|webp|bmp|tiff?|mp4|m4v|mov|avi|mkv|webm|mpe?g|m2?ts|ts|wmv|flv|h26[45]|dav)$/i;

/** @param {File} file */
function requireRoomFor(file) {
  if (store.isReadOnly) throw new Error(`${file.name} cannot be added, because this store is read-only.`);
  if (!store.clips.length) throw new Error(`${file.name} cannot be added until there is footage. See Set up.`);
}

/** @param {File} file */
function askWhatTableHolds(file) {
  /**
   * @param {string} text
   * @param {(file: File) => Promise<unknown>} preview
   */
  function choice(text, preview) {
    return button(text, () => {
      dialog.close();
      preview(file).catch(showError);
    });
  }

  const advice = h("p", { className: "muted" }, "You will see what it would change before anything is stored.");
  const choices = row(choice("Labelled ranges", importLabels), choice("Metadata about the clips", importMetadata));
  const dialog = openDialog(`What does ${file.name} hold?`, advice, choices);
}

/** @param {File} file */
async function searchFor(file) {
  if (!isOffered(viewNamed("search"))) {
    throw new Error(`${file.name} cannot be searched for until footage has been analysed. See Set up.`);
  }
  await searchForFile(file);
}

/** @param {File} file */
async function takeFile(file) {
  const view = viewNamed(currentRoute().view);
  if (isOffered(view) && view?.takeFile?.(file)) return;
  const holdsLabels = LABELS_SUFFIX.test(file.name);
  const isTable = TABLE_SUFFIX.test(file.name);
  if (holdsLabels || isTable) requireRoomFor(file);
  if (holdsLabels) await importLabels(file);
  else if (isTable) askWhatTableHolds(file);
  else if (/^(image|video)\//.test(file.type) || FOOTAGE_SUFFIX.test(file.name)) await searchFor(file);
  else throw new Error(`${file.name} is not a picture, a video or a table, so nothing was done with it.`);
}

export function listenToDrops() {
  addEventListener("dragover", (event) => {
    if (event.dataTransfer?.types.includes("Files")) event.preventDefault();
  });
  addEventListener("drop", (event) => {
    const files = event.dataTransfer?.files;
    if (!files?.length) return;
    event.preventDefault();
    if (files.length > 1) notify("Drop one file at a time.", "error");
    else takeFile(files[0]).catch(showError);
  });
}

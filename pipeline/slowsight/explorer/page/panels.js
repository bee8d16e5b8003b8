// The panels beside the view. Each view says which it uses, and the user may fold those away.

import { byId } from "./dom.js";
import { readLocal, writeLocal } from "./storage.js";

/** @type {Panel[]} */
const PANELS = ["clips", "labels"];

/** @type {Panel[]} */
let viewPanels = [];
/** @type {Set<Panel>} */
let folded = new Set();

/**
 * Return whether the current view uses a panel, even if it is folded.
 * @param {Panel} panel
 */
export function viewHasPanel(panel) {
  return viewPanels.includes(panel);
}

/**
 * Show these panels, unless they are folded, and no others.
 * @param {Panel[]} panels
 */
export function showPanels(panels) {
  viewPanels = panels;
  for (const panel of PANELS) {
    const isOpen = viewHasPanel(panel) && !folded.has(panel);
    byId(panel).classList.toggle("away", !isOpen);
    const foldButton = /** @type {HTMLButtonElement} */ (byId(`fold-${panel}`));
    foldButton.disabled = !viewHasPanel(panel);
    foldButton.ariaExpanded = String(isOpen);
    foldButton.title = `${isOpen ? "Hide" : "Show"} the panel of ${panel}`;
  }
}

/**
 * @param {Panel[]} panels
 * @param {boolean} isFolded
 */
function setFolded(panels, isFolded) {
  for (const panel of panels) {
    if (isFolded) folded.add(panel);
    else folded.delete(panel);
  }
  writeLocal("folded", [...folded]);
  showPanels(viewPanels);
}

/**
 * Open a panel, so that one of its fields can take the focus.
 * @param {Panel} panel
 */
export function unfoldPanel(panel) {
  setFolded([panel], false);
}

/** Fold the view's panels, or open them if all are folded. */
export function togglePanels() {
  const isAnyOpen = viewPanels.some((panel) => !folded.has(panel));
  setFolded(viewPanels, isAnyOpen);
}

export function listenToFolding() {
  folded = new Set(readLocal("folded", []));
  for (const panel of PANELS) byId(`fold-${panel}`).onclick = () => setFolded([panel], !folded.has(panel));
}

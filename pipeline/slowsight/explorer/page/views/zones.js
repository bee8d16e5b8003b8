// The view in which zones and the scale are drawn on the picture.

import { currentRoute, navigate } from "../address.js";
import { button, fill, h, row } from "../dom.js";
import { bindKeys } from "../keys.js";
import { notify, showError } from "../notices.js";
import { chooseClip } from "../player/choosing.js";
import { drawRegions } from "../player/overlays.js";
import { Panel } from "../player/panel.js";
import { get } from "../server.js";
import { filteredClips, on, store } from "../store.js";
import { Drawing, hasDrafts } from "../zones/drawing.js";
import { Editing, SAME_CLIPS } from "../zones/editing.js";
import { paintDrawing, paintScaleBar } from "../zones/painting.js";
import { draftPart, listPart, scalePart, selectedPart, TOOLS, toolsPart } from "../zones/pane.js";
import { handlesOf } from "../zones/shapes.js";

/** @import { ClipZones } from "../zones/reach.js" */
/** @import { Kind } from "../zones/shapes.js" */

/** @type {{size: string, view: import("../player/viewport.js").Zoom} | null} The zoom stays from clip to clip. */
let lastZoom = null;

/**
 * @param {string} text
 * @param {string} key
 * @param {Clip} clip
 * @param {number} step
 */
function stepButton(text, key, clip, step) {
  const listed = filteredClips();
  const adjacent = listed[listed.findIndex(({ id }) => id === clip.id) + step];
  const element = button(text, () => navigate("zones", { clip: adjacent.id }), { key });
  element.disabled = !adjacent;
  return element;
}

/** @param {Editing} editing */
function historyButtons(editing) {
  const { history, drawing } = editing;
  const undoButton = button("Undo", () => editing.attempt(() => editing.undo()), { title: "Ctrl+Z" });
  const redoButton = button("Redo", () => editing.attempt(() => editing.redo()), { title: "Ctrl+Y" });
  undoButton.disabled = drawing.draft ? drawing.draft.isComplete : !history.nextUndo && !editing.discarded;
  redoButton.disabled = !history.nextRedo;
  return store.isReadOnly ? [] : [undoButton, redoButton];
}

/**
 * @param {Drawing} drawing
 * @param {Kind} kind
 */
function chooseTool(drawing, kind) {
  if (drawing.draft) return;
  drawing.chooseTool(drawing.tool === kind ? null : kind);
  if (drawing.tool) drawing.viewport.pointByKeyboard();
}

/**
 * Put the keyboard's cross on the next handle of the selected zone or the drawing.
 * @param {Drawing} drawing
 * @param {number} turn
 */
function pointAtHandle({ editable, viewport }, turn) {
  const handles = editable ? handlesOf(editable) : [];
  if (handles.length) viewport.pointByKeyboard(handles[turn % handles.length].at);
}

/**
 * @param {Editing} editing
 * @param {AbortSignal} signal
 */
function bindEditingKeys(editing, signal) {
  const { drawing } = editing;
  let handleTurn = 0;

  function cancel() {
    if (!drawing.letGo() && drawing.draft) editing.discard();
    else drawing.select(null);
  }

  function remove() {
    const { selected } = drawing;
    if (drawing.draft) drawing.removeLastCorner();
    else if (selected) editing.attempt(() => editing.remove(selected));
  }

  const toolKeys = TOOLS.map(({ kind, title, key }) => ({
    keys: [key],
    help: `Draw a ${title.toLowerCase()}`,
    action: () => chooseTool(drawing, kind),
  }));
  bindKeys(
    [
      { keys: ["Escape"], shown: "Esc", help: "Discard the drawing, or select nothing", action: cancel },
      {
        keys: ["Ctrl+y", "Ctrl+Shift+z"],
        shown: "Ctrl+Y",
        help: "Redo",
        action: () => editing.attempt(() => editing.redo()),
      },
      { keys: ["Ctrl+z", "u"], shown: "Ctrl+Z, U", help: "Undo", action: () => editing.attempt(() => editing.undo()) },
      {
        keys: ["Delete", "Backspace"],
        shown: "Del",
        help: "Remove the selected zone, or the last corner",
        action: remove,
      },
      {
        keys: ["h"],
        help: "Go to the next handle. Enter takes it, the arrows move it, and Enter puts it down",
        action: () => pointAtHandle(drawing, handleTurn++),
      },
      ...toolKeys,
    ],
    signal,
  );
}

/**
 * Fill an element anew, and give the focus back to the control that stands where the focused one stood.
 * @param {HTMLElement} element
 * @param {import("../dom.js").Child[]} children
 */
function refill(element, ...children) {
  const controls = () => [...element.querySelectorAll("button, input, select")];
  const focused = controls().indexOf(document.activeElement ?? element);
  fill(element, ...children);
  /** @type {HTMLElement | undefined} */ (controls()[focused])?.focus();
}

/** @param {AbortSignal} signal */
function guardDrafts(signal) {
  signal.addEventListener("abort", () => {
    if (!hasDrafts() || currentRoute().view === "zones") return;
    notify("A drawing is not saved yet. It waits in Zones, until this tab is closed.", "warning");
  });
}

addEventListener("beforeunload", (event) => {
  if (store && hasDrafts()) event.preventDefault();
});

/** @type {ShowView} */
async function show(main, params, signal) {
  const clip = chooseClip(main, params);
  if (!clip) return;
  const panel = new Panel({}, signal);
  panel.showsZones = false;
  panel.showsTracks = false; // The circle round a subject would pass for a zone.
  /** @type {[ClipZones, boolean]} */
  const [about] = await Promise.all([get("clip-zones", { clip: clip.id }, signal), panel.open(clip)]);
  if (!panel.current || signal.aborted) return;
  const { viewport } = panel;
  const drawing = new Drawing(viewport, panel.current.details.size.join("×"));
  const editing = new Editing(clip, about, drawing, signal);
  const header = row();
  const parts = h("div", { className: "parts" });
  const status = h("p", { id: "zone-status", role: "status" });
  const canDraw = !store.isReadOnly && viewport.transform() !== null;
  let wasComplete = drawing.draft?.isComplete;
  let lastSelectedName = drawing.selectedName;

  const update = () => {
    const { selected, draft } = drawing;
    if (lastSelectedName !== drawing.selectedName) editing.changeReach = SAME_CLIPS;
    lastSelectedName = drawing.selectedName;
    const steps = [stepButton("Previous clip", "K", clip, -1), stepButton("Next clip", "J", clip, 1)];
    refill(header, h("h1", { className: "name", title: clip.name }, clip.name), ...steps, ...historyButtons(editing));
    const why = store.isReadOnly ? "this store is read-only" : "this clip's video cannot be read";
    refill(
      parts,
      canDraw ? toolsPart(editing, (kind) => chooseTool(drawing, kind)) : h("p", {}, `Nothing can be drawn: ${why}.`),
      canDraw && draftPart(editing),
      listPart(editing),
      !store.isReadOnly && selected && !draft && selectedPart(editing, selected),
      scalePart(editing),
    );
    status.textContent = editing.status.text;
    status.className = editing.status.isError ? "bad" : "muted";
    if (draft?.isComplete && !wasComplete) document.getElementById("draft-text")?.focus();
    if (wasComplete && !draft && parts.contains(document.activeElement)) main.focus();
    wasComplete = draft?.isComplete;
    viewport.redraw();
  };

  drawing.onchange = update;
  panel.options.overlays = [
    drawRegions,
    (context, transform) => {
      paintDrawing(context, transform, drawing);
      const { pxPerCm } = editing.about.scale;
      if (pxPerCm) paintScaleBar(context, transform, pxPerCm);
    },
  ];
  if (store.isReadOnly) viewport.pointer = null;
  if (canDraw) bindEditingKeys(editing, signal);
  if (lastZoom?.size === drawing.pictureSize) viewport.setView(lastZoom.view);
  signal.addEventListener("abort", () => {
    lastZoom = { size: drawing.pictureSize, view: viewport.view };
  });
  guardDrafts(signal);
  on("filter", update, signal);
  on("store", () => editing.load().then((hasChanged) => hasChanged && update(), showError), signal);
  fill(main, header, h("div", { className: "zones" }, panel.element, h("div", { className: "pane" }, parts, status)));
  update();
}

/** @type {View} */
export const zonesView = { title: "Zones", needs: "clips", panels: ["clips"], opensClips: true, show };

// The preview of one file at a time, and the check of them all.

import { currentRoute, replaceParams } from "../address.js";
import { button, field, fill, h, row, select } from "../dom.js";
import { count } from "../format.js";
import { bindKeys } from "../keys.js";
import { isAbort, messageOf, showError } from "../notices.js";
import { askQuietly, latestOnly } from "./asking.js";
import { Guiding } from "./guiding.js";
import { PreviewPicture } from "./picture.js";

/** @import { Draft, OfferedFile } from "./draft.js" */
/** @import { Preview } from "./picture.js" */

const WELL_FOUND = 0.95; // A file whose animals are found in a smaller share of the frames needs a look.

/** @param {Preview} preview */
function needsLook({ failure, found, notes }) {
  return failure !== null || notes.length > 0 || (found ?? 1) < WELL_FOUND;
}

/** @param {number} found The share is rounded down, so that 100% means every frame. */
function shareFound(found) {
  return `${Math.floor(100 * found)}%`;
}

/** @param {Preview} preview */
function describe(preview) {
  const { failure, found, notes, frames, subjects } = preview;
  if (failure) return `This file would be set aside. ${failure}`;
  if (found === null) return "The preview is always grey. Watch plays the footage in its own colours.";
  const [animals, rings] =
    subjects.length === 1 ? ["animal is", "ring is on it"] : ["animals are", "rings are on them"];
  const share = `The ${animals} found ${shareFound(found)} of the time, in ${count(frames.length, "frame")} tried.`;
  const mayImprove = preview.reading.follow ? " The run follows from frame to frame, and may find more." : "";
  const advice = found >= WELL_FOUND ? `Check that the ${rings}.` : `Step through to see the misses.${mayImprove}`;
  return [share, advice, ...notes].join(" ");
}

export class PreviewPanel {
  #status = h("p", { className: "setup-status", role: "status" });
  #checked = h("span", { className: "muted", role: "status" });
  #leftOut = h("input", { type: "checkbox", onchange: () => this.#leaveOut() });
  #leftOutField = field("Leave out", this.#leftOut);
  #checker = button("Check every file", () => this.#toggleCheck());
  /** @type {AbortController | null} */
  #checking = null;
  /** @type {Map<string, {note: string, needsLook: boolean}>} By the stamps of the files that have been previewed. */
  #verdicts = new Map();
  #shownStamp = "";

  /**
   * @param {Draft} draft
   * @param {AbortSignal} signal
   */
  constructor(draft, signal) {
    const { files } = draft.survey;
    const named = files.find((file) => file.id === currentRoute().params.get("file"));
    this.draft = draft;
    this.signal = signal;
    this.nextSignal = latestOnly(signal);
    this.file = named ?? files.find((file) => !file.isStored && !file.failure && !draft.leavesOut(file)) ?? files[0];
    this.picture = new PreviewPicture(signal);
    this.guiding = new Guiding(draft, this.picture);
    this.list = select("File", Object.fromEntries(files.map(({ id, name }) => [id, name])), this.file.id);
    this.list.onchange = () => this.#open(this.list.selectedIndex);
    const top = row(
      button("‹", () => this.#step(-1), { ariaLabel: "The file before" }),
      this.list,
      button("›", () => this.#step(1), { ariaLabel: "The next file" }),
      this.#leftOutField,
      this.#checker,
      this.#checked,
    );
    const { viewport, steps } = this.picture;
    const parts = [top, this.#status, viewport.element, steps, this.guiding.element];
    this.element = h("section", { className: "setup-preview", ariaLabel: "Preview" }, ...parts);
    this.#bindKeys();
    draft.listeners.push(() => this.#refresh());
    this.#refresh();
  }

  #bindKeys() {
    const stepFrame = (/** @type {string} */ key) => this.picture.step(key === "ArrowLeft" ? -1 : 1);
    const stepFile = (/** @type {string} */ key) => this.#step(key === "n" ? 1 : -1);
    bindKeys(
      [
        { keys: ["ArrowLeft", "ArrowRight"], shown: "← →", help: "Step through the preview", action: stepFrame },
        { keys: ["n", "p"], help: "Preview the next file, or the one before", action: stepFile },
      ],
      this.signal,
    );
  }

  /** @param {number} step */
  #step(step) {
    const { length } = this.draft.survey.files;
    if (!this.guiding.isDrawing) this.#open((this.list.selectedIndex + step + length) % length);
  }

  /** @param {number} index */
  #open(index) {
    this.file = this.draft.survey.files[index];
    this.list.selectedIndex = index;
    replaceParams({ file: this.file.id });
    this.picture.show(null);
    this.picture.viewport.resetZoom();
    this.#shownStamp = "";
    this.#refresh();
  }

  #leaveOut() {
    this.draft.update({ leftOut: { ...this.draft.chosen.leftOut, [this.file.id]: this.#leftOut.checked } });
  }

  /** Bring the list up to date with the choices, and make the preview again if they bear on it. */
  async #refresh() {
    const { draft, file, picture } = this;
    this.#leftOut.checked = draft.leavesOut(file);
    this.#leftOutField.hidden = draft.survey.files.length === 1;
    this.#checker.hidden = draft.kind !== "animals" || draft.survey.files.length === 1;
    this.#showVerdicts();
    if (draft.stampOf(file) === this.#shownStamp) return;
    this.#shownStamp = draft.stampOf(file);
    this.#setStatus(draft.kind === "animals" ? "Looking for the animals…" : "Opening the file…", false);
    this.element.ariaBusy = "true";
    this.guiding.show(file);
    try {
      const preview = await this.#ask(file, this.nextSignal());
      const { point_at: points, point_frame: pointed = 0 } = preview.reading;
      picture.show(preview, points ? pointed : picture.frame?.number);
      this.#setStatus(describe(preview), needsLook(preview));
    } catch (error) {
      if (isAbort(error)) return;
      picture.show(null);
      this.#setStatus(messageOf(error), true);
    }
    this.element.ariaBusy = null;
    if (!this.guiding.isDrawing) this.guiding.show(file);
  }

  /**
   * @param {string} text
   * @param {boolean} isWarning
   */
  #setStatus(text, isWarning) {
    this.#status.textContent = text;
    this.#status.classList.toggle("setup-warning", isWarning);
  }

  /**
   * @param {OfferedFile} file
   * @param {AbortSignal} signal
   */
  async #ask(file, signal) {
    const stamp = this.draft.stampOf(file);
    /** @type {Preview} */
    const preview = await askQuietly("setup-preview", { choices: this.draft.choices(), file: file.id }, signal);
    const found = preview.found === null ? "" : `found ${shareFound(preview.found)}`;
    this.#verdicts.set(stamp, { note: preview.failure ? "cannot be used" : found, needsLook: needsLook(preview) });
    this.#showVerdicts();
    return preview;
  }

  #showVerdicts() {
    const { draft } = this;
    const options = [...this.list.options];
    const hasStored = draft.survey.files.some((file) => file.isStored);
    for (const [index, file] of draft.survey.files.entries()) {
      const verdict = this.#verdicts.size ? this.#verdicts.get(draft.stampOf(file)) : undefined;
      const state = file.isStored ? "stored" : hasStored && !file.failure && "new";
      const outlook = verdict ? verdict.note : file.failure && "set aside";
      const notes = draft.leavesOut(file) ? ["left out"] : [state, outlook].filter(Boolean);
      const text = `${verdict?.needsLook ? "⚠ " : ""}${file.name}${notes.length ? ` (${notes.join(", ")})` : ""}`;
      if (options[index].text !== text) options[index].text = text;
    }
  }

  async #toggleCheck() {
    if (this.#checking) return this.#checking.abort();
    this.#checking = new AbortController();
    this.#checker.textContent = "Stop checking";
    await this.#checkAll(AbortSignal.any([this.signal, this.#checking.signal])).catch((error) => {
      fill(this.#checked);
      showError(error);
    });
    this.#checking = null;
    this.#checker.textContent = "Check every file";
  }

  /** @param {AbortSignal} signal */
  async #checkAll(signal) {
    const { draft } = this;
    const files = draft.survey.files.filter((file) => !draft.leavesOut(file));
    for (const [index, file] of files.entries()) {
      this.#checked.textContent = `Checking ${index + 1} of ${files.length}…`;
      if (!this.#verdicts.has(draft.stampOf(file))) await this.#ask(file, signal);
    }
    const doubtful = files.filter((file) => this.#verdicts.get(draft.stampOf(file))?.needsLook);
    const verdict = doubtful.length ? `Look at ${count(doubtful.length, "file")} marked ⚠.` : "None has a warning.";
    this.#checked.textContent = verdict;
    if (doubtful.length && !this.guiding.isDrawing) this.#open(draft.survey.files.indexOf(doubtful[0]));
  }
}

// The controls below a preview, with which the user guides the search for one file's animals.

import { button, field, fill, form, h, row } from "../dom.js";
import { showError } from "../notices.js";
import { post } from "../server.js";
import { cropTool } from "./cropping.js";
import { animalsInput } from "./options.js";
import { arenaTool, pointingTool, zoneTool } from "./tools.js";

/** @import { Chosen, Draft, OfferedFile, Subjects } from "./draft.js" */
/** @import { PreviewPicture } from "./picture.js" */
/** @import { Tool } from "./tools.js" */

export class Guiding {
  element = h("div", { className: "setup-guiding" });
  isDrawing = false;
  /** The text of the control that last had the focus. It gets the focus again when the controls are rebuilt. */
  #focused = "";

  /**
   * @param {Draft} draft
   * @param {PreviewPicture} picture
   */
  constructor(draft, picture) {
    this.draft = draft;
    this.picture = picture;
  }

  /**
   * Put away any tool, and offer the ways to guide the file whose preview is shown.
   * @param {OfferedFile} file
   */
  show(file) {
    const { draft, picture } = this;
    const reading = picture.preview?.reading;
    const hadFocus =
      this.element.contains(document.activeElement) || document.activeElement === picture.viewport.canvas;
    this.isDrawing = false;
    picture.tool = null;
    const canGuide = (reading?.follow || reading?.tracks) && picture.frame && draft.kind === "animals";
    fill(this.element, canGuide ? row(...this.#controls(file, reading)) : null);
    const labelled = [...this.element.querySelectorAll("button, label")];
    const focused = labelled.find((control) => control.textContent === this.#focused) ?? labelled[0];
    if (hadFocus && focused instanceof HTMLElement) focused.focus();
  }

  /**
   * @param {OfferedFile} file
   * @param {Subjects} reading
   */
  #controls(file, reading) {
    const { draft, picture } = this;
    const { redraw } = picture.viewport;
    /**
     * @param {string} text
     * @param {(latest: Subjects) => Tool} makeTool
     */
    const opener = (text, makeTool) =>
      button(text, () => {
        this.#focused = text;
        // The preview on the screen may be older than the choices.
        this.#readingOf(file, {}).then((latest) => this.#open(file, makeTool(latest)), showError);
      });
    const numberCaption = reading.regions ? "Animals in each arena here" : "Animals in this file";
    const number = animalsInput(reading.follow ?? 1, (follow) => {
      this.#focused = numberCaption;
      draft.update(draft.withChange(file, { follow, point_at: {} }, false));
    });
    const { [file.id]: own = {}, ...others } = draft.chosen.files;
    const undo =
      Object.keys(own).length > 0 && button("Undo this file's changes", () => draft.update({ files: others }));
    if (reading.tracks) return [opener("Tracked in a crop", (latest) => cropTool(latest, redraw)), undo];
    const pointing = reading.follow === 1 ? "Point at the animal" : "Point at the animals";
    return [
      !reading.regions && opener(pointing, (latest) => pointingTool(latest, picture.frame?.number ?? 0, redraw)),
      opener("Search zone", (latest) => zoneTool(latest, redraw)),
      opener("Several arenas", (latest) => arenaTool(latest, redraw)),
      field(numberCaption, number),
      undo,
    ];
  }

  /**
   * Return how a file would be read after some changes, or throw if it could not be read so.
   * @param {OfferedFile} file
   * @param {Partial<Chosen>} changes
   * @returns {Promise<Subjects>}
   */
  #readingOf(file, changes) {
    return post("setup-reading", { choices: this.draft.choices(changes), file: file.id });
  }

  /**
   * @param {OfferedFile} file
   * @param {Tool} tool
   */
  #open(file, tool) {
    const { draft, picture } = this;
    const hasOthers = draft.survey.files.some((other) => other !== file && (!other.isStored || draft.chosen.again));
    const forAll = h("input", { type: "checkbox", checked: tool.canShare && hasOthers && !file.isStored });

    const keep = async () => {
      const changes = draft.withChange(file, tool.change(), forAll.checked);
      await this.#readingOf(file, changes);
      this.show(file);
      draft.update(changes);
    };
    const toolForm = form(
      keep,
      tool.controls,
      tool.canShare && hasOthers && field(draft.chosen.again ? "For all files" : "For all new files", forAll),
      h("button", { className: "primary" }, tool.action),
      button("Cancel", () => this.show(file)),
    );
    fill(this.element, h("p", {}, tool.advice), toolForm);
    this.isDrawing = true;
    picture.tool = tool;
    picture.viewport.pointByKeyboard();
  }
}

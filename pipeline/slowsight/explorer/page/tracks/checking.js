// Going through the doubts: what is shown, and the correction that is being drafted.

import { replaceParams } from "../address.js";
import { count } from "../format.js";
import { isAbort, messageOf } from "../notices.js";
import { Changes } from "./changes.js";
import { Draft } from "./draft.js";
import { Review } from "./review.js";
import { Stage } from "./stage.js";

/** @import { Action } from "./draft.js" */
/** @import { Animal, Correction, Doubt } from "./review.js" */

export class Checking {
  /** @type {Doubt | null} The doubt that is shown. It may have left the list since. */
  doubt = null;
  /** @type {string | null} The id of the doubt, the correction or the clip that is shown. */
  shownId = null;
  /** @type {Draft | null} */
  draft = null;
  status = { text: "", isBad: false };
  changes = new Changes(this);
  /** Called after any change of what is shown, but for the frame. */
  onchange = () => {};
  /** Called when the lists have been fetched again. */
  onlisted = () => {};
  /** Called after any change of the frame or the range. */
  onframe = () => {};

  /** @param {AbortSignal} signal */
  constructor(signal) {
    this.review = new Review(signal);
    const followFrame = () => {
      this.draft?.update();
      this.onframe();
    };
    this.stage = new Stage((...drawing) => this.draft?.draw(...drawing), followFrame, signal);
  }

  /** The shown doubt as the list has it now, if it is still there. */
  get listedDoubt() {
    return this.review.doubtWith(this.doubt?.id);
  }

  /**
   * Do some work, and say beside the picture if it fails.
   * @param {() => unknown} work
   */
  async attempt(work) {
    try {
      await work();
    } catch (error) {
      if (!isAbort(error)) this.say(messageOf(error), true);
    }
  }

  // Showing

  /**
   * @param {Doubt} doubt
   * @param {{frame?: number, isOtherEnd?: boolean}} how
   */
  showDoubt(doubt, how = {}) {
    this.review.place = doubt;
    return this.#show(doubt.id, doubt.clip, doubt, { bout: doubt, ...how });
  }

  /** @param {Correction} correction */
  showCorrection(correction) {
    return this.#show(correction.id, correction.clip, null, { bout: correction });
  }

  /**
   * @param {string} clip
   * @param {number} frame
   */
  showAnimal(clip, frame = 0) {
    return this.#show(clip, clip, null, { frame });
  }

  /**
   * @param {string} id
   * @param {string} clip
   * @param {Doubt | null} doubt
   * @param {Parameters<Stage["show"]>[1]} what
   */
  async #show(id, clip, doubt, what) {
    const animal = this.review.animals.get(clip);
    if (!animal) throw new Error("That animal is no longer followed.");
    const { place, only } = this.review;
    this.cancelDraft();
    this.doubt = doubt;
    this.shownId = id;
    replaceParams({ clip, only, doubt: doubt?.id, place: place && `${place.score}_${place.id}`, frame: null });
    const showing = this.stage.show(animal, what);
    this.onchange();
    await showing;
    this.onchange();
  }

  /**
   * Show the next doubt, or the one before.
   * @param {1 | -1} direction
   * @param {"open" | "passed"} list
   */
  async move(direction, list) {
    const doubt = await this.review.neighbour(direction, list);
    this.onlisted();
    const others = this.review.data[list].total - (this.listedDoubt ? 1 : 0);
    const above = others > 0 ? ` Above it in the list: ${count(others, "doubt")}.` : "";
    if (doubt) await this.showDoubt(doubt);
    else if (!this.review.data[list].total) this.say("There are no doubts in this list.");
    else this.say(direction > 0 ? `No doubt comes after this one.${above}` : "No doubt comes before this one.");
  }

  /**
   * List the doubts of one animal only, or with null those of all, and show the worst.
   * @param {Animal | null} animal
   */
  async showOnly(animal) {
    this.review.only = animal?.clip ?? null;
    this.review.place = null;
    await this.refresh();
    replaceParams({ only: this.review.only, place: null });
    const [worst] = this.review.data.open.rows;
    if (worst) await this.showDoubt(worst);
    else if (animal) await this.showAnimal(animal.clip);
  }

  /** Fetch the lists again, and bring the picture up to date. A correction that was begun on other tracks ends. */
  async refresh() {
    await this.review.load();
    this.onlisted();
    const animal = this.review.animals.get(this.stage.animal?.clip ?? "");
    if (animal && this.draft && animal.stamp !== this.draft.options.animal.stamp) {
      this.cancelDraft();
      this.say("These tracks were changed elsewhere, so nothing was saved. Look at the picture again.", true);
    }
    if (animal) await this.stage.refresh(animal);
    this.onchange();
  }

  // Drafting

  /** @param {Action} action */
  beginDraft(action) {
    const { animal, moment, panel } = this.stage;
    if (!animal || this.changes.isSaving) return;
    const others = this.review.companionsOf(animal);
    if (action === "swap" && !others.length) {
      this.say("This animal is alone, so it has none to swap with.", true);
      return;
    }
    this.cancelDraft();
    const onsave = this.changes.correct.bind(this.changes);
    const oncancel = () => this.cancelDraft();
    this.draft = new Draft(panel, { action, animal, others, nearest: moment?.nearest ?? null, onsave, oncancel });
    this.say("");
  }

  cancelDraft() {
    if (!this.draft) return;
    this.draft.close();
    this.draft = null;
    this.stage.panel.update();
    this.onchange();
  }

  /** @param {string} text */
  say(text, isBad = false) {
    this.status = { text, isBad };
    this.onchange();
  }
}

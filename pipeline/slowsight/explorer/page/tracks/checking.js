// Going through the doubts: what is shown, and the changes that the user makes.

import { replaceParams } from "../address.js";
import { count } from "../format.js";
import { isAbort, messageOf } from "../notices.js";
import { post } from "../server.js";
import { readForTab, writeForTab } from "../storage.js";
import { clips, loadStore } from "../store.js";
import { Draft } from "./draft.js";
import { Review } from "./review.js";
import { Stage } from "./stage.js";
import { describeFrames, explain } from "./wording.js";

/** @import { Action, Request } from "./draft.js" */
/** @import { Animal, Correction, Doubt } from "./review.js" */
/**
 * A change that this tab can undo.
 * @typedef {object} Change
 * @property {string} description
 * @property {Doubt | null} doubt The doubt that was shown.
 * @property {string} [correction] The id of the correction, unless the change was to pass the doubt.
 */

const MAX_CHANGES = 200;

export class Checking {
  /** @type {Doubt | null} The doubt that is shown. It may have left the list since. */
  doubt = null;
  /** @type {string | null} The id of the doubt, the correction or the clip that is shown. */
  shownId = null;
  /** @type {Draft | null} */
  draft = null;
  status = { text: "", isBad: false };
  /** @type {Change[]} */
  changes = readForTab("track-changes", []);
  /** Called after any change of what is shown, but for the frame. */
  onchange = () => {};
  /** Called when the lists have been fetched again. */
  onlisted = () => {};
  /** Called after any change of the frame or the range. */
  onframe = () => {};
  #isSaving = false;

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
      if (!isAbort(error)) this.#say(messageOf(error), true);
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
    else this.#say(direction > 0 ? `No doubt comes after this one.${above}` : "No doubt comes before this one.");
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
      this.#say("These tracks were changed elsewhere, so nothing was saved. Look at the picture again.", true);
    }
    if (animal) await this.stage.refresh(animal);
    this.onchange();
  }

  // Changing

  /** @param {Action} action */
  beginDraft(action) {
    const { animal, moment, panel } = this.stage;
    if (!animal || this.#isSaving) return;
    const others = this.review.companionsOf(animal);
    if (action === "swap" && !others.length) {
      this.#say("This animal is alone, so it has none to swap with.", true);
      return;
    }
    this.cancelDraft();
    const onsave = this.#saveCorrection.bind(this);
    const oncancel = () => this.cancelDraft();
    this.draft = new Draft(panel, { action, animal, others, nearest: moment?.nearest ?? null, onsave, oncancel });
    this.#say("");
  }

  cancelDraft() {
    if (!this.draft) return;
    this.draft.close();
    this.draft = null;
    this.stage.panel.update();
    this.onchange();
  }

  /**
   * @param {Request} request
   * @param {string} description
   */
  async #saveCorrection(request, description) {
    try {
      await this.#save(async () => {
        /** @type {{id: string}} */
        const { id } = await post("correct-track", request);
        this.cancelDraft();
        this.#remember([...this.changes, { description, doubt: this.doubt, correction: id }]);
        return `Saved: ${description}.`;
      });
    } catch (error) {
      await this.attempt(() => this.refresh());
      if (this.draft) throw error;
      if (!isAbort(error)) this.#say(messageOf(error), true);
    }
  }

  /** Pass the shown doubt as fine and go on, or put a doubt that was passed back among those to check. */
  async togglePassed() {
    const doubt = this.listedDoubt;
    if (!doubt || !this.stage.animal || this.#isSaving) return;
    const clip = clips.get(doubt.clip);
    const frames = describeFrames([doubt.start_frame, doubt.stop_frame], clip);
    const what = `“${explain(doubt.reason).title}” ${frames} of ${clip?.name}`;
    this.cancelDraft();
    await this.#save(async () => {
      await post("pass-doubt", { key: doubt.key, is_passed: !doubt.passed });
      const others = this.changes.filter((change) => change.correction || change.doubt?.key !== doubt.key);
      this.#remember(doubt.passed ? others : [...others, { description: `Passed ${what}`, doubt }]);
      return doubt.passed ? `Saved: ${what} is to be checked again.` : `Saved: Passed ${what}.`;
    });
    const next = !doubt.passed && this.doubt?.id === doubt.id && (await this.review.neighbour(1, "open"));
    if (next) await this.showDoubt(next);
  }

  /**
   * Take back a change. One that was made on a doubt leads back to that doubt.
   * @param {Change | undefined} change
   */
  async undo(change) {
    if (!change || this.#isSaving) return;
    const { description, doubt, correction } = change;
    const others = this.changes.filter((other) => (correction ? other.correction !== correction : other !== change));
    this.cancelDraft();
    await this.#save(async () => {
      /** @type {boolean} */
      const wasThere = correction
        ? await post("undo-track-correction", { id: correction })
        : await post("pass-doubt", { key: doubt?.key, is_passed: false });
      this.#remember(others);
      return wasThere ? `Undone: ${description}.` : `That had been undone already: ${description}.`;
    });
    const restored = this.review.doubtWith(doubt?.id);
    if (restored && restored.id !== this.doubt?.id) await this.showDoubt(restored);
  }

  /** @param {() => Promise<string>} write Stores a change, and returns what to say of it. */
  async #save(write) {
    this.#isSaving = true;
    try {
      this.#say("Saving…");
      const outcome = await write();
      try {
        await this.refresh();
        await loadStore();
      } finally {
        this.#say(outcome);
      }
    } catch (error) {
      if (this.status.text === "Saving…") this.#say("");
      throw error;
    } finally {
      this.#isSaving = false;
    }
  }

  /** @param {Change[]} changes */
  #remember(changes) {
    this.changes = changes.slice(-MAX_CHANGES);
    writeForTab("track-changes", this.changes);
  }

  /** @param {string} text */
  #say(text, isBad = false) {
    this.status = { text, isBad };
    this.onchange();
  }
}

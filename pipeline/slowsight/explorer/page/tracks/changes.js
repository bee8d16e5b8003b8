// The changes that the user makes while checking: corrections, passed doubts, and taking either back.

import { isAbort, messageOf } from "../notices.js";
import { post } from "../server.js";
import { readForTab, writeForTab } from "../storage.js";
import { clips, loadStore } from "../store.js";
import { describeFrames, explain, whoseDoubt } from "./wording.js";

/** @import { Checking } from "./checking.js" */
/** @import { Request } from "./draft.js" */
/** @import { Doubt } from "./review.js" */
/**
 * A change that this tab can undo.
 * @typedef {object} Change
 * @property {string} description
 * @property {Doubt | null} doubt The doubt that was shown.
 * @property {string} [correction] The id of the correction, unless the change was to pass the doubt.
 */

const MAX_CHANGES = 200;
const SAVING = "Saving…";

export class Changes {
  isSaving = false;
  /** @type {Change[]} */
  #made = readForTab("track-changes", []);

  /** @param {Checking} checking */
  constructor(checking) {
    this.checking = checking;
  }

  get last() {
    return this.#made.at(-1);
  }

  /**
   * Store a correction. If that fails, the draft shows the error for as long as it still fits the tracks.
   * @param {Request} request
   * @param {string} description
   */
  async correct(request, description) {
    const { checking } = this;
    try {
      await this.#save(async () => {
        /** @type {{id: string}} */
        const { id } = await post("correct-track", request);
        checking.cancelDraft();
        this.#remember([...this.#made, { description, doubt: checking.doubt, correction: id }]);
        return `Saved: ${description}.`;
      });
    } catch (error) {
      await checking.attempt(() => checking.refresh());
      if (checking.draft) throw error;
      if (!isAbort(error)) checking.say(messageOf(error), true);
    }
  }

  /** Pass the shown doubt as fine and go on, or put a doubt that was passed back among those to check. */
  async togglePassed() {
    const { checking } = this;
    const doubt = checking.listedDoubt;
    if (!doubt || !checking.stage.animal || this.isSaving) return;
    const frames = describeFrames([doubt.start_frame, doubt.stop_frame], clips.get(doubt.clip));
    const what = `“${explain(doubt.reason).title}” ${frames} of ${whoseDoubt(doubt, checking.review.animals)}`;
    checking.cancelDraft();
    await this.#save(async () => {
      await post("pass-doubt", { key: doubt.key, is_passed: !doubt.passed });
      const others = this.#made.filter((change) => change.correction || change.doubt?.key !== doubt.key);
      this.#remember(doubt.passed ? others : [...others, { description: `Passed ${what}`, doubt }]);
      return doubt.passed ? `Saved: ${what} is to be checked again.` : `Saved: Passed ${what}.`;
    });
    const next = !doubt.passed && checking.doubt?.id === doubt.id && (await checking.review.neighbour(1, "open"));
    if (next) await checking.showDoubt(next);
  }

  /**
   * Take back a change. One that was made on a doubt leads back to that doubt.
   * @param {Change | undefined} change
   */
  async undo(change) {
    if (!change || this.isSaving) return;
    const { checking } = this;
    const { description, doubt, correction } = change;
    const others = this.#made.filter((other) => (correction ? other.correction !== correction : other !== change));
    checking.cancelDraft();
    await this.#save(async () => {
      /** @type {boolean} */
      const wasThere = correction
        ? await post("undo-track-correction", { id: correction })
        : await post("pass-doubt", { key: doubt?.key, is_passed: false });
      this.#remember(others);
      return wasThere ? `Undone: ${description}.` : `That had been undone already: ${description}.`;
    });
    const restored = checking.review.doubtWith(doubt?.id);
    if (restored && restored.id !== checking.doubt?.id) await checking.showDoubt(restored);
  }

  /** @param {() => Promise<string>} write Stores a change, and returns what to say of it. */
  async #save(write) {
    const { checking } = this;
    let outcome = "";
    this.isSaving = true;
    checking.say(SAVING);
    try {
      outcome = await write();
      await checking.refresh();
      await loadStore();
    } finally {
      this.isSaving = false;
      if (outcome || checking.status.text === SAVING) checking.say(outcome);
    }
  }

  /** @param {Change[]} changes */
  #remember(changes) {
    this.#made = changes.slice(-MAX_CHANGES);
    writeForTab("track-changes", this.#made);
  }
}

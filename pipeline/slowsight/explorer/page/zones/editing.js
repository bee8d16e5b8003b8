// The changes of one clip's zones and scale, each of which is saved at once and can be undone.

import { EditHistory } from "../edithistory.js";
import { isAbort, messageOf, showError } from "../notices.js";
import { get, post } from "../server.js";
import { loadStore } from "../store.js";
import { reachOf } from "./reach.js";
import { shapeText } from "./shapes.js";

/** @import { Draft, Drawing, Zone } from "./drawing.js" */
/** @import { ClipZones } from "./reach.js" */
/** @import { Shape } from "./shapes.js" */

/** The choice of clips that stands for those which have the selected zone. */
export const SAME_CLIPS = "same";

export class Editing {
  history = new EditHistory("zones");
  /** What was last done, or why it could not be. */
  status = { text: "", isError: false };
  /** The clips that a change of the selected zone is for. */
  changeReach = SAME_CLIPS;
  /** @type {Draft | null} A discarded drawing, which Undo brings back. */
  discarded = null;
  #queue = Promise.resolve();

  /**
   * @param {Clip} clip
   * @param {ClipZones} about
   * @param {Drawing} drawing
   * @param {AbortSignal} signal
   */
  constructor(clip, about, drawing, signal) {
    this.clip = clip;
    this.about = about;
    this.drawing = drawing;
    this.signal = signal;
    drawing.zones = about.zones;
    drawing.onreshape = (zone, shape) => this.attempt(() => this.#reshape(zone, shape));
  }

  /** Fetch the zones and the scale, and return whether they have changed. */
  async load() {
    /** @type {ClipZones} */
    const about = await get("clip-zones", { clip: this.clip.id }, this.signal);
    const hasChanged = JSON.stringify(about) !== JSON.stringify(this.about);
    this.about = about;
    this.drawing.zones = about.zones;
    return hasChanged;
  }

  /**
   * Do some work that no form began, after any earlier such work, and show its error.
   * @param {() => Promise<unknown>} work
   */
  attempt(work) {
    this.#queue = this.#queue.then(async () => {
      try {
        await work();
      } catch (error) {
        if (this.signal.aborted) showError(error);
        else if (!isAbort(error)) this.#say(`Nothing was changed. ${messageOf(error)}`, true);
      }
    });
  }

  /**
   * Save the drawing as a zone. Return the number of clips that stand in the way, by having a zone of this name.
   * @param {Draft} draft
   * @param {string} kind
   * @param {boolean} replace
   */
  async addZone({ shape, text }, kind, replace) {
    const name = text.trim();
    if (!name) throw new Error("Type a name for the zone, such as centre or door.");
    /** @type {{entry?: string, taken?: number}} */
    const { entry, taken = 0 } = await this.#postZone(name, shapeText(shape), kind, replace);
    if (!entry) return taken;
    this.drawing.draft = null;
    await this.#finish("zones", entry, `the zone “${name}”`);
    return 0;
  }

  /**
   * @param {Draft} draft
   * @param {string} kind
   * @param {string} unit
   */
  async setScale({ shape, text }, kind, unit) {
    const ends = shape.points.map(({ x, y }) => [x, y]);
    const { entry } = await post("set-scale", { reach: reachOf(this.clip, kind), ends, length: text, unit });
    this.drawing.draft = null;
    await this.#finish("metadata", entry, "the scale");
  }

  /**
   * Give a zone, as it is, to the chosen clips.
   * @param {Zone} zone
   */
  async spread({ name, shape }) {
    const { entry } = await this.#postZone(name, shape, this.changeReach, true);
    await this.#finish("zones", entry, `“${name}” for the chosen clips`);
  }

  /**
   * @param {Zone} zone
   * @param {string} typed
   */
  async rename({ name }, typed) {
    const newName = typed.trim().normalize("NFC");
    if (newName === name) return;
    if (!newName) throw new Error("Type a name for the zone.");
    const { entry } = await post("rename-zone", { name, new_name: newName });
    this.drawing.selectedName = newName;
    await this.#finish("zones", entry, `the renaming of “${name}” to “${newName}”`);
  }

  /** @param {Zone} zone */
  async remove({ name, shape }) {
    const reach = this.changeReach === SAME_CLIPS ? null : reachOf(this.clip, this.changeReach);
    const { entry } = await post("remove-zone", { name, shape, reach });
    this.drawing.selectedName = null;
    await this.#finish("zones", entry, `the removal of “${name}”`);
  }

  discard() {
    this.discarded = this.drawing.draft;
    this.drawing.draft = null;
    this.drawing.tool = null;
    this.#say("The drawing was discarded. Undo brings it back.");
  }

  /** Take back the last corner, a discarding, or else the last saved change. */
  async undo() {
    const { draft } = this.drawing;
    if (draft?.isComplete) {
      this.#say("Save or discard the drawing first.");
    } else if (draft) {
      this.drawing.removeLastCorner();
    } else if (this.discarded) {
      this.drawing.draft = this.discarded;
      this.discarded = null;
      this.#say("");
    } else {
      await this.#sayAfterLoading(await this.history.undo());
    }
  }

  async redo() {
    await this.#sayAfterLoading(await this.history.redo());
  }

  /**
   * @param {Zone} zone
   * @param {Shape} shape
   */
  async #reshape({ name, shape: oldShape }, shape) {
    try {
      const { entry } = await (this.changeReach === SAME_CLIPS
        ? post("reshape-zone", { name, old_shape: oldShape, shape: shapeText(shape) })
        : this.#postZone(name, shapeText(shape), this.changeReach, true));
      await this.#finish("zones", entry, `the new shape of “${name}”`);
    } finally {
      this.drawing.changed = null;
      this.drawing.viewport.redraw();
    }
  }

  /**
   * @param {string} name
   * @param {string} shape
   * @param {string} kind
   * @param {boolean} replace
   */
  #postZone(name, shape, kind, replace) {
    return post("add-zone", { reach: reachOf(this.clip, kind), name, shape, replace });
  }

  /**
   * @param {"zones" | "metadata"} subject
   * @param {string} entry
   * @param {string} text
   */
  async #finish(subject, entry, text) {
    this.history.record({ subject, entry, text });
    this.discarded = null;
    await this.#sayAfterLoading(`Saved ${text}.`);
  }

  /** @param {string} text */
  async #sayAfterLoading(text) {
    await this.load();
    this.#say(text);
    loadStore().catch(showError); // Otherwise the next view would be built twice.
  }

  /** @param {string} text */
  #say(text, isError = false) {
    this.status = { text, isError };
    this.drawing.onchange();
  }
}

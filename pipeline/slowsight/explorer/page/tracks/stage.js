// The player of Check tracks. It plays a stretch with some time around it, and comes to rest where to look.

import { Panel } from "../player/panel.js";
import { get } from "../server.js";
import { clips } from "../store.js";
import { explain } from "./wording.js";

/** @import { PanelOverlay } from "../player/panel.js" */
/** @import { Box } from "../player/viewport.js" */
/** @import { Animal } from "./review.js" */
/** @typedef {{frame: number, play: Span, isWhole: boolean, box: Box, nearest: string | null}} Moment */

const DOUBT_COLOUR = "#f0b04a";
const BOX_SHARE = 0.95;
const SAME_ZOOM = 0.01;

export class Stage {
  /** @type {Animal | null} The animal as the picture has it. It is null while the picture is on its way. */
  animal = null;
  /** @type {Moment | null} */
  moment = null;
  /** @type {Band[]} The open clip's doubts. */
  bands = [];
  /** @type {{stop: number, rest: number} | null} Where the present play ends, and the frame to go back to. */
  #passage = null;
  /** The stamp of the track whose poses the panel has fetched. */
  #heldStamp = "";
  #latestShowing = 0;

  /**
   * @param {PanelOverlay} overlay
   * @param {() => unknown} onchange
   * @param {AbortSignal} signal
   */
  constructor(overlay, onchange, signal) {
    this.signal = signal;
    const handleChange = () => {
      this.#followPassage();
      onchange();
    };
    this.panel = new Panel({ overlays: [overlay], onchange: handleChange, onend: () => this.#rest() }, signal);
  }

  /**
   * Show an animal: some stretch of it, or else a frame of its whole arena.
   * @param {Animal} animal
   * @param {{bout?: Bout & {reason?: string}, frame?: number, isOtherEnd?: boolean}} what With a frame, nothing plays.
   */
  async show(animal, { bout, frame, isOtherEnd = false }) {
    const clip = clips.get(animal.clip);
    if (!clip) throw new Error("This clip has only just been stored. Try again in a moment.");
    this.#latestShowing += 1;
    const thisShowing = this.#latestShowing;
    const isOvertaken = () => thisShowing !== this.#latestShowing;
    this.animal = null;
    this.#passage = null;
    this.panel.pause();

    const asked = { clip: clip.id, start: bout?.start_frame, stop: bout?.stop_frame, reason: bout?.reason };
    /** @type {[Moment | null, Band[]]} */
    const [moment, bands] = await Promise.all([
      bout ? get("track-moment", { ...asked, other_end: isOtherEnd }, this.signal) : null,
      get("doubt-lane", { clip: clip.id }, this.signal),
    ]);
    if (isOvertaken()) return;
    if (this.panel.current?.clip.id === clip.id && this.#heldStamp !== animal.stamp) await this.panel.reloadTracks();
    if (isOvertaken()) return;
    /** @type {Span | null} */
    const range = bout ? [bout.start_frame, bout.stop_frame] : null;
    this.#heldStamp = animal.stamp;
    await this.panel.open(clip, { frame: frame ?? moment?.play[0] ?? 0, range, lanes: lanesOf(bands) });
    if (isOvertaken()) return;

    this.animal = animal;
    this.moment = moment;
    this.bands = bands;
    if (moment) this.panel.viewport.zoomToBox(moment.box, BOX_SHARE);
    else this.#zoomToArena(clip);
    if (moment && frame === undefined) {
      this.panel.play("on");
      this.#passage = { stop: moment.play[1], rest: moment.frame };
    }
    this.panel.update();
  }

  /**
   * Bring the open animal's poses and doubts up to date, and keep the frame and the zoom.
   * @param {Animal} animal
   */
  async refresh(animal) {
    const thisShowing = this.#latestShowing;
    /** @type {Band[]} */
    const bands = await get("doubt-lane", { clip: animal.clip }, this.signal);
    if (thisShowing !== this.#latestShowing) return;
    if (this.#heldStamp !== animal.stamp) await this.panel.reloadTracks();
    if (thisShowing !== this.#latestShowing) return;
    this.#heldStamp = animal.stamp;
    this.animal = animal;
    this.bands = bands;
    this.panel.lanes = lanesOf(bands);
    this.panel.update();
  }

  /** Show the whole arena, or go back to the animal. */
  toggleZoom() {
    const { current, viewport } = this.panel;
    if (!current) return;
    const zoomBefore = viewport.view.zoom;
    this.#zoomToArena(current.clip);
    if (Math.abs(viewport.view.zoom - zoomBefore) < SAME_ZOOM) this.panel.zoomToSubject();
  }

  /** @param {Clip} clip */
  #zoomToArena(clip) {
    const region = this.panel.current?.details.regions.find((candidate) => candidate.clip === clip.id);
    if (region) this.panel.viewport.zoomToBox(region.box, 1);
    else this.panel.viewport.resetZoom();
  }

  /** End the passage at its last frame, or where the user has paused or gone to. */
  #followPassage() {
    if (!this.#passage) return;
    const { playing, frame, current } = this.panel;
    const hasUserMoved = current?.player.frame !== frame;
    if (!playing || hasUserMoved) {
      this.#passage = null;
      this.panel.pause();
    } else if (frame >= this.#passage.stop - 1) {
      this.#rest();
    }
  }

  #rest() {
    const passage = this.#passage;
    this.#passage = null;
    if (!passage) return;
    this.panel.pause();
    this.panel.seek(passage.rest);
  }
}

/**
 * @param {Band[]} bands
 * @returns {import("../player/timeline.js").Lane[]}
 */
function lanesOf(bands) {
  const text = (/** @type {string | number} */ reason) => explain(String(reason)).title;
  return [{ title: "To check", bands, hint: "Nothing in this track", colour: () => DOUBT_COLOUR, text }];
}

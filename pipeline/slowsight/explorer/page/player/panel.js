// A player that any view can embed: the picture, and if wanted the transport controls, the timeline and their keys.
//
// One panel shows one clip after another. The last picture stays until the next clip's first picture has come.

import { fill, h } from "../dom.js";
import { get } from "../server.js";
import { subjectLanes } from "./lanes.js";
import { drawRegions, drawTracks, markOwnSubject } from "./overlays.js";
import { Player } from "./player.js";
import { Timeline } from "./timeline.js";
import { transportControls } from "./transport.js";
import { Viewport } from "./viewport.js";

/** @import { Lane } from "./timeline.js" */
/** @import { Transform } from "./viewport.js" */
/** @typedef {{clip: Clip, details: Details, picture: Picture, player: Player}} OnScreen */
/** @typedef {(context: CanvasRenderingContext2D, transform: Transform, onScreen: OnScreen) => void} PanelOverlay */
/** @typedef {"on" | "range" | "loop"} PlayMode To the clip's end, to the range's end, or the range over and over. */
/**
 * @typedef {object} PanelOptions
 * @property {boolean} [transport] Whether to show the row of controls. Default: true.
 * @property {boolean} [timeline] Default: true.
 * @property {boolean} [keys] Whether to bind Space, the arrows and the like. Default: true.
 * @property {boolean} [blind] Whether to hide all that tells which clip and time this is. Play stays in the range.
 * @property {Part} [part] Overlays and pointer events need "whole", which is the default.
 * @property {PanelOverlay[]} [overlays]
 * @property {() => unknown} [onchange] Called after any change of the frame, the range, the zoom or the play.
 * @property {(reached: "clip" | "range") => unknown} [onend] Called when play stops by itself.
 */
/** @typedef {{frame?: number, range?: Span | null, play?: PlayMode, speed?: number, lanes?: Lane[]}} Opening */

const CONTEXT_RANGE_LENGTHS = 8; // The timeline opens on a range with this many times the range's length in sight.
const MIN_CONTEXT_SECONDS = 20;

export class Panel {
  /** @type {{clip: Clip, details: Details, player: Player, timeline: Timeline} | null} The clip that is open. */
  current = null;
  /** @type {OnScreen | null} The picture on the screen. Just after `open`, it may still be the last clip's. */
  onScreen = null;
  showsTracks = true;
  speed = 1;
  #note = h("p", { className: "overlay", role: "status" });
  #timelineSlot = h("div", { className: "timeline" });
  #clipController = new AbortController();
  #latestOpening = 0;
  #revealedFrame = -1;
  #transport;

  /**
   * @param {PanelOptions} options
   * @param {AbortSignal} signal
   */
  constructor(options, signal) {
    const { transport = true, timeline = !options.blind, keys = true, overlays = [] } = options;
    this.options = options;
    this.signal = signal;
    this.viewport = new Viewport(signal);
    this.viewport.onzoom = () => this.update();
    this.viewport.ondraw = () => {
      this.viewport.canvas.dataset.frame = String(this.onScreen?.picture.frame);
    };
    this.viewport.overlays = [(context, transform) => this.#drawOverlays(context, transform, overlays)];
    this.viewport.canvas.id = "screen";
    this.viewport.element.append(this.#note);
    this.#transport = transportControls(this, { hasKeys: keys, hasTimeline: timeline }, signal);
    /** The element to put on the page. In a flex column it takes the room that is left. */
    this.element = h(
      "div",
      { className: "player" },
      this.viewport.element,
      transport && this.#transport.element,
      timeline && this.#timelineSlot,
    );
  }

  /** The frame on the screen. On a slow link, the player may already want another frame. */
  get frame() {
    const player = this.current?.player;
    return player?.shown?.picture.frame ?? player?.frame ?? 0;
  }

  get playing() {
    return this.current?.player.playing ?? false;
  }

  get isLooping() {
    return this.current?.player.loops ?? false;
  }

  /** The selected range. */
  get range() {
    return this.current?.timeline.selection ?? null;
  }

  set range(span) {
    if (this.current) this.current.timeline.selection = span;
    this.update();
  }

  /** @param {Lane[]} lanes The open clip's lanes, besides the lane of frames in which its subject was not found. */
  set lanes(lanes) {
    if (this.current) this.current.timeline.lanes = [...subjectLanes(this.current.details), ...lanes];
  }

  /**
   * Show a clip. The promise gives true once its first picture is shown, and false if a later call took its place.
   * @param {Clip} clip
   * @param {Opening} opening
   */
  async open(clip, { frame, range = null, play, speed = this.speed, lanes = [] } = {}) {
    this.#latestOpening += 1;
    const thisOpening = this.#latestOpening;
    const isOpen = this.current?.clip.id === clip.id && this.current.clip.version === clip.version;
    /** @type {Details | null} */
    const details = isOpen ? null : await get("clip", { clip: clip.id }, this.signal);
    if (thisOpening !== this.#latestOpening) return false;
    if (details) this.#start(clip, details);
    this.speed = speed;
    this.lanes = lanes;
    await this.#goTo(frame ?? range?.[0] ?? 0, range, play);
    return thisOpening === this.#latestOpening;
  }

  /** Fetch the tracks again after a correction, and keep the place. */
  async reloadTracks() {
    const current = this.current;
    if (!current) return;
    /** @type {Details} */
    const details = await get("clip", { clip: current.clip.id }, this.signal);
    if (this.current !== current) return;
    const { selection, visible, lanes } = current.timeline;
    const extraLanes = lanes.slice(subjectLanes(current.details).length);
    const { timeline, player } = this.#start(current.clip, details);
    timeline.selection = selection;
    timeline.visible = visible;
    this.lanes = extraLanes;
    player.seek(current.player.frame);
    await player.nextPicture();
  }

  /** Zoom to the clip's subject on the shown frame, or else to the clip's region, or else to the whole picture. */
  zoomToSubject() {
    if (!this.onScreen) return;
    const { clip, details, picture } = this.onScreen;
    const [x, y, length] = (details.subjects.length && picture.poses[0]) || [];
    const region = details.regions.find((candidate) => candidate.clip === clip.id);
    if (x != null && y != null && length) this.viewport.zoomToBox([y - length, x - length, 2 * length, 2 * length]);
    else if (region) this.viewport.zoomToBox(region.box, 1);
    else this.viewport.resetZoom();
  }

  /** @param {number} frame */
  seek(frame) {
    this.current?.player.seek(frame);
  }

  /** @param {PlayMode} mode With no range selected, a loop selects the next second. */
  play(mode = "on") {
    if (!this.current) return;
    const { clip, player, timeline } = this.current;
    const oneSecondLater = Math.min(player.frame + Math.ceil(player.rate), clip.frames);
    if (mode === "loop") timeline.selection ??= [player.frame, oneSecondLater];
    player.confine(mode === "on" ? null : timeline.selection, mode === "loop");
    player.setPlaying(true);
  }

  pause() {
    this.current?.player.setPlaying(false);
  }

  /** Bring everything up to date. A view calls this when its overlays have changed. */
  update() {
    if (this.signal.aborted || !this.current) return;
    const { player, timeline } = this.current;
    player.speed = this.speed;
    if (player.span && String(player.span) !== String(timeline.selection)) player.confine(null, false);
    // The timeline follows the player only when the frame changes, so the user can pan away from a paused frame.
    if (this.#revealedFrame !== player.frame) {
      this.#revealedFrame = player.frame;
      timeline.reveal(player.frame);
    }
    this.#showPicture(this.current);
    this.#transport.update();
    timeline.redraw();
    this.options.onchange?.();
  }

  /**
   * @param {Clip} clip
   * @param {Details} details
   */
  #start(clip, details) {
    this.#clipController.abort();
    this.#clipController = new AbortController();
    const signal = AbortSignal.any([this.signal, this.#clipController.signal]);
    const onchange = () => signal.aborted || this.update();
    const player = new Player(clip, this.options.part ?? "whole", onchange, signal);
    player.onend = () => this.options.onend?.(player.span ? "range" : "clip");
    const timeline = new Timeline(player, details, onchange, signal);
    this.current = { clip, details, player, timeline };
    fill(this.#timelineSlot, timeline.canvas);
    return this.current;
  }

  /**
   * @param {number} frame
   * @param {Span | null} range
   * @param {PlayMode | undefined} play
   */
  async #goTo(frame, range, play) {
    if (!this.current) return;
    const { clip, player, timeline } = this.current;
    timeline.selection = range && range[0] < clip.frames ? [range[0], Math.min(range[1], clip.frames)] : null;
    player.playing = false;
    player.confine(null, false);
    player.seek(frame);
    if (timeline.selection) {
      const [start, stop] = timeline.selection;
      const frameCount = Math.max(CONTEXT_RANGE_LENGTHS * (stop - start), MIN_CONTEXT_SECONDS * player.rate);
      timeline.show((start + stop - frameCount) / 2, frameCount);
    }
    if (play) this.play(play);
    await player.nextPicture();
  }

  /** @param {{clip: Clip, details: Details, player: Player}} current */
  #showPicture({ clip, details, player }) {
    const { canvas } = this.viewport;
    const reason = player.shown?.picture.note;
    const storedNote = reason ? `These are the small stored frames. The video cannot be used: ${reason}.` : "";
    const fullProblem = player.errorMessage || storedNote;
    const problem = fullProblem && this.options.blind ? "The video cannot be read here." : fullProblem;
    if (problem !== this.#note.textContent) this.#note.textContent = problem;
    canvas.classList.toggle("waiting", player.shown?.picture.frame !== player.frame && !player.playing);
    if (!player.shown) return;
    const { picture, bitmap } = player.shown;
    const { part } = player.cache;
    const isFromSource = part !== "stored" && !picture.note;
    const hasSourcePixels = isFromSource && (part === "whole" || !details.subjects.length);
    const size = isFromSource && part === "whole" ? details.size : null;
    this.onScreen = { clip, details, picture, player };
    this.viewport.show({
      bitmap,
      size,
      pixelAspect: hasSourcePixels ? details.pixelAspect : 1,
      isSmooth: isFromSource,
    });
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Transform} transform
   * @param {PanelOverlay[]} extraOverlays
   */
  #drawOverlays(context, transform, extraOverlays) {
    if (!this.onScreen) return;
    const ownOverlays = this.options.blind ? [markOwnSubject] : [drawRegions, drawTracks];
    const overlays = this.showsTracks ? [...ownOverlays, ...extraOverlays] : extraOverlays;
    for (const overlay of overlays) {
      context.save();
      overlay(context, transform, this.onScreen);
      context.restore();
    }
  }
}

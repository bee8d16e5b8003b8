// A player that any view can embed: the picture, and if wanted the transport controls, the timeline and their keys.
//
// One panel shows one clip after another. The last picture stays until the next clip's first picture has come.

import { fill, h } from "../dom.js";
import { showError } from "../notices.js";
import { get } from "../server.js";
import { clips, on, store } from "../store.js";
import { subjectLanes } from "./lanes.js";
import { drawRegions, drawTracks, drawZones, markOwnSubject } from "./overlays.js";
import { Player } from "./player.js";
import { Screen } from "./screen.js";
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
 * @property {boolean} [playsOn] Whether play goes on into the recording's next file, and Go to may lead to another file.
 * @property {Part} [part] Overlays and pointer events need "whole", which is the default.
 * @property {PanelOverlay[]} [overlays]
 * @property {() => unknown} [onchange] Called after any change of the frame, the range, the zoom or the play.
 * @property {(reached: "clip" | "range") => unknown} [onend] Called when play stops by itself.
 */
/**
 * @typedef {object} Opening
 * @property {number} [frame] Default: the range's first frame, or the clip's.
 * @property {Span | null} [range]
 * @property {Span | null} [visible] The frames that the timeline shows. Default: the range and its surroundings.
 * @property {PlayMode} [play]
 * @property {number} [speed]
 * @property {Lane[]} [lanes]
 */

export class Panel {
  /** @type {{clip: Clip, details: Details, player: Player, timeline: Timeline} | null} The clip that is open. */
  current = null;
  /** @type {OnScreen | null} The picture on the screen. Just after `open`, it may still be the last clip's. */
  onScreen = null;
  showsTracks = true;
  speed = 1;
  /** A place in the row of controls for the view's own. */
  extraControls = h("span", { className: "row" });
  #edits = store.edits;
  #screen;
  #timelineSlot = h("div", { className: "timeline" });
  #clipController = new AbortController();
  #latestOpening = 0;
  /** @type {PlayMode | undefined} How to play the clip that is being opened. */
  #playOnceOpen;
  #revealedFrame = -1;
  #transport;

  /**
   * @param {PanelOptions} options
   * @param {AbortSignal} signal
   */
  constructor(options, signal) {
    const { transport = true, timeline = !options.blind, keys = true } = options;
    this.options = options;
    this.signal = signal;
    this.showsZones = !options.blind;
    this.viewport = new Viewport(signal);
    this.viewport.onzoom = () => this.update();
    this.viewport.overlays = [(context, transform) => this.#drawOverlays(context, transform)];
    this.#screen = new Screen(this.viewport, options.blind ?? false);
    this.#transport = transportControls(this, { hasKeys: keys, hasTimeline: timeline }, signal);
    on("store", () => this.#followEdits().catch(showError), signal);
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

  /** Play goes on while the next clip is fetched, so that it can be paused then too. */
  get playing() {
    return Boolean(this.#playOnceOpen || this.current?.player.playing);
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
  async open(clip, opening = {}) {
    this.#latestOpening += 1;
    const thisOpening = this.#latestOpening;
    const isOpen = this.current?.clip.id === clip.id && this.current.clip.version === clip.version;
    this.#playOnceOpen = opening.play;
    /** @type {Details | null} */
    const details = isOpen ? null : await this.#fetchDetails(clip, thisOpening);
    if (thisOpening !== this.#latestOpening) return false;
    const play = this.#playOnceOpen;
    this.#playOnceOpen = undefined;
    if (details) this.#start(clip, details);
    this.speed = opening.speed ?? this.speed;
    this.lanes = opening.lanes ?? [];
    await this.#goTo({ ...opening, play });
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

  /** Do what the Play button does. From a file's last frame, play goes on into the next file, or repeats the range. */
  resume() {
    if (!this.current) return;
    const { clip, player } = this.current;
    const isAtEnd = player.frame === clip.frames - 1;
    const next = this.#nextClip();
    if (this.isLooping) this.play("loop");
    else if (isAtEnd && next) this.open(next, { play: "on" }).catch(showError);
    else if (this.options.blind || (isAtEnd && this.range?.[1] === clip.frames)) this.play("range");
    else this.play("on");
    this.update();
  }

  pause() {
    this.#playOnceOpen = undefined;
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
   * @param {number} opening
   * @returns {Promise<Details>}
   */
  async #fetchDetails(clip, opening) {
    try {
      return await get("clip", { clip: clip.id }, this.signal);
    } catch (error) {
      if (opening === this.#latestOpening) this.pause();
      throw error;
    }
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
    const timeline = new Timeline(player, details, onchange, signal);
    const current = { clip, details, player, timeline };
    player.onend = () => this.#handleEnd(player);
    this.current = current;
    fill(this.#timelineSlot, timeline.canvas, this.#transport.zoomButtons);
    return current;
  }

  /** @param {Opening} opening */
  async #goTo({ frame, range, visible, play }) {
    if (!this.current) return;
    const { clip, player, timeline } = this.current;
    timeline.selection = range && range[0] < clip.frames ? [range[0], Math.min(range[1], clip.frames)] : null;
    player.playing = false;
    player.confine(null, false);
    player.seek(frame ?? range?.[0] ?? 0);
    if (visible) timeline.show(visible[0], visible[1] - visible[0]);
    else timeline.showAroundSelection();
    if (play) this.play(play);
    await player.nextPicture();
  }

  /** Return the clip that play goes on into, if there is one. */
  #nextClip() {
    return this.options.playsOn ? clips.get(this.current?.details.next ?? "") : undefined;
  }

  /** @param {Player} player */
  #handleEnd(player) {
    const next = this.#nextClip();
    if (next && !player.span) this.open(next, { play: "on" }).catch(showError);
    else this.options.onend?.(player.span ? "range" : "clip");
  }

  /** Fetch the zones again, if they may have changed. */
  async #followEdits() {
    const { current } = this;
    if (!current || this.#edits === store.edits || !clips.has(current.clip.id)) return;
    this.#edits = store.edits;
    /** @type {Details} */
    const { zones, next } = await get("clip", { clip: current.clip.id }, this.signal);
    Object.assign(current.details, { zones, next });
    this.update();
  }

  /** @param {NonNullable<Panel["current"]>} current */
  #showPicture({ clip, details, player }) {
    if (player.shown) this.onScreen = { clip, details, picture: player.shown.picture, player };
    this.#screen.show(player, details);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Transform} transform
   */
  #drawOverlays(context, transform) {
    if (!this.onScreen) return;
    const overlays = this.showsZones ? [drawZones] : [];
    if (this.showsTracks) overlays.push(...(this.options.blind ? [markOwnSubject] : [drawRegions, drawTracks]));
    for (const overlay of [...overlays, ...(this.options.overlays ?? [])]) {
      context.save();
      overlay(context, transform, this.onScreen);
      context.restore();
    }
  }
}

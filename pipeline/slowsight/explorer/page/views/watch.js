// The view in which one clip is played, stepped through and labelled.

import { go, remember, revisit, spanIn } from "../address.js";
import { markOpen } from "../cliplist.js";
import { button, empty, field, fill, form, h, select } from "../dom.js";
import { clamp, clock, count } from "../format.js";
import { bind } from "../keys.js";
import { isAbort, messageOf, notify, report } from "../notices.js";
import { explainLabels, mark, takeLabels } from "../palette.js";
import { lanesOf } from "../player/lanes.js";
import { Player } from "../player/player.js";
import { screen } from "../player/screen.js";
import { Timeline } from "../player/timeline.js";
import { get } from "../server.js";
import { clips, listedClips, on, store } from "../store.js";

const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4, 8, 16];

/** @type {View} */
export async function watch(main, params, signal) {
  const first = listedClips().find((each) => !each.damaged) ?? store.clips[0];
  const clip = clips.get(params.get("clip") ?? first.id);
  if (!clip) {
    fill(main, empty("This clip is not in the store", "It may have been removed. Choose another from the list."));
    return;
  }
  markOpen(clip.id);
  if (clip.damaged) {
    fill(
      main,
      empty(`${clip.name} is damaged`, "Run `slowsight run` with its source to rebuild it. Its labels are kept."),
    );
    return;
  }
  await new Watching(clip, await get("clip", { clip: clip.id }, signal), params, signal).showIn(main);
}

class Watching {
  /** The frame at which each label began, whose key has been pressed once. @type {Map<string, number>} */
  #begun = new Map();
  /** @type {Record<string, Band[]>} */
  #answers = {};
  /** @type {Band[]} */
  #labels = [];
  #problem = "";
  #followed = -1;
  #remembering = 0;

  #readout = h("output", { id: "readout", ariaLive: "off" });
  #note = h("p", { className: "overlay", role: "status" });
  #range = h("span", { className: "muted" });
  #marks = h("input", { type: "checkbox", checked: true, onchange: () => this.#update() });
  #place = h("input", { placeholder: "Go to 1:30 or #200", ariaLabel: "Go to a time, a frame or a range", size: 15 });
  #play = button("Play", () => this.#toggle(false), { className: "primary", title: "Space" });
  #speed = h(
    "select",
    { ariaLabel: "Speed", onchange: () => this.#changeSpeed(0) },
    ...SPEEDS.map((speed) => h("option", { selected: speed === 1 }, `${speed}×`)),
  );

  /** @param {Clip} clip @param {Details} details @param {URLSearchParams} params @param {AbortSignal} signal */
  constructor(clip, details, params, signal) {
    const part = /** @type {const} */ (["own", "stored"]).find((each) => each === params.get("part")) ?? "whole";
    const failed = (/** @type {unknown} */ error) => {
      this.#problem = isAbort(error) ? "" : messageOf(error);
    };
    this.clip = clip;
    this.details = details;
    this.signal = signal;
    this.player = new Player(clip, part, () => this.#update(), failed, signal);
    this.screen = screen(this.player, details, () => this.#marks.checked, signal);
    this.timeline = new Timeline(this.player, details, () => this.#update(), signal);

    const range = spanIn(params.get("range"));
    this.timeline.selection = range && range[1] <= clip.frames ? range : null;
    this.player.frame = clamp(Math.floor(Number(params.get("frame"))) || 0, 0, clip.frames - 1);
    const zoom = spanIn(params.get("zoom"));
    const around = range && Math.max(8 * (range[1] - range[0]), 20 * this.player.rate);
    if (zoom) this.timeline.show(zoom[0], zoom[1] - zoom[0]);
    else if (range && around) this.timeline.show((range[0] + range[1] - around) / 2, around);
  }

  /** @param {HTMLElement} main */
  async showIn(main) {
    const { player, details, signal } = this;
    const isPart = details.subjects.length > 0 || details.regions.length > 0;
    const parts = {
      whole: "Source",
      ...(isPart && { own: details.subjects.length ? "Subject" : "Region" }),
      stored: "Stored frames",
    };
    fill(
      main,
      h(
        "div",
        { className: "row" },
        h("h1", { className: "name", title: this.clip.name }, this.clip.name),
        isPart && field(details.subjects.length ? "Tracks" : "Regions", this.#marks),
        select("Picture", parts, player.reel.part, (part) => revisit({ ...this.#state(), part })),
      ),
      h("div", { className: "stage" }, this.screen.canvas, this.#note),
      h(
        "div",
        { className: "row" },
        this.#play,
        Object.assign(
          button("‹", () => this.#step(-1), { title: "Left arrow" }),
          { ariaLabel: "Previous frame" },
        ),
        Object.assign(
          button("›", () => this.#step(1), { title: "Right arrow" }),
          { ariaLabel: "Next frame" },
        ),
        this.#speed,
        this.#readout,
        form(() => this.#goTo().catch(report), this.#place),
        Object.assign(
          button("−", () => this.timeline.zoom(2, player.frame)),
          { ariaLabel: "Zoom out" },
        ),
        Object.assign(
          button("+", () => this.timeline.zoom(0.5, player.frame)),
          { ariaLabel: "Zoom in" },
        ),
      ),
      this.timeline.canvas,
      h(
        "div",
        { className: "row" },
        button("Start", () => this.#setEnd(0), { key: "I", title: "Start the range at this frame" }),
        button("End", () => this.#setEnd(1), { key: "O", title: "End the range with this frame" }),
        button("Loop", () => this.#toggle(true), { key: "L", title: "Play the range over and over" }),
        this.#range,
        store.hasModel && button("Looks like this", () => this.#search("appearance"), { key: "F" }),
        store.hasModel && button("Moves like this", () => this.#search("motion"), { key: "M" }),
      ),
    );
    this.#bindKeys();
    takeLabels((label) => this.#give(label), signal);
    on("palette", () => this.#loadLanes().catch(report), signal);
    on("answers", () => this.#loadLanes().catch(report), signal);
    signal.addEventListener("abort", () => {
      clearTimeout(this.#remembering);
      player.playing = false;
      for (const label of this.#begun.keys())
        notify(`The range of ${label} was not ended, so it was not saved.`, "warning");
    });
    this.#showLanes();
    player.seek(player.frame);
    await this.#loadLanes();
  }

  #bindKeys() {
    const { player, timeline } = this;
    const sign = (/** @type {string} */ key) => (key.endsWith("Left") ? -1 : 1);
    bind(
      [
        {
          keys: ["f", "m"],
          help: "Find what looks like this, or moves like it",
          action: (key) => this.#search(key === "f" ? "appearance" : "motion"),
        },
        { keys: ["Escape"], shown: "Esc", help: "Select nothing", action: () => this.#deselect() },
        { keys: ["l"], help: "Play the range over and over", action: () => this.#toggle(true) },
        {
          keys: ["i", "o"],
          help: "Start or end the range at this frame",
          action: (key) => this.#setEnd(key === "i" ? 0 : 1),
        },
        {
          keys: ["n", "p"],
          help: "Select the next event or label, or the one before",
          action: (key) => this.#nextBand(key === "n"),
        },
        { keys: ["g"], help: "Go to a time, a frame or a range", action: () => this.#place.focus() },
        {
          keys: ["+", "=", "-"],
          shown: "+ −",
          help: "Zoom the timeline",
          repeats: true,
          action: (key) => timeline.zoom(key === "-" ? 2 : 0.5, player.frame),
        },
        { keys: ["[", "]"], help: "Slower or faster", action: (key) => this.#changeSpeed(key === "[" ? -1 : 1) },
        {
          keys: ["Home", "End"],
          shown: "Home, End",
          help: "The first or last frame",
          action: (key) => player.seek(key === "End" ? Infinity : 0),
        },
        {
          keys: ["Shift+ArrowLeft", "Shift+ArrowRight"],
          shown: "Shift+← →",
          help: "A second back or on",
          repeats: true,
          action: (key) => player.seek(player.frame + sign(key) * player.rate),
        },
        {
          keys: ["ArrowLeft", "ArrowRight"],
          shown: "← →",
          help: "A frame back or on",
          repeats: true,
          action: (key) => this.#step(sign(key)),
        },
        { keys: [" "], shown: "Space", help: "Play or pause", action: () => this.#toggle(false) },
      ],
      this.signal,
    );
  }

  // Moving

  /** @param {boolean} looping */
  #toggle(looping) {
    const { player, timeline } = this;
    const second = /** @type {Span} */ ([
      player.frame,
      Math.min(player.frame + Math.ceil(player.rate), this.clip.frames),
    ]);
    player.loop = looping ? (timeline.selection ?? second) : null;
    this.#problem = "";
    player.play(!player.playing);
  }

  /** @param {number} frames */
  #step(frames) {
    this.player.playing = false;
    this.player.seek(this.player.frame + frames);
  }

  /** @param {number} places */
  #changeSpeed(places) {
    this.#speed.selectedIndex = clamp(this.#speed.selectedIndex + places, 0, SPEEDS.length - 1);
    this.player.speed = SPEEDS[this.#speed.selectedIndex];
  }

  async #goTo() {
    /** @type {{start: number, stop: number}} */
    const { start, stop } = await get("moment", { clip: this.clip.id, place: this.#place.value }, this.signal);
    if (stop - start > 1) this.timeline.selection = [start, stop];
    this.#place.value = "";
    this.#place.blur();
    this.player.seek(start);
  }

  /** @param {boolean} forward */
  #nextBand(forward) {
    const bands = [...(this.#answers.events ?? []), ...this.#labels].sort((a, b) => a[0] - b[0]);
    const { frame } = this.player;
    const band = forward ? bands.find(([start]) => start > frame) : bands.findLast(([start]) => start < frame);
    if (!band) return;
    this.timeline.selection = [band[0], band[1]];
    this.player.seek(band[0]);
  }

  // Selecting and labelling

  /** @param {0 | 1} end */
  #setEnd(end) {
    const { frame } = this.player;
    const [start, stop] = this.timeline.selection ?? [frame, frame + 1];
    this.timeline.selection = end ? [Math.min(start, frame), frame + 1] : [frame, Math.max(stop, frame + 1)];
    this.#update();
  }

  #deselect() {
    this.timeline.selection = this.player.loop = null;
    this.#begun.clear();
    this.#showLanes();
  }

  /** With no range selected, a label's key begins one, and the same key ends it. @param {string | null} label */
  #give(label) {
    const { frame } = this.player;
    const begun = label === null ? undefined : this.#begun.get(label);
    const under = this.#labels.findLast(([start, stop]) => start <= frame && frame < stop);
    const [start, stop] =
      begun === undefined
        ? (this.timeline.selection ?? (label === null ? under : null) ?? [])
        : [Math.min(begun, frame), Math.max(begun, frame) + 1];
    if (start !== undefined && stop !== undefined) {
      mark([{ clip: this.clip.id, start, stop }], label);
      this.timeline.selection = this.player.loop = null;
      if (label !== null) this.#begun.delete(label);
    } else if (label !== null) this.#begun.set(label, frame);
    this.#showLanes();
  }

  /** @param {"appearance" | "motion"} by */
  #search(by) {
    remember(this.#state());
    const range = this.timeline.selection ?? [this.player.frame, this.player.frame + 1];
    go("search", { clip: this.clip.id, range: range.join("-"), by });
  }

  // Showing

  async #loadLanes() {
    const asked = { clip: this.clip.id };
    [this.#answers, this.#labels] = await Promise.all([
      get("lanes", asked, this.signal),
      get("clip-labels", asked, this.signal),
    ]);
    this.#showLanes();
  }

  #showLanes() {
    const { frame } = this.player;
    const growing = [...this.#begun].map(
      ([label, from]) => /** @type {Band} */ ([Math.min(from, frame), Math.max(from, frame) + 1, label]),
    );
    this.timeline.lanes = lanesOf(this.#answers, [...this.#labels, ...growing], this.details.missing);
    this.#update();
  }

  #state() {
    const { selection, span } = this.timeline;
    const zoom = `${Math.floor(span[0])}-${Math.ceil(span[1])}`;
    return { clip: this.clip.id, frame: this.player.frame, range: selection?.join("-"), zoom };
  }

  #update() {
    const { player, timeline, clip } = this;
    if (this.signal.aborted) return;
    if (this.#followed !== player.frame) {
      this.#followed = player.frame;
      this.#problem = "";
      timeline.reveal(player.frame);
      if (this.#begun.size) this.#showLanes();
    }
    const picture = player.shown?.picture;
    const time = picture && clip.rate ? `${clock(picture.time)} of ${clock(clip.seconds)} · ` : "";
    this.#readout.textContent = timeline.canvas.ariaValueText = picture ? `${time}frame ${picture.frame}` : "";
    timeline.canvas.ariaValueNow = String(player.frame);
    this.#play.textContent = player.playing ? "Pause" : "Play";
    this.screen.canvas.classList.toggle("waiting", picture?.frame !== player.frame);
    const note =
      this.#problem ||
      (picture?.note ? `These are the small stored frames. The source cannot be used: ${picture.note}.` : "");
    if (note !== this.#note.textContent) this.#note.textContent = note;
    const { selection } = timeline;
    const length = selection ? selection[1] - selection[0] : 0;
    this.#range.textContent = selection
      ? `Frames ${selection[0]} to ${selection[1] - 1}${clip.rate ? `, ${(length / clip.rate).toFixed(2)} s` : ""}`
      : "No range selected";
    if (this.#begun.size)
      explainLabels(`Press the key again where ${[...this.#begun.keys()].join(" or ")} ends. Esc gives it up.`);
    else if (selection) explainLabels(`A label's key gives it to the ${count(length, "selected frame")}.`);
    else explainLabels("Press a label's key where it begins, and again where it ends. Or select a range first.");
    this.screen.redraw();
    timeline.redraw();
    // Browsers limit how often an address may be rewritten.
    this.#remembering ||= setTimeout(() => {
      this.#remembering = 0;
      remember(this.#state());
    }, 150);
  }
}

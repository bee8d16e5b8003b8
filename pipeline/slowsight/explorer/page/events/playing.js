// Playing the chosen events, each through all of its files, and the recording that follows.

import { reloadView, replaceParams, viewLink } from "../address.js";
import { cardName } from "../card.js";
import { button, emptyState, field, fill, h, row, select } from "../dom.js";
import { bindKeys } from "../keys.js";
import { showError } from "../notices.js";
import { rememberOutline } from "../outline.js";
import { handleLabelKeys, labelRanges, setLabelHint } from "../palette.js";
import { Panel } from "../player/panel.js";
import { clips } from "../store.js";
import { Ticks } from "../ticks.js";
import { CARDS_PER_PAGE } from "../views/questions.js";
import { fetchEvents } from "./choice.js";
import { drawBoxes, eventLane } from "./overlays.js";
import { describeCut, describeEvent, describePlace, formatDay, kindName } from "./words.js";

/** @import { EventPage, EventPart, Selection, WholeEvent } from "./choice.js" */

const ENDINGS = { stop: "stop", next: "play the next event", on: "play on" };
const MOST_EVENTS_IN_CLIP = 200;

class EventPlayer {
  title = h("h1", { className: "name" });
  status = h("span", { className: "muted", role: "status" });
  checkbox = h("input", { type: "checkbox", onchange: () => this.toggleTick() });
  previousButton = button("Previous event", () => this.step(-1), { key: "P" });
  nextButton = button("Next event", () => this.step(1), { key: "N" });
  watchLink = h("a", {}, "Open in Watch");
  /** @type {EventPart[]} The parts of the shown events that lie in the open clip. */
  #partsInClip = [];
  /** The place in the list that was last asked for. It is ahead of the playing event's while that one is fetched. */
  #wanted;
  /** The clip whose parts were last asked for. */
  #clipOfParts = "";

  /**
   * @param {Selection} selection
   * @param {EventPage} page It begins with the event to play.
   * @param {string} ending
   * @param {AbortSignal} signal
   */
  constructor(selection, page, ending, signal) {
    this.selection = selection;
    this.page = page;
    this.#wanted = page.first;
    this.ending = ending;
    this.signal = signal;
    this.ticks = new Ticks(selection.memory);
    this.panel = new Panel(
      {
        overlays: [
          (context, transform, { clip, picture }) => drawBoxes(context, transform, picture, this.#partsIn(clip)),
        ],
        playsOn: true,
        onchange: () => this.#followPlay(),
        onend: () => this.#goOn().catch(showError),
      },
      signal,
    );
  }

  get event() {
    return this.page.events[0];
  }

  /** @param {Clip} clip */
  #partsIn(clip) {
    const own = this.event.parts.filter((part) => part.clip === clip.id);
    const others = this.#partsInClip.filter(
      (part) => part.clip === clip.id && !own.some(({ row }) => row === part.row),
    );
    return [...own, ...others];
  }

  /** Return the number of the event's part that holds the player's frame, or -1. */
  #partNumber() {
    const { clip, player } = this.panel.current ?? {};
    const frame = player?.frame ?? -1;
    return this.event.parts.findIndex(
      (part) => part.clip === clip?.id && part.start_frame <= frame && frame < part.stop_frame,
    );
  }

  /** Show the event's name, and play it from its start. */
  async start() {
    const { event, page } = this;
    const day = event.clock && formatDay(event.clock);
    const place = `Event ${(page.first + 1).toLocaleString("en")} of ${page.total.toLocaleString("en")}`;
    const facts = [
      day,
      describeEvent(event),
      describePlace(event),
      event.kind && kindName(event.kind),
      describeCut(event),
    ];
    this.title.textContent = this.title.title = `${place}: ${facts.filter(Boolean).join(" · ")}`;
    this.checkbox.checked = this.ticks.has(event);
    this.previousButton.disabled = page.first === 0;
    this.nextButton.disabled = page.first + 1 === page.total;
    rememberOutline(this.selection.memory, cardName(event));
    replaceParams({ play: event.key, first: page.first - (page.first % CARDS_PER_PAGE) || null });
    await this.#openPart(event.parts[0]);
  }

  /** @param {number} by 1 for the next event, or -1 for the one before. */
  async step(by) {
    const first = this.#wanted + by;
    if (first < 0 || first >= this.page.total) return;
    this.#wanted = first;
    try {
      let page = await fetchEvents(this.selection, { first, count: 1 }, this.signal);
      // An event that has lost the chosen label has left the list, so the next one has taken its place.
      const hasLeftList = by > 0 && page.total < this.page.total;
      if (hasLeftList) page = await fetchEvents(this.selection, { first: first - 1, count: 1 }, this.signal);
      if (first !== this.#wanted || !page.events.length) return;
      this.#wanted = page.first;
      this.page = page;
      await this.start();
    } catch (error) {
      this.#wanted = this.page.first;
      showError(error);
    }
  }

  toggleTick() {
    this.ticks.toggle(this.event);
    this.checkbox.checked = this.ticks.has(this.event);
  }

  /** @param {EventPart} part */
  async #openPart(part) {
    const clip = clips.get(part.clip);
    if (!clip) throw new Error("This clip is no longer in the store. Go back to the list.");
    await this.panel.open(clip, { range: rangeOf(part), play: "range", lanes: [eventLane(this.#partsIn(clip))] });
  }

  /**
   * Put the shown events of a clip on its timeline.
   * @param {Clip} clip
   */
  async #loadParts(clip) {
    this.#clipOfParts = clip.id;
    this.panel.lanes = [{ ...eventLane(this.#partsIn(clip)), hint: "" }];
    const inClip = { ...this.selection, choice: { ...this.selection.choice, clips: [clip.id] } };
    const { events } = await fetchEvents(inClip, { count: MOST_EVENTS_IN_CLIP }, this.signal);
    if (this.#clipOfParts !== clip.id) return;
    this.#partsInClip = events.flatMap((event) => event.parts);
    this.panel.lanes = [eventLane(this.#partsIn(clip))];
    this.panel.update();
  }

  /** Say where play is. Play that is taken up again inside the event still ends where the event's part does. */
  #followPlay() {
    const { current } = this.panel;
    if (!current) return;
    const { clip, details, player, timeline } = current;
    if (clip.id !== this.#clipOfParts) this.#loadParts(clip).catch(showError);
    const part = this.event.parts[this.#partNumber()];
    const isAtEnd = part && player.frame === part.stop_frame - 1;
    if (part && player.playing && !isAtEnd && !player.span) {
      timeline.selection ??= rangeOf(part);
      if (String(timeline.selection) === String(rangeOf(part))) player.confine(timeline.selection, false);
    }
    const isEventOver = isAtEnd && !this.panel.playing && part === this.event.parts.at(-1);
    const sentences = [
      !part && "This is outside the event.",
      isEventOver && (this.event.isEndCut ? "What follows was not examined." : "The event ends here."),
      player.frame === clip.frames - 1 && !details.next && "The recording ends here.",
    ];
    const status = sentences.filter(Boolean).join(" ");
    if (this.status.textContent !== status) this.status.textContent = status;
    this.watchLink.href = viewLink("watch", { clip: clip.id, frame: this.panel.frame });
  }

  /** At the end of one of the event's parts, go on to its next file, to the next event, or through the recording. */
  async #goOn() {
    const { current } = this.panel;
    const { parts } = this.event;
    const number = this.#partNumber();
    if (!current || number < 0 || current.player.frame !== parts[number].stop_frame - 1) return;
    const isRecordingOver = current.player.frame === current.clip.frames - 1 && !current.details.next;
    if (number + 1 < parts.length) await this.#openPart(parts[number + 1]);
    else if (this.ending === "next") await this.step(1);
    else if (this.ending === "on" && !isRecordingOver) this.panel.resume();
  }
}

/**
 * @param {EventPart} part
 * @returns {Span}
 */
function rangeOf(part) {
  return [part.start_frame, part.stop_frame];
}

function backToList() {
  reloadView({ play: null, after: null });
}

/**
 * Fill the view with a player of the event that the address names.
 * @param {HTMLElement} main
 * @param {Selection} selection
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 */
export async function showPlayer(main, selection, params, signal) {
  const key = params.get("play") ?? "";
  const page = selection.choice.answer ? await fetchEvents(selection, { key, count: 1 }, signal) : null;
  const backButton = button("Back to the list", backToList, { key: "Esc" });
  bindKeys([{ keys: ["Escape"], shown: "Esc", help: "Go back to the list", action: backToList }], signal);
  if (!page?.events.length) {
    fill(main, emptyState("That event is not among those that are shown now", backButton));
    return;
  }
  const after = params.get("after") ?? "";
  const player = new EventPlayer(selection, page, Object.hasOwn(ENDINGS, after) ? after : "stop", signal);
  const endingSelect = select("At the end of the event", ENDINGS, player.ending, (ending) => {
    player.ending = ending;
    replaceParams({ after: ending });
  });
  const tick = field("Tick", player.checkbox);
  tick.append(h("kbd", { ariaHidden: "true" }, "T"));
  const heading = row(backButton, player.title, player.watchLink);
  const controls = row(
    player.previousButton,
    player.nextButton,
    tick,
    field("At its end,", endingSelect),
    player.status,
  );
  heading.classList.add("event-heading");
  fill(main, heading, player.panel.element, controls);
  bindKeys(
    [
      { keys: ["t"], help: "Tick this event, or take its tick off", action: () => player.toggleTick() },
      { keys: ["r"], help: "Play this event from its start", action: () => player.start().catch(showError) },
      {
        keys: ["n", "p"],
        help: "The next event, or the one before",
        action: (key) => player.step(key === "n" ? 1 : -1),
      },
    ],
    signal,
  );
  handleLabelKeys((label) => {
    const ranges = player.event.parts.map((part) => ({
      clip: part.clip,
      start: part.start_frame,
      stop: part.stop_frame,
    }));
    labelRanges(ranges, label);
  }, signal);
  setLabelHint("A label's key gives it to the whole event that is named above the picture.");
  await player.start();
}

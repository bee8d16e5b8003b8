// The chosen events as cards, under a heading that counts them.

import { currentRoute, reloadView, viewLink } from "../address.js";
import { cardGrid } from "../cards.js";
import { button, h, row, select } from "../dom.js";
import { count } from "../format.js";
import { bindKeys } from "../keys.js";
import { showError } from "../notices.js";
import { CARDS_PER_PAGE, pagination } from "../views/questions.js";
import { describeSettings } from "./asking.js";
import { choose, fetchEvents, keepingFocus, ORDERS } from "./choice.js";
import { openExportDialog } from "./export.js";
import { eventPicture } from "./picture.js";
import { describeCut, describeEvent, describePlace, describeSelection, formatDay, kindName } from "./words.js";

/** @import { EventsAnswer, Selection, WholeEvent } from "./choice.js" */
/** @import { EventsOverview } from "./filters.js" */

/**
 * Return a card's last line.
 * @param {WholeEvent} event
 * @param {string} order
 */
function describeFurther(event, order) {
  const { kind, parts, rarity } = event;
  const others = Math.round(1 / rarity) - 1;
  const files = new Set(parts.map((part) => part.clip)).size;
  const phrases = [
    kind && kindName(kind),
    order === "rarest" && (others ? `about ${count(others, "other")} in this place` : "alone in this place"),
    describeCut(event),
    files > 1 && `in ${files} files`,
  ];
  return phrases.filter(Boolean).join(" · ");
}

/**
 * @param {string} order
 * @returns {import("../card.js").CardStyle}
 */
function cardStyle(order) {
  const params = Object.fromEntries(currentRoute().params);
  const whole = (/** @type {Bout} */ bout) => /** @type {WholeEvent} */ (bout);
  return {
    preview: (bout, signal) => eventPicture(whole(bout), signal),
    headline: (bout) => describeEvent(whole(bout)),
    name: (bout) => describePlace(whole(bout)),
    position: (bout) => {
      const { clock } = whole(bout);
      return clock ? formatDay(clock) : "";
    },
    describe: (bout) => describeFurther(whole(bout), order),
    link: (bout) => viewLink("events", { ...params, play: whole(bout).key }),
  };
}

/**
 * Return the page of events that the address names, or the last page if there are fewer by now.
 * @param {Selection} selection
 * @param {number} first
 * @param {AbortSignal} signal
 */
async function fetchPage(selection, first, signal) {
  const page = await fetchEvents(selection, { first, count: CARDS_PER_PAGE }, signal);
  if (page.events.length || !page.total) return page;
  const last = CARDS_PER_PAGE * Math.floor((page.total - 1) / CARDS_PER_PAGE);
  return fetchEvents(selection, { first: last, count: CARDS_PER_PAGE }, signal);
}

/**
 * Return the heading, the cards and the buttons that turn their pages.
 * @param {EventsAnswer} answer
 * @param {Selection} selection
 * @param {EventsOverview} overview
 * @param {AbortSignal} signal
 */
export async function eventList(answer, selection, overview, signal) {
  const { order, memory } = selection;
  const wanted = Math.max(Math.floor(Number(currentRoute().params.get("first"))) || 0, 0);
  const { total, first, earlier, cut, events } = await fetchPage(selection, wanted, signal);
  const { element, tickedRows } = cardGrid(events, { ...cardStyle(order), memory, noun: "event" }, signal);
  const exportEvents = () => openExportDialog(selection, tickedRows(), overview.zones.length > 0).catch(showError);
  bindKeys([{ keys: ["s"], help: "Export the shown or ticked events", action: exportEvents }], signal);
  const remarks = [
    earlier && `${earlier} began before this time`,
    cut && `${cut} cut off at the edge of what was examined`,
    overview.footage.unexaminedClips && "in the part that was examined",
    describeSettings(answer),
  ].filter(Boolean);
  const remark = remarks.length > 0 && h("span", { className: "muted" }, ` (${remarks.join("; ")})`);
  const heading = h("h2", {}, `${total ? count(total, "event") : "No events"}${describeSelection(selection)}`, remark);
  const exportButton = button("Export", exportEvents, { key: "S" });
  if (!total)
    return h(
      "div",
      { className: "event-list" },
      row(heading, exportButton),
      h("p", { className: "muted" }, advice(answer)),
    );

  async function playAll() {
    const { events: leading } = await fetchEvents(selection, { count: 1 }, signal);
    reloadView({ play: leading[0]?.key, after: "next" });
  }

  const startPlaying = () => playAll().catch(showError);
  bindKeys([{ keys: ["v"], help: "Play all the shown events, one after another", action: startPlaying }], signal);
  const orderSelect = keepingFocus(
    "order",
    select("Order", ORDERS, order, (value) => choose({ order: value })),
  );
  const controls = row(heading, orderSelect, button("Play all", startPlaying, { key: "V" }), exportButton);
  const pages = total > events.length && pagination(first, events.length, total, signal);
  return h("div", { className: "event-list" }, controls, element, pages);
}

/** @param {EventsAnswer} answer */
function advice(answer) {
  if (answer.rows) return "Other footage or other filters have events. Show all, or change a filter.";
  return "A sensitivity above 1, under Settings, finds fainter things. For a scene that is never empty, look for unusual speed.";
}

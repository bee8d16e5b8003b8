// Days, lengths and events in words.

import { describePosition } from "../card.js";
import { count, formatTime } from "../format.js";
import { clips } from "../store.js";

/** @import { Selection, WholeEvent } from "./choice.js" */

const DAY_MS = 86_400_000;
const DAY_FORMAT = new Intl.DateTimeFormat("en-GB", {
  weekday: "short",
  day: "numeric",
  month: "short",
  timeZone: "UTC",
});
const KIND_NAMES = new Map([
  ["none", "something else"],
  ["unknown", "not named"],
]);

/**
 * Return a date as "Sun 1 Mar 2026".
 * @param {string} date Such as "2026-03-01". A time after it is ignored.
 */
export function formatDay(date) {
  return `${DAY_FORMAT.format(new Date(date.slice(0, 10))).replace(",", "")} ${date.slice(0, 4)}`;
}

/**
 * Return the number of a date's day since 1970.
 * @param {string} date
 */
export function dayNumber(date) {
  return Date.parse(date) / DAY_MS;
}

/**
 * Return the text of the span from one hour to another, with both. An hour is 24 times a day's number, plus its own.
 * @param {number} first
 * @param {number} last
 */
export function spanOfHours(first, last) {
  /** @param {number} hour */
  const textOf = (hour) => new Date((hour * DAY_MS) / 24).toISOString().slice(0, 16).replace("T", " ");
  const end = textOf(last + 1);
  const endTime = end.endsWith("00:00") ? "24:00" : end.slice(-5);
  const isWithinADay = last - first < 23 || (last - first === 23 && first % 24 === 0);
  return `${textOf(first)} to ${isWithinADay ? endTime : end}`;
}

/**
 * Return a length of time as "4.5 s", "14 s", "2 min 5 s" or "3 h 20 min".
 * @param {number} seconds
 */
export function formatLength(seconds) {
  if (seconds < 9.95) return `${Number(seconds.toFixed(seconds < 0.1 ? 2 : 1))} s`;
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole} s`;
  const [amount, large, small] = whole < 3600 ? [whole, "min", "s"] : [Math.round(whole / 60), "h", "min"];
  const rest = amount % 60 ? ` ${amount % 60} ${small}` : "";
  return `${Math.floor(amount / 60).toLocaleString("en")} ${large}${rest}`;
}

/**
 * Say how much footage some clips have. Clips without times have no seconds.
 * @param {number} seconds
 * @param {number} clipCount
 */
export function describeFootage(seconds, clipCount) {
  return seconds ? `${formatLength(seconds)} in ${count(clipCount, "clip")}` : count(clipCount, "clip");
}

/** @param {string} kind */
export function kindName(kind) {
  return KIND_NAMES.get(kind) ?? kind;
}

/**
 * Say when an event began and how long it lasted: by the clock, or else by its clip's time or frames.
 * @param {WholeEvent} event
 */
export function describeEvent(event) {
  if (!clips.get(event.clip)?.rate) return describePosition(event);
  const time = event.clock?.slice(11) ?? formatTime(event.start, 0);
  const exactStart = event.clock ? time : `At ${time}`;
  const least = event.isStartCut || event.isEndCut ? "≥ " : "";
  return `${event.isStartCut ? `By ${time}` : exactStart} · ${least}${formatLength(event.seconds)}`;
}

/**
 * Say where an event is cut off by the edge of the examined footage. For a whole event it is empty.
 * @param {WholeEvent} event
 */
export function describeCut({ isStartCut, isEndCut }) {
  if (isStartCut && isEndCut) return "cut off at both ends";
  if (isStartCut) return "may have begun earlier";
  return isEndCut ? "may go on" : "";
}

/**
 * Say where an event was seen: by its camera if the clock says when, and otherwise by its clip.
 * @param {WholeEvent} event
 */
export function describePlace(event) {
  return event.clock ? event.camera : (clips.get(event.clip)?.name ?? event.camera);
}

/**
 * Say what the filters leave, such as " in door, on hall, 2026-03-01". With no filter it is empty.
 * @param {Selection} selection
 */
export function describeSelection({ choice, zone }) {
  const phrases = [
    choice.kind && `of the kind “${kindName(choice.kind)}”`,
    choice.label && `labelled “${choice.label}”`,
    zone && `in the zone “${zone}”`,
    choice.camera && `on ${choice.camera}`,
    choice.clips && `in the ${count(choice.clips.length, "listed clip")}`,
  ].filter(Boolean);
  const text = phrases.map((phrase) => ` ${phrase}`).join("");
  return choice.when ? `${text}, ${choice.when}` : text;
}

// The grid of each camera's days and hours: what was recorded, what was examined, and what was found.

import { h, row } from "../dom.js";
import { count } from "../format.js";
import { bindKeys } from "../keys.js";
import { HOURS, SpanPicker } from "./picker.js";
import { dayNumber, formatDay, formatLength } from "./words.js";

/** @import { Line } from "./picker.js" */
/**
 * @typedef {object} Hour
 * @property {number} recorded Seconds.
 * @property {number} examined Seconds.
 * @property {"none" | "some" | "all"} state How much of what was recorded was examined.
 * @property {number} events The events that began in the hour.
 * @property {boolean} isActive Whether any event lasts into it.
 */
/**
 * @typedef {object} Day
 * @property {string} date
 * @property {Record<number, Hour>} hours Those in which anything was recorded.
 * @property {number[]} chosen The hours that lie in the chosen span.
 * @property {{hour: number | null, isRepeated: boolean} | null} jump Where daylight saving began or ended.
 */
/** @typedef {{name: string, timeZone: string, days: Day[]}} CameraDays */

const HOUR_SECONDS = 3600;
const SHADES = 4;
const LEGEND = {
  unrecorded: "Not recorded",
  none: "Not examined",
  some: "Partly examined",
  "quiet-hour": "Quiet",
  busy: "Events",
  share: "Share recorded",
};

/** @param {number} hour */
function clockHour(hour) {
  return `${String(hour).padStart(2, "0")}:00`;
}

/** @param {Hour | undefined} hour */
function describeHour(hour) {
  if (!hour) return "not recorded";
  const recorded = `${formatLength(hour.recorded)} recorded`;
  if (hour.state === "none" && !hour.events) return `${recorded}, not examined`;
  const nothingBegan = hour.isActive ? "an earlier event goes on" : "quiet";
  const found = hour.events ? `${count(hour.events, "event")} began` : nothingBegan;
  if (hour.state === "all") return `${recorded}, ${found}`;
  return `${recorded}, of which only ${formatLength(hour.examined)} was examined. In that part, ${found}`;
}

/**
 * @param {Day} day
 * @param {number} number The hour of the day.
 * @param {number} mostEvents The greatest number in any hour.
 */
function hourCell(day, number, mostEvents) {
  const hour = day.hours[number];
  const jump = day.jump?.hour === number ? day.jump : null;
  const description = jump && !jump.isRepeated ? "the clocks skipped this hour" : describeHour(hour);
  const title = `${formatDay(day.date)}, ${clockHour(number)}${jump?.isRepeated ? " (both times)" : ""}: ${description}`;
  const ariaSelected = String(day.chosen.includes(number));
  const cell = h("td", { title, ariaLabel: title, ariaSelected, tabIndex: -1, className: hour?.state ?? "unrecorded" });
  if (!hour) return cell;
  cell.style.setProperty("--recorded", String(Math.min(hour.recorded / HOUR_SECONDS, 1)));
  if (hour.events) {
    cell.textContent = String(hour.events);
    cell.dataset.shade = String(Math.ceil((SHADES * hour.events) / mostEvents));
  } else if (hour.state !== "none" && hour.isActive) {
    cell.textContent = "…";
    cell.dataset.shade = "1";
  } else if (hour.state === "all") {
    cell.textContent = "0";
  }
  return cell;
}

/**
 * Return one camera's rows, and add its days to `lines`.
 * @param {CameraDays} camera
 * @param {number} mostEvents
 * @param {Line[]} lines
 */
function cameraRows({ name, timeZone, days }, mostEvents, lines) {
  const body = h("tbody");
  const title = timeZone ? `${name}, in the time of ${timeZone}` : name;
  for (const [index, day] of days.entries()) {
    const number = dayNumber(day.date);
    const missingDays = index ? number - dayNumber(days[index - 1].date) - 1 : 0;
    if (missingDays) {
      const gap = h(
        "td",
        { colSpan: HOURS.length, className: "gap" },
        `Nothing recorded for ${count(missingDays, "day")}`,
      );
      body.append(h("tr", {}, h("td", { colSpan: 2, className: "gap" }), gap));
    }
    const dayCell = h("th", { scope: "row", tabIndex: -1, title: "Choose the whole day" }, formatDay(day.date));
    const cells = [dayCell, ...HOURS.map((hour) => hourCell(day, hour, mostEvents))];
    body.append(h("tr", {}, h("th", { className: "camera name", title }, name), ...cells));
    lines.push({ camera: name, day: number, cells });
  }
  return body;
}

/**
 * Return the grid with its legend.
 * @param {CameraDays[]} cameras
 * @param {boolean} hasOtherCameras Whether choosing an hour of a camera must also choose the camera.
 * @param {AbortSignal} signal
 */
export function hourGrid(cameras, hasOtherCameras, signal) {
  const hours = cameras.flatMap(({ days }) => days.flatMap((day) => Object.values(day.hours)));
  const mostEvents = hours.reduce((most, hour) => Math.max(most, hour.events), SHADES);
  /** @type {Line[]} */
  const lines = [];
  const bodies = cameras.map((camera) => cameraRows(camera, mostEvents, lines));
  const headings = HOURS.map((hour) => h("th", { scope: "col" }, clockHour(hour).slice(0, 2)));
  const head = h(
    "thead",
    {},
    h("tr", {}, h("th", { className: "camera" }), h("th", { className: "day" }), ...headings),
  );
  const table = h("table", { role: "grid", ariaLabel: "Days and hours", ariaMultiSelectable: "true" }, head, ...bodies);
  const scroller = h("div", { className: "hours" }, table);
  scroller.style.setProperty("--name-letters", String(Math.max(...cameras.map(({ name }) => name.length))));
  const picker = new SpanPicker(scroller, lines, hasOtherCameras, signal);
  const help = "Go to the days and hours. There arrows move, Shift+arrows draw a span, Enter chooses, and Esc leaves";
  bindKeys([{ keys: ["d"], help, action: () => picker.cell.focus() }], signal);
  // The grid is not in the page yet.
  requestAnimationFrame(() => picker.reveal());
  const keys = Object.entries(LEGEND).map(([name, text]) =>
    h("span", { className: "chip" }, h("i", { className: name }), text),
  );
  const legend = row(...keys, h("span", {}, "Click or drag to choose ", h("kbd", {}, "D")));
  legend.classList.add("hours-legend", "muted");
  return h("section", {}, scroller, legend);
}

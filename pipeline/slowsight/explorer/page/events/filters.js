// The filters by camera, time and zone.

import { viewLink } from "../address.js";
import { button, field, form, h, row, select } from "../dom.js";
import { bindKeys } from "../keys.js";
import { post } from "../server.js";
import { choose, keepingFocus } from "./choice.js";

/** @import { Choice, Selection } from "./choice.js" */
/**
 * @typedef {object} EventsOverview
 * @property {import("./grid.js").CameraDays[]} days
 * @property {string[]} cameras
 * @property {string[]} zones
 * @property {string | null} latestNight
 * @property {number} undatedClips
 * @property {Record<string, string[]>} unfit The chosen clips in which events cannot be found, by the reason.
 * @property {number} clipsWithoutZone
 * @property {boolean} haveIgnoredZonesChanged
 * @property {Footage} footage
 */
/**
 * @typedef {object} Footage The chosen footage.
 * @property {number} clips
 * @property {number} seconds
 * @property {boolean} isAnyExamined
 * @property {number} unexaminedClips
 * @property {number} unexaminedSeconds
 * @property {boolean} canExamineMore Whether asking again would examine any of the rest.
 */

/**
 * @param {Selection} selection
 * @param {string | undefined} whole The id of the answer for all zones.
 * @param {AbortSignal} signal
 * @returns {Promise<EventsOverview>}
 */
export function fetchOverview({ choice, zone }, whole, signal) {
  return post("events-overview", { choice, zone, whole }, signal);
}

/**
 * Return a list that sets one parameter of the address. What the address names is always among its options.
 * @param {string} caption
 * @param {string} parameter
 * @param {string} anyText The text of the option that leaves nothing out.
 * @param {string[]} names
 * @param {string | null} chosen
 */
function filterField(caption, parameter, anyText, names, chosen) {
  const list = select(caption, { "": anyText }, chosen, (value) => choose({ [parameter]: value }));
  for (const name of new Set(chosen ? [...names, chosen] : names)) {
    list.append(h("option", { value: name, selected: name === chosen }, name));
  }
  return field(caption, keepingFocus(parameter, list));
}

/**
 * Return the field in which a span of time is typed, and the buttons that set it.
 * @param {Choice} choice
 * @param {string | null} latestNight
 * @param {AbortSignal} signal
 */
function timeForm(choice, latestNight, signal) {
  const title =
    "Such as 2026-03-01 22:00 to 06:00, 2026-03-01 for a day, or 22:00 to 06:00 for every night. Then Enter.";
  const input = h("input", {
    value: choice.when ?? "",
    placeholder: "Any time, or 22:00 to 06:00",
    size: 25,
    title,
  });

  async function chooseTyped() {
    const when = input.value.trim();
    await post("events-size", { choice: { when } }, signal); // This throws if the text is no span of time.
    choose({ when });
  }

  const chooseNight = () => choose({ when: latestNight });
  bindKeys([{ keys: ["g"], help: "Type a span of time", action: () => input.select() }], signal);
  if (latestNight) bindKeys([{ keys: ["l"], help: "Choose the latest night", action: chooseNight }], signal);
  const nightButton = latestNight && button("Latest night", chooseNight, { key: "L", title: latestNight });
  return form(chooseTyped, field("When", input), nightButton);
}

/**
 * Return the row of filters.
 * @param {Selection} selection
 * @param {EventsOverview} overview
 * @param {AbortSignal} signal
 */
export function filterRow({ choice, zone }, { cameras, days, zones, latestNight }, signal) {
  const { camera, when, kind, label } = choice;
  const isFiltered = Boolean(camera || when || kind || label || zone);
  const zonesLink = h("a", { href: viewLink("zones"), title: "To see only what happened in one place" }, "Draw zones");
  if (isFiltered)
    bindKeys([{ keys: ["x"], help: "Show all cameras, times, zones and kinds", action: showAll }], signal);
  const element = row(
    (cameras.length > 1 || camera) && filterField("Camera", "camera", "All", cameras, camera),
    (days.length > 0 || when) && timeForm(choice, latestNight, signal),
    zones.length || zone ? filterField("Zone", "zone", "Anywhere", zones, zone) : zonesLink,
    isFiltered && button("Show all", showAll, { key: "X" }),
  );
  element.classList.add("event-filters");
  return element;
}

export function showAll() {
  choose({ camera: null, when: null, zone: null, kind: null, label: null, play: null });
}

// What the measures lack, each with a link to where it is put right.

import { viewLink } from "../address.js";
import { h } from "../dom.js";
import { count, percent } from "../format.js";
import { clips } from "../store.js";
import { tabLink } from "./tabs.js";

/** @import { Measurement } from "./options.js" */

const MAX_NAMED = 2;

/**
 * Name a few tracks, or count many.
 * @param {string[]} ids
 */
function whom(ids) {
  if (ids.length > MAX_NAMED) return count(ids.length, "track");
  return ids.map((id) => clips.get(id)?.name ?? "a new clip").join(" and ");
}

/**
 * @param {string} text
 * @param {string} [remedy]
 * @param {string} [href]
 */
function note(text, remedy, href) {
  return h("li", {}, text, " ", remedy && h("a", { href }, remedy));
}

/**
 * Return an item for each thing that is missing.
 * @param {Measurement} measurement
 */
export function notesOn({ animals, lacking, uncheckedDoubts, sizes, wellFound, groupings }) {
  const { checks, sightings, scale, zones, times, freezing, crops } = lacking;
  const forSome = (/** @type {string[]} */ ids) => (ids.length < animals ? ` for ${whom(ids)}` : "");
  const doubtsLink = viewLink("tracks", { only: checks.length === 1 ? checks[0] : null });
  const doubts = `${count(uncheckedDoubts, "doubt")} in ${whom(checks)}`;
  const pixels = scale.length < animals ? "those lengths are in pixels, and the rest in cm" : "lengths are in pixels";
  const lost = `Found for under ${percent(wellFound)} of the time: ${whom(sightings)}. Compare totals with care.`;
  const untimed = `No times${forSome(times)}, so frames are counted, with no speed, rest or latency.`;
  const lagging = `Freezing${forSome(crops)} does not wholly follow your corrections yet.`;
  const unlike =
    `The body is over ${sizes.ratio} times as long in ${whom(sizes.longer)} as in ${whom(sizes.shorter)}. ` +
    "A track may be off its animal, or a scale wrong.";
  const notes = [
    sizes.shorter.length && note(unlike, "Sort by body length", tabLink("animals", { order: "body_length" })),
    checks.length && note(`Not checked yet: ${doubts}. The numbers may be wrong.`, "Go through the doubts", doubtsLink),
    sightings.length && note(lost, "See each animal's share", viewLink("tracks", { list: "animals" })),
    crops.length && note(lagging, "Finish the work", viewLink("setup")),
    scale.length &&
      note(`No scale${forSome(scale)}, so ${pixels}.`, "Draw a known length", viewLink("zones", { clip: scale[0] })),
    zones.length && note(`No zones${forSome(zones)}.`, "Draw zones", viewLink("zones", { clip: zones[0] })),
    !groupings.length && note("No groups.", "Add a column of groups", viewLink("metadata")),
    times.length && note(untimed),
    freezing.length && note(`Freezing is empty${forSome(freezing)}, because the frames are no longer stored.`),
  ];
  return notes.filter((item) => item instanceof HTMLElement);
}

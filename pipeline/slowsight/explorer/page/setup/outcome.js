// What a run has read, what needs a look, and where to go next.

import { viewLink } from "../address.js";
import { form, h, row } from "../dom.js";
import { count } from "../format.js";
import { post } from "../server.js";
import { store } from "../store.js";
import { shortList } from "./asking.js";
import { setRun } from "./run.js";

/** @import { Survey } from "./draft.js" */
/** @import { Read, Run, Track } from "./run.js" */

/** @typedef {[view: string, title: string, purpose: string]} Step */
/** @type {Step[]} */
const STEPS_FOR_ANIMALS = [
  ["tracks", "Check tracks", "Go through the moments in doubt, and correct them."],
  ["zones", "Zones", "Draw zones, and a known length."],
  ["metadata", "Metadata", "Say which group each animal is in."],
  ["measures", "Measures", "Get distance, rest and time in zones."],
];
/** @type {Step[]} */
const STEPS_FOR_SCENES = [
  ["events", "Events", "See when something happened."],
  ["zones", "Zones", "Draw the places that matter."],
  ["watch", "Watch", "Play the footage, and label it."],
];

/** Return links to the views that suit the stored footage. */
export function nextSteps() {
  if (!store.clips.length) return null;
  const steps = store.clips.some((clip) => clip.hasTrack) ? STEPS_FOR_ANIMALS : STEPS_FOR_SCENES;
  const links = steps.map(([view, title, purpose]) => {
    return h("a", { href: viewLink(view) }, h("b", {}, title), h("span", { className: "muted" }, purpose));
  });
  return h("nav", { className: "setup-next", ariaLabel: "Next steps" }, ...links);
}

/** @param {Read} read */
function describeRead({ clips, frames, unchanged }) {
  const added = clips ? `Read ${count(clips, "clip")}, with ${count(frames, "frame")}.` : "No new clip was read.";
  return unchanged ? `${added} Already in the store: ${count(unchanged, "file")}.` : added;
}

/** @param {Track} track The shares are rounded so that 100% and 0% mean every frame and none. */
function describeTrack({ clip, frames, found, doubted }) {
  const foundShare = Math.floor((1000 * found) / frames) / 10;
  const doubtedShare = Math.ceil((1000 * (doubted ?? 0)) / frames) / 10;
  return [h("b", {}, clip), `: found in ${foundShare}% of the frames, and in doubt in ${doubtedShare}%.`];
}

/** @param {Track[]} tracks */
function trackVerdict(tracks) {
  if (!tracks.length) return null;
  const doubtful = tracks.filter((track) => track.doubted || track.found < track.frames);
  if (!doubtful.length)
    return h("p", {}, "In the clips that were read, the animals were found throughout, with no sign of an error.");
  const doubt = (/** @type {Track} */ track) => (track.doubted ?? 0) / track.frames;
  doubtful.sort((first, second) => doubt(second) - doubt(first));
  const title = h("h2", {}, `To look at: ${doubtful.length} of ${count(tracks.length, "track")}`);
  return h("section", {}, title, shortList(doubtful, describeTrack));
}

/**
 * Return what a run has to say so far.
 * @param {Run} run
 */
export function findings({ read, unlearned, warnings }) {
  const setAside = read?.setAside ?? [];
  const asideList = shortList(setAside, ({ name, reason }) => [h("b", {}, name), `: ${reason}`]);
  const unaffected = "Watching, labels, events and tracks do not need that.";
  return [
    read && h("p", {}, describeRead(read)),
    nextSteps(),
    setAside.length > 0 &&
      h(
        "section",
        { className: "setup-warning" },
        h("h2", {}, `Set aside: ${count(setAside.length, "file")}`),
        asideList,
      ),
    unlearned &&
      h("p", { className: "setup-warning" }, `Nothing could be learned for search. ${unlearned} ${unaffected}`),
    trackVerdict(read?.tracks ?? []),
    warnings.length > 0 &&
      h(
        "section",
        {},
        h("h2", {}, "Remarks"),
        shortList(warnings, (text) => [text]),
      ),
  ];
}

/**
 * Return the work that is left to do on stored clips, with the button that does it, or null if there is none.
 * @param {Survey["unfinished"]} unfinished
 */
export function unfinishedPanel({ lacksModel, corrected, undescribed }) {
  const reasons = [
    corrected > 0 && `The pictures of ${count(corrected, "clip")} do not follow your corrections yet.`,
    lacksModel && "The footage has not been analysed yet. Search, States, Map and Train need that.",
    undescribed > 0 && `Search, States and Train leave out ${count(undescribed, "clip")} until that is analysed.`,
  ].filter(Boolean);
  if (!reasons.length) return null;
  const finish = async () => setRun(await post("setup-finish", {}));
  const finisher = form(finish, h("button", {}, "Finish the work"));
  return h("section", { className: "setup-warning" }, h("p", {}, reasons.join(" ")), row(finisher));
}

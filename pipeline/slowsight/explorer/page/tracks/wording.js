// Doubts, animals and corrections in plain words.

import { clips } from "../store.js";

/** @import { Animal, Correction, Doubt } from "./review.js" */

/** @type {Record<string, {title: string, advice: string} | undefined>} */
const REASONS = {
  contact: {
    title: "Touching another",
    advice: "Two animals are so close that they can be mixed up. If their names change places, swap them there.",
  },
  identity: {
    title: "May have the wrong name",
    advice: "It was a close call who is who. Follow each animal through the meeting. If the names cross, swap them.",
  },
  jump: {
    title: "The track jumps",
    advice: "The ring may have leapt to something else. If so, place it on the animal, or hide it if none is in sight.",
  },
  reversal: {
    title: "Head and tail change ends",
    advice:
      "The line on the ring should point as the head does. Select all the frames in which it points back, and turn them.",
  },
  "unlike itself": {
    title: "Unusual size or looks",
    advice: "The ring may be on a shadow, a part of the animal, or two animals. If it is on the animal, this is fine.",
  },
  "never moves": {
    title: "Never moves",
    advice: "The ring may be on a part of the scene. If so, hide it, or point at the animal under Set up.",
  },
  "filled gap": {
    title: "A gap was filled in",
    advice: "The animal was not seen here, so its place is a guess. If the ring is off the animal, place it.",
  },
  "low likelihood": {
    title: "The tracker was unsure",
    advice: "The program that made the track file was unsure here. If the ring is off the animal, place it or hide it.",
  },
  "not found": {
    title: "Not found",
    advice:
      "If you can see the animal, place it. If it is out of sight, hide it. Either way, this is then in no doubt.",
  },
};

/**
 * Return what else to look for in a doubt about an animal that is not alone.
 * @param {string} reason
 */
export function adviceInCompany(reason) {
  const mayComeFromSwap = ["jump", "reversal", "unlike itself"].includes(reason);
  return mayComeFromSwap ? "If the ring goes over to another animal, swap them there." : "";
}

/** @param {string} reason */
export function explain(reason) {
  return REASONS[reason] ?? { title: reason, advice: "See whether the ring stays on the animal." };
}

/**
 * Return what to call an animal beside the picture, on which it has its name or its number.
 * @param {Animal | undefined} animal
 */
export function nameOf(animal) {
  if (!animal) return "an animal that is no longer followed";
  return /^\d+$/.test(animal.name) ? `animal ${animal.name}` : animal.name;
}

/** @param {string} clipId */
export function clipName(clipId) {
  return clips.get(clipId)?.name ?? "A new clip";
}

/**
 * Name the track that a doubt is in, and any second animal that it is about.
 * @param {Doubt} doubt
 * @param {Map<string, Animal>} animals
 */
export function whoseDoubt({ clip, other }, animals) {
  const second = animals.get(other ?? "");
  return second ? `${clipName(clip)} and ${second.name}` : clipName(clip);
}

/** @param {Span} span */
export function frameNumbers([start, stop]) {
  return stop - start === 1 ? `frame ${start}` : `frames ${start} to ${stop - 1}`;
}

/**
 * Name some frames of a clip, with their first and their last.
 * @param {Span} span
 * @param {Clip | undefined} clip
 */
export function describeFrames([start, stop], clip) {
  if (stop - start === 1 || stop !== clip?.frames) return `in ${frameNumbers([start, stop])}`;
  return start === 0 ? "in the whole video" : `from frame ${start} to the end`;
}

/** @type {Record<Correction["action"], string>} */
export const DONE = { swap: "Swapped", place: "Placed", turn: "Turned", hide: "Hid" };

/**
 * Write a share so that only none is 0%, and only all is 100%.
 * @param {number} share
 */
export function exactPercent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share < 1 && share > 0.999) return ">99.9%";
  return `${Number((100 * share).toFixed(1))}%`;
}

// The clips that a drawing holds for.

import { count } from "../format.js";
import { filteredClips, store } from "../store.js";

/** @import { Zone } from "./drawing.js" */
/**
 * What the server says of one clip.
 * @typedef {object} ClipZones
 * @property {Zone[]} zones
 * @property {string[]} elsewhere The names of zones that only other clips have.
 * @property {{pxPerCm: number | null, clips: number, isAnySet: boolean}} scale `clips` have the same.
 * @property {{all?: number, camera?: number, file: number, clip?: number}} reaches The number of clips in each.
 * @property {string} camera
 * @property {boolean} wasMoved Whether the camera's clips show it in several positions.
 * @property {string} usual
 */

/**
 * Say how many clips have something, such as "all 4 clips" or "2 of 4 clips".
 * @param {number} holders
 */
export function describeHolders(holders) {
  const all = count(store.clips.length, "clip");
  if (holders === 1) return "this clip";
  return holders === store.clips.length ? `all ${all}` : `${holders.toLocaleString("en")} of ${all}`;
}

function usableListedClips() {
  return filteredClips().filter((clip) => !clip.damaged);
}

/**
 * Return the text of each choice, by its kind.
 * @param {Clip} clip
 * @param {ClipZones} about
 */
export function reachOptions(clip, { reaches }) {
  const listed = usableListedClips();
  /** @type {Record<string, string>} */
  const options = {};
  if (reaches.all) options.all = `All clips (${reaches.all.toLocaleString("en")})`;
  if (reaches.camera) options.camera = `This camera (${count(reaches.camera, "clip")})`;
  const isFiltered = filteredClips().length < store.clips.length;
  if (isFiltered && listed.some(({ id }) => id === clip.id))
    options.listed = `The ${count(listed.length, "listed clip")}`;
  options.file = reaches.file > 1 ? `This file (${count(reaches.file, "clip")})` : "This file only";
  if (reaches.clip) options.clip = "This clip only";
  return options;
}

/**
 * Say what a choice means for footage that is added later.
 * @param {string} kind
 * @param {ClipZones} about
 * @param {boolean} isScale
 */
export function describeFuture(kind, { camera, wasMoved }, isScale) {
  if (kind === "all") return "Also for later footage whose picture has this size.";
  if (kind === "camera" && wasMoved) return `${camera} seems to have been moved. Check the clips from after the move.`;
  if (kind === "camera")
    return isScale ? `For the files that ${camera} has now.` : `Also for later files of ${camera}.`;
  return "Not for footage that is added later.";
}

/**
 * Return a choice as the server takes it.
 * @param {Clip} clip
 * @param {string} kind
 */
export function reachOf(clip, kind) {
  const listed = kind === "listed" ? usableListedClips().map(({ id }) => id) : [];
  return { clip: clip.id, kind, listed };
}

// The clip that a view's address names.

import { highlightClip } from "../cliplist.js";
import { emptyState, fill } from "../dom.js";
import { clips, filteredClips, store } from "../store.js";

/**
 * Return the clip to show, which is the first listed if none is named. If it cannot be shown, say why and return null.
 * @param {HTMLElement} main
 * @param {URLSearchParams} params
 */
export function chooseClip(main, params) {
  const defaultClip = filteredClips().find((candidate) => !candidate.damaged) ?? store.clips[0];
  const clip = clips.get(params.get("clip") ?? defaultClip.id);
  highlightClip(clip?.id ?? null);
  if (!clip) {
    fill(main, emptyState("This clip is not in the store", "It may have been removed. Choose another from the list."));
    return null;
  }
  if (clip.damaged) {
    const advice = "Read its video again in Set up, which rebuilds it. Its labels are kept.";
    fill(main, emptyState(`${clip.name} is damaged`, advice));
    return null;
  }
  return clip;
}

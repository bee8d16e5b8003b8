// What is said of a search. All of it comes from the answer, and none from the controls.

import { countExamined } from "../answers.js";
import { count, percent } from "../format.js";
import { clips, store } from "../store.js";
import { nameOfWay } from "./queries.js";

/** @import { SearchDetails, Unseen } from "./searching.js" */

/**
 * Say which clips were searched, such as "in 3 of 11 clips". A single clip is named.
 * @param {Answer} answer
 */
export function describeSearched({ examined }) {
  const all = count(store.clips.length, "clip");
  if (!examined) return `in ${all}`;
  const onlyClip = examined.length === 1 ? clips.get(examined[0]) : undefined;
  return onlyClip ? `in ${onlyClip.name} (1 of ${all})` : `in ${examined.length.toLocaleString("en")} of ${all}`;
}

/**
 * Return the heading over the hits, such as "24 hits by looks in 11 clips".
 * @param {Answer} answer
 */
export function describeHits(answer) {
  const scope = describeSearched(answer);
  const { query, by } = answer.options;
  if (query === "video") return `${answer.rows ? `Found at ${count(answer.rows, "place")}` : "Not found"} ${scope}`;
  return `${answer.rows ? count(answer.rows, "hit") : "No hits"} by ${nameOfWay(String(by))} ${scope}`;
}

/** @param {Unseen} unseen */
function describeUnseen({ share, wholly, partly, examples }) {
  const parts = [wholly && `all of ${count(wholly, "clip")}`, partly && `part of ${count(partly, "clip")}`];
  const names = examples.map((id) => clips.get(id)?.name).join(", ");
  const more = wholly + partly > examples.length ? ", …" : "";
  const amount = share > 0.99 ? "nearly all" : share < 0.01 ? "under 1%" : percent(share);
  const where = `${parts.filter(Boolean).join(" and ")} (${names}${more})`;
  return `The model has not been run on ${amount} of the listed frames, which were not searched: ${where}.`;
}

/**
 * Return a sentence on each reason for which footage was not searched, and whether a new search would take in more.
 * @param {Answer<SearchDetails>} answer
 */
export function describeLeftOut(answer) {
  const { withoutOwnClip = false, otherScenes = 0, unseen } = answer.details;
  const explained = Number(withoutOwnClip) + otherScenes + (unseen?.wholly ?? 0);
  const unexplained = countExamined(answer).unexamined - explained;
  const sentences = [];
  if (answer.filter) sentences.push(`Only the clips that the filter “${answer.filter}” lists were searched.`);
  if (otherScenes)
    sentences.push(`This shows one camera's scene, so ${count(otherScenes, "other clip")} went unsearched.`);
  if (unseen) sentences.push(describeUnseen(unseen));
  if (unexplained > 0) sentences.push(`This says nothing of ${count(unexplained, "clip")}: new, changed or not ready.`);
  return { sentences, isOutOfDate: unexplained > 0 || answer.outdated > 0 };
}

/**
 * Say how far the order of the hits, and the line among them, can be trusted.
 * @param {Answer<SearchDetails>} answer
 */
export function describeTrust({ options, details, rows }) {
  const advice = "Look down the list, and press L on the last real one.";
  if (details.matches != null) {
    const guess =
      "The line is a guess from the whole picture: many hits above it can be wrong, and some below it right.";
    const noLine = "All of these look alike as whole pictures, but many can still be wrong.";
    return `${details.matches < rows ? guess : noLine} ${advice}`;
  }
  if (options.query !== "words")
    return `The best come first, but the model cannot tell where the matches end. ${advice}`;
  return `Words always give hits, even for a thing that never appears, and a small or brief thing may be missed. ${advice}`;
}

// Getting a search's hits. A tab knows the answers to its latest searches, and asks again only if one has gone.

import { currentScope } from "../answers.js";
import { runJob } from "../jobs.js";
import { get, post } from "../server.js";
import { readForTab, writeForTab } from "../storage.js";

/** @import { Query } from "./queries.js" */
/**
 * @typedef {object} Unseen The listed footage that an encoder has not been run on.
 * @property {number} share
 * @property {number} wholly The number of clips of which it has seen nothing.
 * @property {number} partly
 * @property {string[]} examples The ids of some of those clips.
 */
/**
 * @typedef {object} SearchDetails
 * @property {number | null} [matches] How many of the first hits are matches, if the model can tell.
 * @property {boolean} [withoutOwnClip]
 * @property {number} [otherScenes] The number of clips that were left out because they show another scene.
 * @property {Unseen | null} [unseen]
 */
/** @typedef {{answer: Answer<SearchDetails>, hits: Bout[]}} Found */

export const MOST_HITS = 192;
const REMEMBERED_SEARCHES = 32;

/**
 * Return a name for a query under the present filter. Its outline, ticks and answer are remembered under it.
 * @param {Query} query
 */
export function memoryOf(query) {
  return JSON.stringify([query.kind, query.options, currentScope().filter]);
}

/** @returns {[memory: string, answer: string][]} */
function knownAnswers() {
  return readForTab("searches", []);
}

/**
 * Return an answer if the server still keeps it, or else null.
 * @param {string | undefined} id
 * @param {AbortSignal} signal
 */
async function keptAnswer(id, signal) {
  /** @type {Answer<SearchDetails> | null} */
  const answer = id ? await get("about", { kind: "hits", preferred: id }, signal) : null;
  return answer?.id === id ? answer : null;
}

/**
 * @param {Answer<SearchDetails>} answer
 * @param {AbortSignal} signal
 * @returns {Promise<Found>}
 */
async function withHits(answer, signal) {
  /** @type {{rows: Bout[]}} */
  const { rows } = await post("rows", { shown: { answer: answer.id }, count: MOST_HITS }, signal);
  return { answer, hits: rows };
}

/**
 * Search the listed clips for at most `k` hits.
 * @param {Query} query
 * @param {number} k
 * @param {AbortSignal} signal
 */
export async function search(query, k, signal) {
  const memory = memoryOf(query);
  /** @type {{answer: string}} */
  const { answer: id } = await runJob(query.kind, { ...query.options, k, scope: currentScope() }, signal);
  const others = knownAnswers().filter(([other]) => other !== memory);
  writeForTab("searches", [...others, [memory, id]].slice(-REMEMBERED_SEARCHES));
  const answer = await keptAnswer(id, signal);
  if (!answer) throw new Error("Other searches have taken the place of this one.");
  return withHits(answer, signal);
}

/**
 * Return the hits that this tab last got for a query, or search if they are no longer kept.
 * @param {Query} query
 * @param {number} k
 * @param {AbortSignal} signal
 */
export async function recallOrSearch(query, k, signal) {
  const answer = await keptAnswer(new Map(knownAnswers()).get(memoryOf(query)), signal);
  return answer ? withHits(answer, signal) : search(query, k, signal);
}

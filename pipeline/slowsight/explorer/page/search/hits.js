// A search's hits as cards. A line marks where the matches seem to end, and "tick all" and the export stop at it.

import { boutLink, viewLink } from "../address.js";
import { cardGrid } from "../cards.js";
import { field, fill, h, row } from "../dom.js";
import { exportButton } from "../exports.js";
import { clamp, count, formatTime } from "../format.js";
import { bindKeys } from "../keys.js";
import { readForTab, writeForTab } from "../storage.js";
import { describeHits, describeSearched, describeTrust } from "./captions.js";

/** @import { Found } from "./searching.js" */

/** @param {Bout} piece */
function describePiece(piece) {
  const match = `From ${formatTime(piece.query_start ?? 0)} in yours, at ${piece.speed?.toFixed(1)}×`;
  return piece.mirrored ? `${match}, mirrored` : match;
}

/** @param {Bout} hit */
function describeSimilarity(hit) {
  return `Similarity ${hit.similarity?.toFixed(2)}`;
}

/**
 * Return the address of a hit's best frame, with the hit's stretch selected.
 * @param {Bout} hit
 */
function frameLink(hit) {
  return viewLink("watch", { clip: hit.clip, frame: hit.frame, range: `${hit.start_frame}-${hit.stop_frame}` });
}

/**
 * Return how the cards look and where they lead. What was found for one frame opens at its best frame.
 * @param {Answer} answer
 * @returns {import("../card.js").CardStyle}
 */
function styleOf({ options }) {
  if (options.query === "video") return { describe: describePiece };
  // The similarity of words is tiny even for a good hit, so only the order is shown.
  if (options.query === "words") return { link: frameLink };
  return { describe: describeSimilarity, link: options.query === "range" ? boutLink : frameLink };
}

/**
 * Return what tells the hits above a line from those of any other search.
 * @param {Bout[]} above
 */
function stampOf(above) {
  return above.map((hit) => `${hit.clip}#${hit.frame}`);
}

/**
 * Return the number of hits above the line that the user drew, or null if other hits have since come before it.
 * @param {Bout[]} hits
 * @param {string} name
 */
function drawnLine(hits, name) {
  const drawn = /** @type {string[] | null} */ (readForTab(name, null));
  return drawn && drawn.join() === stampOf(hits.slice(0, drawn.length)).join() ? drawn.length : null;
}

/**
 * @param {number} matches
 * @param {boolean} isUsers Whether the user drew the line. The model's line is only a guess.
 */
function titleOfLine(matches, isUsers) {
  if (isUsers) return matches ? "Your matches end here." : "You count none as a match.";
  return matches ? "Less alike from here on." : "None is closely alike.";
}

/**
 * Return the heading, the controls and the cards of some hits.
 * @param {Found} found
 * @param {string} memory The name under which the outline, the ticks and the line are remembered.
 * @param {AbortSignal} signal
 */
export function hitList({ answer, hits }, memory, signal) {
  const lineName = `line:${memory}`;
  let chosenMatches = drawnLine(hits, lineName);
  const matchCount = () => Math.min(chosenMatches ?? answer.details.matches ?? hits.length, hits.length);
  const isInAll = (/** @type {Bout} */ hit) => hits.indexOf(hit) < matchCount();
  const options = { ...styleOf(answer), memory, noun: "hit", isWholeList: true, isInAll };
  const { element: grid, tickedRows, outline } = cardGrid(hits, options, signal);
  const cards = [...grid.children];
  const line = h("li", { className: "match-line" });
  const trustNote = h("p", { className: "muted" }, describeTrust(answer));
  const exporter = h("span");
  const countInput = h("input", { type: "number", min: "0", max: String(hits.length) });

  function showLine() {
    const matches = matchCount();
    const others = hits.length - matches;
    for (const [index, card] of cards.entries()) card.classList.toggle("weaker", index >= matches);
    const rule = `“Tick all” (A) and the export skip the ${count(others, "hit")} below.`;
    fill(line, h("strong", {}, titleOfLine(matches, chosenMatches !== null)), " ", rule);
    if (others) cards[matches].before(line);
    else line.remove();
    trustNote.hidden = chosenMatches !== null;
    countInput.valueAsNumber = matches;
    const rows = hits.slice(0, matches).flatMap((hit) => hit.row ?? []);
    const shown = { answer: answer.id, clips: null, where: {}, rows };
    const scope = `${others ? "above the line, " : ""}${describeSearched(answer)}`;
    fill(exporter, exportButton("Export these", { noun: "hit", scope, shown, tickedRows, hasSummary: false }));
  }

  /** @param {number} matches */
  function moveLine(matches) {
    chosenMatches = clamp(Math.round(matches), 0, hits.length);
    writeForTab(lineName, stampOf(hits.slice(0, chosenMatches)));
    showLine();
  }

  showLine();
  const heading = h("h2", {}, describeHits(answer));
  // The places of a video are not ranked by likeness, so they have no line.
  if (answer.options.query === "video") return [row(heading, exporter), grid];
  countInput.oninput = () => Number.isFinite(countInput.valueAsNumber) && moveLine(countInput.valueAsNumber);
  const endAtOutline = () => outline && moveLine(outline.index + 1);
  bindKeys([{ keys: ["l"], help: "Put the line after the outlined hit", action: endAtOutline }], signal);
  return [row(heading, field("Put the line after hit", countInput), exporter), trustNote, grid];
}

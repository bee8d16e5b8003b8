// The view of the times when part of a fixed camera's scene is unlike its usual self.

import { reloadView } from "../address.js";
import { followAnswer, scopeWarning } from "../answers.js";
import { emptyState, field, fill, h, select } from "../dom.js";
import { count } from "../format.js";
import { cardPage, persistent, questionForm } from "./questions.js";

const ORDERS = { time: "In order of time", "-score": "Strongest first", "-rarity": "Rarest first" };
const WAYS = { appearance: "appearance", motion: "motion" };
const MOST_UNFIT_CLIPS = 5;

/** @param {Bout} event */
function describeEvent({ event, score = 0, rarity = 1 }) {
  const similarCount = Math.round(1 / rarity) - 1;
  const comparison = similarCount ? `like ${count(similarCount, "other")}` : "unlike the rest";
  return `Event ${event}, score ${score.toFixed(1)}, ${comparison}`;
}

/** @param {AbortSignal} signal */
function eventsForm(signal) {
  const waySelect = persistent("events by", select("By", WAYS, "appearance"));
  const sensitivityInput = persistent("events sensitivity", h("input", { size: 5, placeholder: "1" }));
  const shortestInput = persistent("events shortest", h("input", { size: 5, placeholder: "none" }));
  const fields = [field("Go by", waySelect), field("Sensitivity", sensitivityInput), field("Shortest", shortestInput)];
  const readOptions = () => ({
    by: waySelect.value,
    // Text that is no number is sent as it is, so that the server names it.
    sensitivity: Number(sensitivityInput.value) || sensitivityInput.value || null,
    shortest: shortestInput.value || null,
  });
  return questionForm({ kind: "events", action: "Find events", fields, readOptions }, signal);
}

/**
 * Return a sentence for each of the first clips that could not be searched, and one for the rest.
 * @param {Record<string, string>} unfit The reason for each clip.
 */
function unfitNotes(unfit) {
  const notes = Object.entries(unfit).map(([clip, reason]) => `${clip} is unfit for events: ${reason}.`);
  const rest = notes.splice(MOST_UNFIT_CLIPS);
  if (rest.length) notes.push(`The same goes for ${count(rest.length, "more clip")}.`);
  return notes.map((note) => h("p", { className: "muted" }, note));
}

/** @type {ShowView} */
async function show(main, params, signal) {
  /** @type {Answer<{unfit: Record<string, string>}> | null} */
  const answer = await followAnswer("events", signal);
  fill(main, h("h1", {}, "When did something happen?"), eventsForm(signal));
  if (!answer) {
    const advice =
      "An event is a time when part of a fixed camera's scene is unlike its usual self. " +
      "Finding them needs no model and no labels.";
    main.append(emptyState("No events yet", advice));
    return;
  }
  main.append(scopeWarning(answer) ?? "", ...unfitNotes(answer.details.unfit));
  if (!answer.rows) {
    const advice = "A sensitivity above 1 finds fainter things. Where something is always going on, try States.";
    main.append(emptyState("Nothing unusual was found", advice));
    return;
  }
  const order = params.get("order") ?? "time";
  const orderSelect = select("Order", ORDERS, order, (value) => reloadView({ order: value, first: null }));
  main.append(
    await cardPage({ answer, noun: "event", order, controls: [orderSelect], describe: describeEvent }, params, signal),
  );
}

/** @type {View} */
export const eventsView = { title: "Events", needs: "clips", panels: ["clips", "labels"], show };

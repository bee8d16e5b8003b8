// The view of the times when something departs from a scene's resting state.

import { revisit } from "../address.js";
import { empty, fill, h, select } from "../dom.js";
import { exportButton } from "../exports.js";
import { count } from "../format.js";
import { get } from "../server.js";
import { boutPage, questionForm } from "./questions.js";

const ORDERS = { time: "In order of time", score: "Strongest first", rarity: "Rarest first" };

/** @param {Bout} event */
function describe({ score = 0, rarity = 1 }) {
  const others = Math.round(1 / rarity) - 1;
  return `Score ${score.toFixed(2)}, ${others ? `like ${count(others, "other")}` : "unlike the rest"}`;
}

/** @type {View} */
export async function events(main, params, signal) {
  /** @type {{bouts: number} | null} */
  const found = await get("about", { answer: "events" }, signal);
  fill(
    main,
    h("h1", {}, "When did something happen?"),
    questionForm("events", "Find events", () => ({}), [], signal),
  );
  if (!found) {
    main.append(
      empty(
        "No events yet",
        "An event is a time when something departs from the resting state of a fixed camera's scene. Finding them needs no labels.",
      ),
    );
  } else if (!found.bouts) {
    main.append(
      empty("Nothing departs from rest", "Where something is always going on, States divides the footage better."),
    );
  } else {
    const order = params.get("order") ?? "time";
    const ordering = select("Order", ORDERS, order, (value) => revisit({ order: value, first: null }));
    main.append(
      h("div", { className: "row" }, h("h2", {}, count(found.bouts, "event")), ordering, exportButton("events")),
      await boutPage({ answer: "events", order }, params, describe, signal),
    );
  }
}

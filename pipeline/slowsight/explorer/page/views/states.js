// The view of recurring states. A whole state can be given a label, or opened to see its bouts.

import { link } from "../address.js";
import { loopOf } from "../cards.js";
import { stateColour } from "../colours.js";
import { empty, field, fill, h, swatch } from "../dom.js";
import { exportButton } from "../exports.js";
import { clamp, count, percent } from "../format.js";
import { bind } from "../keys.js";
import { report } from "../notices.js";
import { explainLabels, labelColour, markState, takeLabels } from "../palette.js";
import { get } from "../server.js";
import { on } from "../store.js";
import { boutPage, lasting, questionForm, wayFields } from "./questions.js";

/** @typedef {{state: number, share: number, bouts: number, examples: {clip: string, frame: number, time: number}[]}} State */

/** @param {string} answer @param {State[]} found @param {AbortSignal} signal */
function stateList(answer, found, signal) {
  let at = 0;
  const rows = found.map(({ state, share, bouts, examples }, place) => {
    const loops = examples.map(({ clip, frame, time }) => {
      const bout = { clip, frame, start: time, end: time, start_frame: frame, stop_frame: frame + 1 };
      return h(
        "a",
        { href: link("watch", { clip, frame }), ariaLabel: "Watch this example", tabIndex: -1 },
        loopOf(bout, signal),
      );
    });
    const open = h("a", { href: link("states", { state }), onfocus: () => moveTo(place) }, count(bouts, "bout"));
    const given = h("div");
    const about = h(
      "div",
      {},
      h("h2", {}, swatch(stateColour(state)), `State ${state}`),
      h("p", {}, `${percent(share)} of the time`),
      open,
      given,
    );
    return { open, given, row: h("li", { className: "state", onclick: () => moveTo(place) }, about, ...loops) };
  });

  /** @param {number} place */
  function moveTo(place) {
    at = clamp(place, 0, rows.length - 1);
    for (const [number, { row }] of rows.entries()) row.classList.toggle("current", number === at);
    explainLabels(
      `A label's key gives it to all ${count(found[at].bouts, "bout")} of state ${found[at].state}. Arrows move.`,
    );
  }

  async function showGiven() {
    /** @type {Record<number, {label: string, share: number} | undefined>} */
    const given = await get("state-labels", {}, signal);
    for (const [place, { state }] of found.entries()) {
      const own = given[state];
      const text = own && `${own.label} ${percent(own.share)}`;
      fill(rows[place].given, own && h("span", { className: "chip" }, swatch(labelColour(own.label)), text));
    }
  }

  const step = (/** @type {number} */ by) => rows[clamp(at + by, 0, rows.length - 1)].open.focus();
  bind(
    [
      { keys: ["Enter"], shown: "Enter", help: "See the state's bouts", action: () => rows[at].open.click() },
      {
        keys: ["ArrowUp", "ArrowDown"],
        shown: "↑ ↓",
        help: "Move",
        repeats: true,
        action: (key) => step(key === "ArrowUp" ? -1 : 1),
      },
    ],
    signal,
  );
  on("palette", () => showGiven().catch(report), signal);
  showGiven().catch(report);
  takeLabels((label) => {
    markState(answer, found[at].state, label);
    step(1);
  }, signal);
  moveTo(0);
  return h("ul", {}, ...rows.map(({ row }) => row));
}

/** @type {View} */
export async function states(main, params, signal) {
  /** @type {{id: string, states: State[]} | null} */
  const found = await get("about", { answer: "states" }, signal);
  const label = params.get("state");
  if (found && label !== null) {
    fill(
      main,
      h(
        "div",
        { className: "row" },
        h("h1", {}, `The bouts of state ${label}`),
        h("a", { href: link("states") }, "All states"),
      ),
      await boutPage(
        { answer: "states", label },
        params,
        (bout) => `Confidence ${percent(bout.confidence ?? 0)}`,
        signal,
      ),
    );
    return;
  }
  const { fields, values } = wayFields("states");
  const n = lasting("states n", h("input", { type: "number", min: "1", placeholder: "auto" }));
  const body = () => ({ ...values(), n: n.valueAsNumber || null });
  fill(
    main,
    h("h1", {}, "What recurs?"),
    questionForm("states", "Find states", body, [...fields, field("Number", n)], signal),
  );
  if (found?.states.length) {
    main.append(
      h("div", { className: "row" }, h("h2", {}, count(found.states.length, "state")), exportButton("states")),
      stateList(found.id, found.states, signal),
    );
  } else {
    main.append(
      empty(
        "No states yet",
        "States divide the footage into what recurs, with no labels. You can then label a whole state with one key.",
      ),
    );
  }
}

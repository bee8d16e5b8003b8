// What the views of events, states, training and the map share.

import { revisit } from "../address.js";
import { cards } from "../cards.js";
import { button, field, form, h, select } from "../dom.js";
import { ask } from "../jobs.js";
import { bind } from "../keys.js";
import { report } from "../notices.js";
import { get } from "../server.js";
import { on, scopeNote, within } from "../store.js";

const PAGE = 24;

/**
 * A form that asks a question of the filtered clips. The view is shown again when any answer comes.
 * @param {string} kind @param {string} text @param {() => object} body @param {HTMLElement[]} fields @param {AbortSignal} signal
 */
export function questionForm(kind, text, body, fields, signal) {
  const submit = h("button", { className: "primary" }, text, h("kbd", { ariaHidden: "true" }, "R"));
  const run = async () => {
    if (submit.disabled) return;
    submit.disabled = true;
    try {
      await ask(kind, { ...body(), within: within() });
    } catch (error) {
      report(error);
    }
    submit.disabled = false;
  };
  const element = form(run, submit, scopeNote(signal), ...fields);
  bind([{ keys: ["r"], help: text, action: () => element.requestSubmit() }], signal);
  on("answers", () => revisit({ first: null }), signal);
  return element;
}

/** The last values of fields, which outlast the view. @type {Record<string, string>} */
const typed = {};

/** @template {HTMLInputElement | HTMLSelectElement} T @param {string} name @param {T} control */
export function lasting(name, control) {
  control.value = typed[name] ?? control.value;
  control.addEventListener("input", () => {
    typed[name] = control.value;
  });
  return control;
}

/** The fields that states and training both have. @param {string} kind */
export function wayFields(kind) {
  const by = lasting(
    `${kind} by`,
    select("By", { "": kind === "train" ? "what does best" : "both", appearance: "appearance", motion: "motion" }, ""),
  );
  const shortest = lasting(`${kind} shortest`, h("input", { size: 5, placeholder: "auto" }));
  return {
    fields: [field("Go by", by), field("Shortest bout", shortest)],
    values: () => ({ by: by.value || null, shortest: shortest.value || null }),
  };
}

/**
 * One page of an answer's bouts, and the buttons that turn it.
 * Show its heading together with it, since the keys do nothing until the bouts have come.
 * @param {Params} which @param {URLSearchParams} params @param {(bout: Bout) => string} describe @param {AbortSignal} signal
 */
export async function boutPage(which, params, describe, signal) {
  const first = Number(params.get("first")) || 0;
  /** @type {{total: number, rows: Bout[]}} */
  const { total, rows } = await get("bouts", { ...which, first, count: PAGE }, signal);
  return h(
    "div",
    {},
    cards(rows, describe, signal),
    (first > 0 || total > PAGE) &&
      h(
        "div",
        { className: "row" },
        first > 0 && button("Previous", () => revisit({ first: Math.max(first - PAGE, 0) })),
        h("span", { className: "muted" }, `${first + 1} to ${first + rows.length} of ${total.toLocaleString("en")}`),
        first + PAGE < total && button("Next", () => revisit({ first: first + PAGE })),
      ),
  );
}

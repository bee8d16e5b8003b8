// Downloading an answer as a table, a summary or clips.

import { button, dialog, field, form, h } from "./dom.js";
import { ask } from "./jobs.js";
import { report } from "./notices.js";
import { address } from "./server.js";

/** @param {string} answer Such as "labels", "events" or the id of a search. */
export function exportButton(answer, title = answer) {
  return button("Export", () => {
    const every = h("input", { value: "60s", size: 6, placeholder: "a clip" });
    const pad = h("input", { value: "0s", size: 6 });
    const download = async (/** @type {object} */ how) => {
      box.close();
      h("a", { href: address("download", { file: await ask("export", { answer, ...how }) }), download: "" }).click();
    };
    const choice = (/** @type {string} */ text, /** @type {() => object} */ how, /** @type {HTMLElement} */ more) =>
      form(() => download(how()).catch(report), h("button", { className: "wide" }, text), more);
    const box = dialog(
      `Export the ${title}`,
      choice("Table (CSV)", () => ({ form: "table" }), h("span", {}, "A row for each bout, with its times and frames")),
      choice(
        "Summary (CSV)",
        () => ({ form: "summary", every: every.value || null }),
        field("Time spent in bins of", every),
      ),
      choice(
        "Clips (ZIP)",
        () => ({ form: "clips", pad: pad.value || null }),
        field("From the sources, padded by", pad),
      ),
    );
  });
}

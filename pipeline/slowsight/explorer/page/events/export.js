// Downloading the shown or ticked events: as a digest, as videos, or as tables.

import { field, form, h, openDialog } from "../dom.js";
import { count } from "../format.js";
import { runJob } from "../jobs.js";
import { post } from "../server.js";
import { describeSelection, formatLength } from "./words.js";

/** @import { Selection } from "./choice.js" */

/**
 * @param {Selection} selection
 * @param {number[]} tickedRows If any rows are ticked, only their events are exported.
 * @param {boolean} hasZones
 */
export async function openExportDialog(selection, tickedRows, hasZones) {
  const choice = tickedRows.length ? { ...selection.choice, rows: tickedRows } : selection.choice;
  /** @type {{events: number, seconds: number, mostSeconds: number}} */
  const { events, seconds, mostSeconds } = await post("events-size", { choice });
  const padInput = h("input", { value: "0 s", size: 6 });
  const zonesCheckbox = h("input", { type: "checkbox" });

  /**
   * @param {string} text
   * @param {"digest" | "videos" | "table" | "hours"} kind
   * @param {string} description
   */
  function exportForm(text, kind, description) {
    async function download() {
      await runJob("export-events", {
        choice,
        form: kind,
        pad: padInput.value || null,
        with_zones: zonesCheckbox.checked,
      });
      dialog.close();
    }

    return form(download, h("button", { className: "wide" }, text), h("span", {}, description));
  }

  const limit = `at most ${formatLength(mostSeconds)}`;
  const digestText = `One video in order of time, with the clock and the boxes: ${formatLength(seconds)} (${limit})`;
  const videoSettings = h("div", { className: "row" }, field("Extra time at each end of a video", padInput));
  if (hasZones) videoSettings.append(field("Draw the zones in the digest", zonesCheckbox));
  const ways = [
    exportForm("Digest (MP4)", "digest", digestText),
    exportForm("Videos (ZIP)", "videos", "A video of each event, with nothing drawn on it"),
    exportForm("Table (CSV)", "table", "A row for each event, with its start, length and box"),
  ];
  const dialog = openDialog(
    `Export ${count(events, tickedRows.length ? "ticked event" : "event")}${describeSelection(selection)}`,
    ...(events ? ways : []),
    exportForm(
      "Counts (CSV)",
      "hours",
      "The number of these events in each examined hour. Each counts once, in its first hour",
    ),
    events > 0 && videoSettings,
  );
  dialog.classList.add("event-export");
}

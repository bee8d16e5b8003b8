// The view in which predictions, events or states are checked blind, which gives each label's time with limits.

import { allAuditsLink, auditExportButton } from "../audit/about.js";
import { Checking } from "../audit/checking.js";
import { showResult } from "../audit/result.js";
import { showStart } from "../audit/start.js";
import { emptyState, fill } from "../dom.js";
import { count } from "../format.js";
import { listLoaded } from "../palette.js";
import { get, Refusal } from "../server.js";

/** @import { Audit } from "../audit/about.js" */

/** @param {Audit} audit */
function footageChanged(audit) {
  const message = emptyState(
    "This audit no longer holds",
    `Since it was drawn, ${count(audit.changedClips, "clip")} of it changed or went. Your answers are still kept.`,
  );
  const exporter = auditExportButton("Export the checked frames", () => ({ audit: audit.id, form: "checked" }));
  message.append(exporter, allAuditsLink());
  return message;
}

/** @type {ShowView} */
async function show(main, params, signal) {
  const id = params.get("id");
  if (!id) return showStart(main, params, signal);
  await listLoaded(); // Labels have the keys and colours that they have elsewhere.
  try {
    /** @type {Audit} */
    const audit = await get("audit", { audit: id }, signal);
    if (audit.changedClips) fill(main, footageChanged(audit));
    else if (audit.isClosed) await showResult(main, audit, params, signal);
    else new Checking(audit, signal).start(main);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    fill(main, emptyState("This audit cannot be shown", error.message, " ", allAuditsLink()));
  }
}

/** @type {View} */
export const auditView = { title: "Audit", needs: "clips", panels: [], show };

// Choosing what to audit, and the list of the audits that the store keeps.

import { currentFilter, navigate, reloadView, viewLink } from "../address.js";
import { followAnswer, shownOf } from "../answers.js";
import { button, emptyState, field, fill, form, h, openDialog, select, table } from "../dom.js";
import { count } from "../format.js";
import { runJob } from "../jobs.js";
import { bindKeys } from "../keys.js";
import { get, post } from "../server.js";
import { filteredClips, store } from "../store.js";
import { followReport, outOfDateNote, whosePredictions } from "../train/report.js";
import { describeAudited, groupingOptions } from "./about.js";

/** @import { AuditSummary } from "./about.js" */

const KINDS = ["predictions", "events", "states"];
const FRAMES_PER_GROUP = 60;
const MAX_FRAMES = 10_000;
const MS_PER_SECOND = 1000;
const INTRODUCTION =
  "You say what you see in some frames that are drawn at random, without seeing what was predicted or which clip " +
  "it is. That gives each label's true time with 95% limits, however good or bad the predictions are. " +
  "Your answers are kept in the store, and do not become labels.";

/** @param {Answer} answer */
function describeAnswer({ kind, options }) {
  return `the ${kind === "predictions" ? whosePredictions(options.classifier) : kind}`;
}

/**
 * Return a list that chooses between all clips and the listed ones, since this view shows no filter.
 * @param {boolean} usesFilter
 */
function clipChoice(usesFilter) {
  const listed = `the ${count(filteredClips().length, "clip")} that the filter “${currentFilter()}” lists`;
  const choose = (/** @type {string} */ value) => reloadView({ all: value === "all" });
  return field("In", select("In", { listed, all: "all clips" }, usesFilter ? "listed" : "all", choose));
}

/**
 * @param {Answer[]} answers
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 */
async function drawingForm(answers, params, signal) {
  const answer = answers.find(({ kind }) => kind === params.get("of")) ?? answers[0];
  const isFiltered = filteredClips().length < store.clips.length;
  const usesFilter = isFiltered && !params.has("all");
  const shown = usesFilter ? shownOf(answer) : { ...shownOf(answer), clips: null };
  /** @type {{clips: number, groupings: Record<string, number>}} */
  const { clips, groupings } = await post("audit-scope", { shown }, signal);
  const report = answer.kind === "predictions" ? await followReport(answer, signal) : null;

  const kinds = Object.fromEntries(answers.map((other) => [other.kind, describeAnswer(other)]));
  const kindSelect = select("Check", kinds, answer.kind, (kind) => reloadView({ of: kind }));
  const frameInput = h("input", { type: "number", min: "1", max: String(MAX_FRAMES), required: true });
  const perSelect = select("A result for", groupingOptions(groupings), "", suggestFrames);
  const advice = h("span", { className: "muted" });

  function suggestFrames() {
    const groups = groupings[perSelect.value] ?? 1;
    // A default value gives way to a number that the user has typed.
    frameInput.defaultValue = String(Math.min(groups * FRAMES_PER_GROUP, MAX_FRAMES));
    const share = groups > 1 ? `This is the total. Allow about ${FRAMES_PER_GROUP} for each ${perSelect.value}. ` : "";
    advice.textContent = `${share}Four times as many give limits half as wide.`;
  }

  async function draw() {
    const options = { n: frameInput.valueAsNumber, per: perSelect.value || null };
    const id = await runJob("draw-audit", { shown, filter: usesFilter ? currentFilter() : "", ...options }, signal);
    navigate("audit", { id });
  }

  const someOf = clips < store.clips.length ? `${clips.toLocaleString("en")} of ` : "";
  const element = form(
    draw,
    field("Check", kindSelect),
    isFiltered && clipChoice(usesFilter),
    Object.keys(groupings).length > 0 && field("A result for", perSelect),
    h("div", { className: "row" }, field("Frames to check", frameInput), advice),
    report && outOfDateNote(answer, report),
    h(
      "div",
      { className: "row" },
      h("button", { className: "primary" }, "Start the audit", h("kbd", { ariaHidden: "true" }, "R")),
      h("span", { className: "muted" }, `in ${someOf}${count(store.clips.length, "clip")}`),
    ),
  );
  element.classList.add("audit-form");
  bindKeys([{ keys: ["r"], help: "Start the audit", action: () => element.requestSubmit() }], signal);
  suggestFrames();
  return element;
}

/** @param {AuditSummary} audit */
function askToDelete(audit) {
  async function remove() {
    await post("delete-audit", { audit: audit.id });
    dialog.close();
    reloadView();
  }

  const dialog = openDialog(
    "Delete this audit?",
    h("p", {}, `It is of ${describeAudited(audit)}, and has ${count(audit.answered, "answer")}. This is for good.`),
    form(remove, h("button", {}, "Delete it")),
  );
}

/** @param {AuditSummary} audit */
function auditRow(audit) {
  const drawn = new Date(audit.drawn * MS_PER_SECOND);
  const when = drawn.toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  return [
    when,
    describeAudited(audit),
    `${audit.answered.toLocaleString("en")} of ${audit.total.toLocaleString("en")}`,
    h("a", { href: viewLink("audit", { id: audit.id }) }, audit.isClosed ? "See the result" : "Go on"),
    button("Delete", () => askToDelete(audit), { className: "quiet", ariaLabel: `Delete the audit of ${when}` }),
  ];
}

/** @type {ShowView} */
export async function showStart(main, params, signal) {
  const found = await Promise.all(KINDS.map((kind) => followAnswer(kind, signal)));
  // An answer whose clips have all changed or gone has no frames to draw.
  const answers = found.filter((answer) => answer !== null).filter(({ examined }) => examined?.length !== 0);
  /** @type {AuditSummary[]} */
  const audits = await get("audits", {}, signal);
  const trainLink = h("a", { href: viewLink("train") }, "Train a classifier");
  const nothingYet = emptyState("Nothing to audit yet", trainLink, ", or find events or states. Then come back here.");
  fill(
    main,
    h("h1", {}, "How right is it?"),
    h("p", { className: "prose" }, INTRODUCTION),
    answers.length ? await drawingForm(answers, params, signal) : nothingYet,
    audits.length > 0 && h("h2", {}, "Audits so far"),
    audits.length > 0 && h("div", {}, table(["Drawn", "Of", "Frames answered", "", ""], audits.map(auditRow))),
  );
}

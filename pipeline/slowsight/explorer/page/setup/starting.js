// Starting a run, after asking about any stored file that it would read again.

import { button, form, h, openDialog } from "../dom.js";
import { count } from "../format.js";
import { runJob } from "../jobs.js";
import { showError } from "../notices.js";
import { post } from "../server.js";
import { shortList } from "./asking.js";
import { setRun } from "./run.js";

/** @import { Draft } from "./draft.js" */
/** @import { Run } from "./run.js" */
/** @typedef {{id: string, clips: string[], reason: string, labels: number, corrections: number}} Replaced */

const CONSEQUENCES =
  "These clips will be replaced. Labels and corrections go with their footage where the new clips still hold it. " +
  "The rest are kept in the store, but no longer shown or used. To keep a file as it is, go back and leave it out.";

/** @param {Replaced} replaced */
function describeReplaced({ clips, reason, labels, corrections }) {
  const work = [labels && count(labels, "label"), corrections && count(corrections, "correction")].filter(Boolean);
  const yours = work.length > 0 && h("b", { className: "bad" }, ` It has ${work.join(" and ")}.`);
  return [h("b", {}, clips.join(", ")), `: ${reason}`, yours];
}

/**
 * @param {Draft} draft
 * @param {string[]} agreed The stored files that the user has agreed to read again.
 */
async function start(draft, agreed) {
  /** @type {{run: Run | null, replaced: Replaced[]}} */
  const { run, replaced } = await post("setup-start", { choices: draft.choices(), agreed });
  if (!run) return askToReplace(draft, replaced);
  draft.markStarted(run.id);
  await setRun(run);
}

/**
 * @param {Draft} draft
 * @param {Replaced[]} replaced
 */
function askToReplace(draft, replaced) {
  const agree = async () => {
    await start(
      draft,
      replaced.map(({ id }) => id),
    );
    dialog.close();
  };
  const withWorkFirst = replaced.toSorted((a, b) => b.labels + b.corrections - (a.labels + a.corrections));
  const keeper = button("Go back", () => dialog.close());
  const dialog = openDialog(
    `Read ${count(replaced.length, "stored file")} again?`,
    shortList(withWorkFirst, describeReplaced),
    h("p", {}, CONSEQUENCES),
    form(agree, keeper, h("button", { className: "primary" }, "Read again")),
  );
  dialog.classList.add("setup-dialog");
  keeper.focus();
}

/** @param {Draft} draft */
export function startForm(draft) {
  const submit = () => {
    if (!draft.kind) throw new Error("First say what the footage is.");
    if (document.querySelector(".setup-guiding form")) throw new Error("First use or cancel what you are drawing.");
    return start(draft, []);
  };
  const download = () => runJob("setup-settings", { choices: draft.choices() }).catch(showError);
  const title = "A file with these choices, for runs that are scheduled";
  return form(
    submit,
    h("button", { className: "primary" }, "Start"),
    button("Download the settings", download, { title }),
  );
}

// The view in which one clip is played, stepped through and labelled.

import { go, remember, revisit, spanIn } from "../address.js";
import { markOpen } from "../cliplist.js";
import { button, empty, field, fill, h, select } from "../dom.js";
import { clamp } from "../format.js";
import { bind } from "../keys.js";
import { marking } from "../player/marking.js";
import { Player } from "../player/player.js";
import { screen } from "../player/screen.js";
import { Timeline } from "../player/timeline.js";
import { transport } from "../player/transport.js";
import { get } from "../server.js";
import { clips, listedClips, store } from "../store.js";

const REMEMBER_MS = 350; // Browsers limit how often an address may be rewritten.

/** @type {View} */
export async function watch(main, params, signal) {
  const first = listedClips().find((each) => !each.damaged) ?? store.clips[0];
  const clip = clips.get(params.get("clip") ?? first.id);
  markOpen(clip?.id ?? null);
  if (!clip) {
    fill(main, empty("This clip is not in the store", "It may have been removed. Choose another from the list."));
  } else if (clip.damaged) {
    const advice = "Run `slowsight run` with its source to rebuild it. Its labels are kept.";
    fill(main, empty(`${clip.name} is damaged`, advice));
  } else show(main, clip, await get("clip", { clip: clip.id }, signal), params, signal);
}

/** @param {HTMLElement} main @param {Clip} clip @param {Details} details @param {URLSearchParams} params @param {AbortSignal} signal */
function show(main, clip, details, params, signal) {
  const part = /** @type {const} */ (["own", "stored"]).find((each) => each === params.get("part")) ?? "whole";
  const marks = h("input", { type: "checkbox", checked: true, onchange: update });
  const note = h("p", { className: "overlay", role: "status" });
  const player = new Player(clip, part, update, signal);
  const timeline = new Timeline(player, details, update, signal);
  const picture = screen(player, details, () => marks.checked, signal);
  const [moving, labelling] = [transport(player, timeline, signal), marking(player, timeline, signal)];
  let followed = -1;
  let remembering = 0;

  function state() {
    const zoom = `${Math.floor(timeline.span[0])}-${Math.ceil(timeline.span[1])}`;
    return { clip: clip.id, frame: player.frame, range: timeline.selection?.join("-"), zoom };
  }

  function update() {
    if (signal.aborted) return;
    if (followed !== player.frame) {
      followed = player.frame;
      timeline.reveal(followed);
    }
    const reason = player.shown?.picture.note;
    const text = player.problem || (reason ? `These are the stored frames. The source cannot be used: ${reason}.` : "");
    if (text !== note.textContent) note.textContent = text;
    moving.update();
    labelling.update();
    picture.redraw();
    timeline.redraw();
    if (remembering) return;
    remembering = setTimeout(() => {
      remembering = 0;
      if (!signal.aborted) remember(state());
    }, REMEMBER_MS);
  }

  /** @param {"appearance" | "motion"} by */
  function search(by) {
    remember(state());
    go("search", { clip: clip.id, range: (timeline.selection ?? [player.frame, player.frame + 1]).join("-"), by });
  }

  const own = details.subjects.length ? "Subject" : details.regions.length ? "Region" : "";
  const parts = { whole: "Source", ...(own && { own }), stored: "Stored frames" };
  fill(
    main,
    h(
      "div",
      { className: "row" },
      h("h1", { className: "name", title: clip.name }, clip.name),
      own && part === "whole" && field(details.subjects.length ? "Tracks" : "Regions", marks),
      select("Picture", parts, part, (chosen) => revisit({ ...state(), part: chosen })),
    ),
    h("div", { className: "stage" }, picture.canvas, note),
    moving.element,
    timeline.canvas,
    h(
      "div",
      { className: "row" },
      ...labelling.controls,
      store.hasModel && button("Looks like this", () => search("appearance"), { key: "F" }),
      store.hasModel && button("Moves like this", () => search("motion"), { key: "M" }),
    ),
  );
  const help = "Find what looks like this, or moves like it";
  bind([{ keys: ["f", "m"], help, action: (key) => search(key === "f" ? "appearance" : "motion") }], signal);
  restore(player, timeline, params);
}

/** Go to the place that an address names. @param {Player} player @param {Timeline} timeline @param {URLSearchParams} params */
function restore(player, timeline, params) {
  const [range, zoom] = [spanIn(params.get("range")), spanIn(params.get("zoom"))];
  timeline.selection = range && range[1] <= player.clip.frames ? range : null;
  player.seek(clamp(Number(params.get("frame")) || 0, 0, player.clip.frames));
  if (zoom) timeline.show(zoom[0], zoom[1] - zoom[0]);
  else if (range) {
    const around = Math.max(8 * (range[1] - range[0]), 20 * player.rate);
    timeline.show((range[0] + range[1] - around) / 2, around);
  }
}

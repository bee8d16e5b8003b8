// The view of what is like a moment, a range, a picture or a video.

import { go, link, linkTo, revisit, spanIn } from "../address.js";
import { cards, loopOf } from "../cards.js";
import { button, chooser, empty, field, fill, h, select } from "../dom.js";
import { exportButton } from "../exports.js";
import { clock, count } from "../format.js";
import { ask, upload } from "../jobs.js";
import { isAbort, messageOf, report } from "../notices.js";
import { clips, listedClips, scopeNote, store, within } from "../store.js";

const [HITS, MOST_HITS] = [24, 192];

/** @param {File} file */
export async function searchFile(file) {
  go("search", { file: await upload(file, "footage"), name: file.name });
}

/** @param {Bout} hit */
function describe(hit) {
  if (hit.similarity !== undefined) return `Similarity ${hit.similarity.toFixed(2)}`;
  return `From ${clock(hit.query_start ?? 0)} in yours, at ${hit.speed?.toFixed(1)}×${hit.mirrored ? ", mirrored" : ""}`;
}

/** @param {Clip} clip @param {Span} range @param {URLSearchParams} params @param {AbortSignal} signal */
function storedQuery(clip, [start, stop], params, signal) {
  const bout = { clip: clip.id, start: 0, end: 0, start_frame: start, stop_frame: stop };
  const by = params.get("by") ?? "appearance";
  const others = h("input", {
    type: "checkbox",
    checked: params.has("others"),
    onchange: () => revisit({ others: others.checked }),
  });
  return {
    kind: "search",
    body: { clip: clip.id, start, stop, by, other_clips: others.checked },
    title: `Like ${stop - start > 1 ? `frames ${start} to ${stop - 1}` : `frame ${start}`} of ${clip.name}`,
    picture: h("a", { href: linkTo(bout), ariaLabel: "Watch it" }, loopOf(bout, signal)),
    controls: [
      select("Search by", { appearance: "By appearance", motion: "By motion" }, by, (way) => revisit({ by: way })),
      field("Only other clips", others),
    ],
  };
}

/** @param {URLSearchParams} params */
function fileQuery(params) {
  const cameras = listedClips().filter((clip) => !clip.damaged);
  const background = store.removesBackgrounds ? (params.get("background") ?? cameras[0]?.id) : null;
  const names = Object.fromEntries(cameras.map((clip) => [clip.id, clip.name]));
  return {
    kind: "search-file",
    body: { file: params.get("file"), background },
    title: `Like ${params.get("name")}`,
    picture: null,
    controls: background
      ? [
          field(
            "A picture has the background of",
            select("Background", names, background, (id) => revisit({ background: id })),
          ),
        ]
      : [],
  };
}

/** @type {View} */
export async function search(main, params, signal) {
  const choose = chooser("Choose a picture or a video", (file) => searchFile(file).catch(report));
  const [clip, range] = [clips.get(params.get("clip") ?? ""), spanIn(params.get("range"))];
  const query = clip && range ? storedQuery(clip, range, params, signal) : params.has("file") && fileQuery(params);
  if (!query) {
    const watching = h("a", { href: link("watch") }, "Watch a clip");
    const advice =
      ", and press F for what looks like a moment or a range, or M for what moves like it. Or drop a file on this page: a picture finds frames like it, and a video finds where it comes from.";
    fill(main, empty("What shall it find?", watching, advice)).firstElementChild?.append(choose);
    return;
  }
  const [controls, results] = [h("div", { className: "row" }, ...query.controls, scopeNote(signal), choose), h("div")];
  fill(
    main,
    h("div", { className: "query" }, query.picture, h("div", {}, h("h1", {}, query.title), controls)),
    results,
  );
  const k = Number(params.get("k")) || HITS;
  try {
    /** @type {{answer: string, rows: Bout[]}} */
    const { answer, rows } = await ask(query.kind, { ...query.body, k, within: within() }, signal);
    if (!rows.length) {
      fill(
        results,
        empty(
          "Nothing was found",
          query.picture
            ? "Try the other way of searching, or more clips."
            : "This footage is not in the clips that were searched.",
        ),
      );
      return;
    }
    controls.append(exportButton(answer, count(rows.length, "hit")));
    fill(
      results,
      cards(rows, describe, signal),
      rows.length === k && k < MOST_HITS && button("More hits", () => revisit({ k: 2 * k })),
    );
  } catch (error) {
    fill(
      results,
      empty(
        isAbort(error) ? "The search was cancelled" : "The search failed",
        !isAbort(error) && `${messageOf(error)} `,
        button("Try again", () => revisit()),
      ),
    );
  }
}

// Bouts as small looping clips, which can be opened, selected and labelled.

import { linkTo } from "./address.js";
import { fill, h, swatch } from "./dom.js";
import { clamp, clock, count } from "./format.js";
import { bind } from "./keys.js";
import { report } from "./notices.js";
import { explainLabels, labelColour, mark, takeLabels } from "./palette.js";
import { showIn, sourcePicture, storedPicture } from "./pictures.js";
import { get } from "./server.js";
import { clips, on } from "./store.js";

/** A bout's stored frame, which gives way to a loop from its source once it is in sight. @param {Bout} bout @param {AbortSignal} signal */
export function loopOf(bout, signal) {
  const clip = clips.get(bout.clip);
  const image = h("img", { className: "loop", alt: "", draggable: false });
  if (!clip) return image;
  const frame = bout.frame ?? Math.floor((bout.start_frame + bout.stop_frame - 1) / 2);
  const loading = matchMedia("(prefers-reduced-motion)").matches
    ? () => sourcePicture("picture", clip, { frame }, signal)
    : () => sourcePicture("loop", clip, { start: bout.start_frame, stop: bout.stop_frame, frame }, signal);
  const observer = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    image.src = storedPicture(clip, frame);
    loading().then((blob) => showIn(image, blob, signal), report);
  });
  observer.observe(image);
  signal.addEventListener("abort", () => observer.disconnect());
  return image;
}

/** @param {Bout} bout */
function placeOf(bout) {
  if (clips.get(bout.clip)?.rate === 0) return `frames ${bout.start_frame} to ${bout.stop_frame - 1}`;
  return bout.stop_frame - bout.start_frame > 1 ? `${clock(bout.start)} to ${clock(bout.end)}` : clock(bout.start);
}

/** @param {Bout} bout */
const rangeOf = (bout) => ({ clip: bout.clip, start: bout.start_frame, stop: bout.stop_frame });

/** @param {Bout[]} bouts @param {(bout: Bout) => string} describe @param {AbortSignal} signal */
export function cards(bouts, describe, signal) {
  const parts = bouts.map((bout) => {
    const name = clips.get(bout.clip)?.name ?? "A clip that is new. Reload the page.";
    const box = h("input", { type: "checkbox", ariaLabel: "Select", tabIndex: -1, onchange: () => explain() });
    const given = h("div", { className: "given" });
    const about = [h("div", { className: "name", title: name }, name), h("div", {}, placeOf(bout))];
    const link = h(
      "a",
      { href: linkTo(bout) },
      loopOf(bout, signal),
      ...about,
      h("div", { className: "muted" }, describe(bout)),
    );
    const card = h("li", { className: "card" }, link, given, box);
    link.onfocus = box.onfocus = () =>
      moveTo(
        parts.findIndex((part) => part.card === card),
        false,
      );
    return { bout, card, link, box, given };
  });
  const grid = h("ul", { className: "cards" }, ...parts.map((part) => part.card));
  let at = 0;

  const checked = () => parts.filter((part) => part.box.checked);
  const explain = () =>
    explainLabels(
      `A label's key gives it to ${checked().length ? count(checked().length, "selected bout") : "the outlined bout"}. Arrows move, and Space selects several.`,
    );

  /** @param {number} place */
  function moveTo(place, focus = true) {
    at = clamp(place, 0, parts.length - 1);
    for (const part of parts) part.card.classList.toggle("current", part === parts[at]);
    if (focus) parts[at].link.focus();
  }

  /** @param {(bout: Bout) => string | null} labelOf */
  function give(labelOf) {
    const chosen = checked();
    for (const [label, same] of Map.groupBy(chosen.length ? chosen : [parts[at]], (part) => labelOf(part.bout))) {
      mark(
        same.map((part) => rangeOf(part.bout)),
        label,
      );
    }
    for (const part of chosen) part.box.checked = false;
    if (!chosen.length) moveTo(at + 1);
    explain();
  }

  /** @param {typeof parts} some */
  function toggle(some) {
    const wanted = some.some((part) => !part.box.checked);
    for (const part of some) part.box.checked = wanted;
    explain();
  }

  async function showGiven() {
    for (const [clip, own] of Map.groupBy(parts, (part) => part.bout.clip)) {
      /** @type {Band[]} */
      const bands = await get("clip-labels", { clip }, signal);
      for (const { bout, given } of own) {
        const met = bands.filter(([start, stop]) => start < bout.stop_frame && bout.start_frame < stop);
        const labels = [...new Set(met.map((band) => String(band[2])))];
        fill(given, ...labels.map((label) => h("span", { className: "chip" }, swatch(labelColour(label)), label)));
      }
    }
  }

  if (!parts.length) return grid;
  const across = () => getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  /** @type {Record<string, () => number>} */
  const moves = { ArrowLeft: () => -1, ArrowRight: () => 1, ArrowUp: () => -across(), ArrowDown: across };
  bind(
    [
      { keys: ["a"], help: "Select all, or none", action: () => toggle(parts) },
      { keys: [" "], shown: "Space", help: "Select the outlined bout", action: () => toggle([parts[at]]) },
      { keys: ["Enter"], shown: "Enter", help: "Watch the outlined bout", action: () => parts[at].link.click() },
      {
        keys: Object.keys(moves),
        shown: "Arrows",
        help: "Move",
        repeats: true,
        action: (key) => moveTo(at + moves[key]()),
      },
    ],
    signal,
  );
  if (bouts.every((bout) => bout.label)) {
    bind([{ keys: ["y"], help: "Confirm the guess", action: () => give((bout) => bout.label ?? null) }], signal);
  }
  takeLabels((label) => give(() => label), signal);
  on("palette", () => showGiven().catch(report), signal);
  showGiven().catch(report);
  moveTo(0, false);
  explain();
  return grid;
}

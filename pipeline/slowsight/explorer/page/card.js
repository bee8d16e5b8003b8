// One bout as a card: a small looping clip, with its place and its labels.

import { boutLink } from "./address.js";
import { h } from "./dom.js";
import { formatTime } from "./format.js";
import { showError } from "./notices.js";
import { fetchSourcePicture, showBlob } from "./pictures.js";
import { clips } from "./store.js";

/**
 * @typedef {object} CardStyle
 * @property {(bout: Bout) => import("./dom.js").Child} [headline] Returns the card's first and strongest line.
 * @property {(bout: Bout) => import("./dom.js").Child} [describe] Returns the card's last and faintest line.
 * @property {(bout: Bout) => string} [name] Says where the bout is. By default, by its clip's name.
 * @property {(bout: Bout) => string} [position] Says when the bout is. By default, by its times in its clip.
 * @property {(bout: Bout) => string} [link] Returns the address that the card opens. By default, that of Watch.
 * @property {(bout: Bout, signal: AbortSignal) => HTMLElement} [preview]
 */
/** @typedef {ReturnType<typeof makeCard>} Card */

/**
 * Return an image of a bout. Once in sight, the image shows a frame of the source, and then a loop.
 * @param {Bout} bout
 * @param {AbortSignal} signal
 */
export function boutPreview(bout, signal) {
  const clip = clips.get(bout.clip);
  const image = h("img", { className: "loop", alt: "", draggable: false });
  if (!clip) return image;
  const middleFrame = Math.floor((bout.start_frame + bout.stop_frame - 1) / 2);
  const frame = bout.frame ?? middleFrame;

  /** @param {Clip} source */
  async function load(source) {
    showBlob(image, await fetchSourcePicture("picture", source, { frame }, signal), signal);
    if (matchMedia("(prefers-reduced-motion)").matches) return;
    const span = { start: bout.start_frame, stop: bout.stop_frame, frame };
    showBlob(image, await fetchSourcePicture("loop", source, span, signal), signal);
  }

  const observer = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    load(clip).catch(showError);
  });
  observer.observe(image);
  signal.addEventListener("abort", () => observer.disconnect());
  return image;
}

/**
 * Say where a bout lies in its clip: in times, or in frames if the clip has no times.
 * @param {Bout} bout
 */
export function describePosition(bout) {
  const isOneFrame = bout.stop_frame - bout.start_frame === 1;
  if (clips.get(bout.clip)?.rate === 0) {
    return isOneFrame ? `frame ${bout.start_frame}` : `frames ${bout.start_frame} to ${bout.stop_frame - 1}`;
  }
  return isOneFrame ? formatTime(bout.start) : `${formatTime(bout.start)} to ${formatTime(bout.end)}`;
}

/**
 * Return a name that a bout's card has in every answer that holds the bout.
 * @param {Bout} bout
 */
export function cardName(bout) {
  return [bout.clip, bout.start_frame, bout.stop_frame, bout.label].join(":");
}

/**
 * Build the elements of one bout's card.
 * @param {Bout} bout
 * @param {CardStyle} style
 * @param {AbortSignal} signal
 */
export function makeCard(bout, style, signal) {
  const { headline, describe, position = describePosition, link: linkOf = boutLink, preview = boutPreview } = style;
  const clipName = style.name?.(bout) ?? clips.get(bout.clip)?.name ?? "A new clip";
  const link = h(
    "a",
    { href: linkOf(bout) },
    preview(bout, signal),
    headline && h("div", { className: "headline" }, headline(bout)),
    h("div", { className: "name", title: clipName }, clipName),
    h("div", {}, position(bout)),
    describe && h("div", { className: "muted" }, describe(bout)),
  );
  const chips = h("div", { className: "chips" });
  const checkbox = h("input", { type: "checkbox", ariaLabel: "Tick", tabIndex: -1 });
  const element = h("li", { className: "card" }, link, chips, checkbox);
  return { bout, name: cardName(bout), element, link, checkbox, chips };
}

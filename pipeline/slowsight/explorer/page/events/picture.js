// An event's picture: the frame in which the thing shows best, with its box.

import { h } from "../dom.js";
import { showError } from "../notices.js";
import { fetchSourcePicture, showBlob } from "../pictures.js";
import { clips } from "../store.js";

/** @import { Box, EventPart, WholeEvent } from "./choice.js" */

const SIDE_PX = 384;

/**
 * Return the element of a box, placed within a picture.
 * @param {EventPart} part
 * @param {Box} shown What the picture shows of the source.
 */
function boxElement(part, [top, left, height, width]) {
  const box = h("span", { className: "box" });
  box.style.left = `${(100 * (part.left - left)) / width}%`;
  box.style.top = `${(100 * (part.top - top)) / height}%`;
  box.style.width = `${(100 * part.width) / width}%`;
  box.style.height = `${(100 * part.height) / height}%`;
  return box;
}

/**
 * Return an event's picture, which is fetched once it is in sight. It stays still, as the box holds for one frame.
 * @param {WholeEvent} event
 * @param {AbortSignal} signal
 */
export function eventPicture({ peak, picture }, signal) {
  const element = h("span", { className: "event-picture" });
  const clip = clips.get(peak.clip);
  if (!clip) return element;

  /** @param {Clip} source */
  async function load(source) {
    const blob = await fetchSourcePicture("picture", source, { frame: peak.frame, side: SIDE_PX }, signal);
    // Where the video cannot be read, the stored frame comes in its place, and that is a PNG.
    const shown = blob.type === "image/png" ? picture.stored : picture.source;
    const [, , height, width] = shown;
    const image = h("img", { alt: "", draggable: false });
    const frame = h("span", { className: "frame" }, image, boxElement(peak, shown));
    frame.style.setProperty("--aspect", String((width * picture.pixelAspect) / height));
    showBlob(image, blob, signal);
    element.append(frame);
  }

  const observer = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    load(clip).catch(showError);
  });
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
  return element;
}

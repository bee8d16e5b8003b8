// The frame of the map's ringed point.

import { fill, h } from "../dom.js";
import { formatTime } from "../format.js";
import { showError } from "../notices.js";
import { fetchSourcePicture, showBlob, storedPictureUrl } from "../pictures.js";
import { clips } from "../store.js";
import { describeClock, hasTime } from "./colouring.js";

/** @import { MapPoint } from "./colouring.js" */

const SHARPEN_DELAY_MS = 150; // A point that the pointer only passes over costs no seek in its source.

/**
 * Return a figure, and a function that shows a point's frame in the figure.
 * @param {AbortSignal} signal
 */
export function makePreview(signal) {
  const image = h("img", { className: "loop", alt: "" });
  const caption = h("figcaption", { ariaLive: "polite" });
  let controller = new AbortController();

  /** @param {MapPoint} point */
  function show(point) {
    const { frame } = point;
    const clip = clips.get(point.clip);
    if (!clip) return;
    controller.abort();
    controller = new AbortController();
    const pointSignal = AbortSignal.any([signal, controller.signal]);
    image.src = storedPictureUrl(clip, frame);
    const time = describeClock(point) || (hasTime(point) && formatTime(point.time));
    const name = h("div", { className: "name", title: clip.name }, clip.name);
    fill(caption, name, time && `${time} · `, `frame ${frame}`);

    const sharpen = async () => {
      const blob = await fetchSourcePicture("picture", clip, { frame }, pointSignal);
      showBlob(image, blob, pointSignal);
    };
    setTimeout(() => sharpen().catch(showError), SHARPEN_DELAY_MS);
  }

  return { element: h("figure", {}, image, caption), show };
}

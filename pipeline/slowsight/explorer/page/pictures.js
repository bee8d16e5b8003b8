// Small pictures. A stored frame comes at once. One from a source takes a seek, so those wait their turn.

import { address, request } from "./server.js";

const AT_ONCE = 2; // A browser opens six connections, and the player and the labels must not wait for one.

/** @type {(() => void)[]} */
const waiting = [];
let running = 0;

/** @param {Clip} clip @param {number} frame */
export function storedPicture(clip, frame) {
  return address("picture", { clip: clip.id, version: clip.version, frame, part: "stored" });
}

/** @param {"picture" | "loop"} route @param {Clip} clip @param {Params} params @param {AbortSignal} signal */
export async function sourcePicture(route, clip, params, signal) {
  if (running < AT_ONCE) running += 1;
  else await new Promise((resolve) => waiting.push(() => resolve(null)));
  try {
    signal.throwIfAborted();
    // The server would finish it anyway, so it keeps its turn until then.
    const blob = await (await request(address(route, { clip: clip.id, version: clip.version, ...params }), {})).blob();
    signal.throwIfAborted();
    return blob;
  } finally {
    const next = waiting.shift();
    if (next) next();
    else running -= 1;
  }
}

/** Show a picture in an image until the signal is aborted. @param {HTMLImageElement} image @param {Blob} blob @param {AbortSignal} signal */
export function showIn(image, blob, signal) {
  const url = URL.createObjectURL(blob);
  image.src = url;
  signal.addEventListener("abort", () => setTimeout(() => URL.revokeObjectURL(url), 1000));
}

// Between frames and times. A timeline is laid out by frame, so that a variable rate moves only its ticks.

import { clock } from "../format.js";

const SECONDS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600];

/** Interpolate between increasing points. @param {number} value @param {number[]} from @param {number[]} to */
function between(value, from, to) {
  const after = from.findIndex((each) => each > value);
  if (after <= 0) return after ? to[to.length - 1] : to[0];
  return to[after - 1] + ((value - from[after - 1]) * (to[after] - to[after - 1])) / (from[after] - from[after - 1]);
}

/** @param {number} least */
function roundAbove(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return /** @type {number} */ ([1, 2, 5, 10].find((factor) => factor * power >= least)) * power;
}

/** Return up to so many ticks in a span of frames. @param {Clip} clip @param {Details} details @param {Span} span @param {number} most */
export function ticks(clip, { frames, times }, [start, stop], most) {
  const [first, last] = clip.rate ? [start, stop].map((frame) => between(frame, frames, times)) : [start, stop];
  const least = (last - first) / most;
  const step = clip.rate
    ? (SECONDS.find((each) => each >= least) ?? 43200 * roundAbove(least / 43200))
    : roundAbove(least);
  const found = [];
  for (let n = Math.ceil(first / step); n * step <= last; n++) {
    const text = clip.rate ? clock(n * step, step < 0.1 ? 2 : step < 1 ? 1 : 0) : `#${n * step}`;
    found.push({ frame: clip.rate ? between(n * step, times, frames) : n * step, text });
  }
  return found;
}

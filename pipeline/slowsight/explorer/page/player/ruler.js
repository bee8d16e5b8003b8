// The ticks of a timeline's ruler. A timeline is laid out by frame, so a variable frame rate moves only the ticks.

import { formatTime } from "../format.js";

const TICK_STEPS_SECONDS = [
  0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600,
];
const HALF_DAY_SECONDS = 43200; // Longer steps are multiples of this.

/**
 * Interpolate linearly between points. Beyond the points, return the nearest point's y.
 * @param {number} x
 * @param {number[]} xs Increasing.
 * @param {number[]} ys
 */
function interpolate(x, xs, ys) {
  const right = xs.findIndex((candidate) => candidate > x);
  if (right === -1) return ys[ys.length - 1];
  if (right === 0) return ys[0];
  const left = right - 1;
  return ys[left] + ((x - xs[left]) * (ys[right] - ys[left])) / (xs[right] - xs[left]);
}

/**
 * Return the first of 1, 2, 5, 10, 20, 50 and so on that is at least a minimum.
 * @param {number} minimum
 */
export function niceStep(minimum) {
  const power = 10 ** Math.floor(Math.log10(Math.max(minimum, 1)));
  const factor = [1, 2, 5].find((candidate) => candidate * power >= minimum) ?? 10;
  return factor * power;
}

/** @param {number} minimumSeconds */
function niceTimeStep(minimumSeconds) {
  const step = TICK_STEPS_SECONDS.find((seconds) => seconds >= minimumSeconds);
  return step ?? HALF_DAY_SECONDS * niceStep(minimumSeconds / HALF_DAY_SECONDS);
}

/** @param {number} stepSeconds */
function decimalsFor(stepSeconds) {
  if (stepSeconds < 0.1) return 2;
  if (stepSeconds < 1) return 1;
  return 0;
}

/**
 * Return the multiples of a step from one value to another, both included.
 * @param {number} step
 * @param {number} low
 * @param {number} high
 */
function multiplesBetween(step, low, high) {
  const multiples = [];
  for (let factor = Math.ceil(low / step); factor * step <= high; factor++) multiples.push(factor * step);
  return multiples;
}

/**
 * Return the ticks in a span of frames: at round times, or at round frame numbers if the clip has no times.
 * @param {Clip} clip
 * @param {Details} details
 * @param {Span} span
 * @param {number} maxTicks
 * @returns {{frame: number, text: string}[]}
 */
export function rulerTicks(clip, { frames, times }, [start, stop], maxTicks) {
  if (!clip.rate) {
    const stepFrames = niceStep((stop - start) / maxTicks);
    return multiplesBetween(stepFrames, start, stop).map((frame) => ({ frame, text: `#${frame}` }));
  }
  const startTime = interpolate(start, frames, times);
  const stopTime = interpolate(stop, frames, times);
  const stepSeconds = niceTimeStep((stopTime - startTime) / maxTicks);
  return multiplesBetween(stepSeconds, startTime, stopTime).map((time) => ({
    frame: interpolate(time, times, frames),
    text: formatTime(time, decimalsFor(stepSeconds)),
  }));
}

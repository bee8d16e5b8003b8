// Numbers and times as text.

/**
 * Format a time so that it can be typed back, such as 0:03.52 or 1:12:04.00.
 * @param {number} seconds
 * @param {number} decimals
 */
export function formatTime(seconds, decimals = 2) {
  // Rounding comes first, so that 59.999 s carries into the minutes.
  const ticksPerSecond = 10 ** decimals;
  const ticks = Math.round(seconds * ticksPerSecond);
  const minutes = Math.floor(ticks / (60 * ticksPerSecond));
  const remainingSeconds = ticks / ticksPerSecond - 60 * minutes;
  const width = decimals ? "00.".length + decimals : "00".length;
  const secondsText = remainingSeconds.toFixed(decimals).padStart(width, "0");
  if (minutes < 60) return `${minutes}:${secondsText}`;
  const hours = Math.floor(minutes / 60);
  const minutesText = String(minutes % 60).padStart(2, "0");
  return `${hours}:${minutesText}:${secondsText}`;
}

/**
 * Write a number with its noun, such as "1 clip" or "1,200 clips".
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  const pluralEnding = noun.endsWith("ch") ? "es" : "s";
  const ending = number === 1 ? "" : pluralEnding;
  return `${number.toLocaleString("en")} ${noun}${ending}`;
}

/** @param {number} fraction From 0 to 1. */
export function percent(fraction) {
  return `${Math.round(100 * fraction)}%`;
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}

// Numbers and times as text.

/** A time as it may be typed back, such as 0:03.52 or 1:12:04.00. @param {number} seconds */
export function clock(seconds, decimals = 2) {
  const ticks = Math.round(seconds * 10 ** decimals);
  const minutes = Math.floor(ticks / (60 * 10 ** decimals));
  const rest = (ticks / 10 ** decimals - 60 * minutes).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  const hours = minutes >= 60 ? `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}` : minutes;
  return `${hours}:${rest}`;
}

/** @param {number} number @param {string} noun */
export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} share */
export function percent(share) {
  return `${Math.round(100 * share)}%`;
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}

// Amounts of time in a table, all in one unit.

import { count } from "../format.js";

/** Each unit serves up to this many seconds. */
const UNITS = [
  { name: "s", seconds: 1, upTo: 600 },
  { name: "min", seconds: 60, upTo: 36_000 },
  { name: "h", seconds: 3600, upTo: Infinity },
];

/**
 * Return a function that writes amounts in the unit that suits the greatest of them.
 * @param {number} greatest
 * @param {boolean} isTimed Whether the amounts are seconds, and not frames.
 * @returns {(amount: number) => string}
 */
export function amountFormat(greatest, isTimed) {
  if (!isTimed) return (frames) => count(Math.round(frames), "frame");
  const unit = UNITS.find(({ upTo }) => greatest <= upTo) ?? UNITS[0];
  return (seconds) => {
    const amount = seconds / unit.seconds;
    // A rare label must not read as none at all.
    const text = amount > 0 && amount < 0.1 ? amount.toPrecision(1) : amount.toFixed(1);
    return `${text} ${unit.name}`;
  };
}

// Small values that the browser keeps for each store. A notebook's frame may be denied that, and then does without.

import { store } from "./store.js";

/** @param {string} name */
const keyOf = (name) => `slowsight:${store.id}:${name}`;

/** @template T @param {string} name @param {T} otherwise @returns {T} */
export function recall(name, otherwise) {
  try {
    return JSON.parse(localStorage.getItem(keyOf(name)) ?? "null") ?? otherwise;
  } catch {
    return otherwise;
  }
}

/** @param {string} name @param {unknown} value Null forgets it. */
export function retain(name, value) {
  try {
    if (value === null) localStorage.removeItem(keyOf(name));
    else localStorage.setItem(keyOf(name), JSON.stringify(value));
  } catch {}
}

/** The names that begin so, in order. @param {string} prefix */
export function retainedNames(prefix) {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(keyOf(prefix)));
    return keys.map((key) => key.slice(keyOf("").length)).sort();
  } catch {
    return [];
  }
}

// Small values in the browser's local storage, kept apart for each store.
//
// A notebook's frame may be denied local storage. The page then works without it.

import { store } from "./store.js";

/** @param {string} name */
function storageKey(name) {
  return `slowsight:${store.id}:${name}`;
}

/**
 * Return the value that is kept under a name, or the fallback.
 * @template T
 * @param {string} name
 * @param {T} fallback
 * @returns {T}
 */
export function readLocal(name, fallback) {
  try {
    const json = localStorage.getItem(storageKey(name)) ?? "null";
    return JSON.parse(json) ?? fallback;
  } catch {
    return fallback;
  }
}

/**
 * @param {string} name
 * @param {unknown} value
 */
export function writeLocal(name, value) {
  try {
    localStorage.setItem(storageKey(name), JSON.stringify(value));
  } catch {}
}

/** @param {string} name */
export function removeLocal(name) {
  try {
    localStorage.removeItem(storageKey(name));
  } catch {}
}

/**
 * Return the kept names that begin with a prefix, sorted.
 * @param {string} prefix
 */
export function localNames(prefix) {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(storageKey(prefix)));
    const names = keys.map((key) => key.slice(storageKey("").length));
    return names.sort();
  } catch {
    return [];
  }
}

/** What this tab remembers, for as long as the page is open, if it is denied session storage. */
const tabValues = new Map();

/**
 * Return a value that this tab keeps through a reload, or the fallback.
 * @template T
 * @param {string} name
 * @param {T} fallback
 * @returns {T}
 */
export function readForTab(name, fallback) {
  try {
    return tabValues.get(name) ?? JSON.parse(sessionStorage.getItem(storageKey(name)) ?? "null") ?? fallback;
  } catch {
    return fallback;
  }
}

/**
 * @param {string} name
 * @param {unknown} value
 */
export function writeForTab(name, value) {
  tabValues.set(name, value);
  try {
    sessionStorage.setItem(storageKey(name), JSON.stringify(value));
  } catch {}
}

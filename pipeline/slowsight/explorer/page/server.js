// Requests to the server. URLs are relative, so the page works under any prefix.

const MAX_ERROR_CHARACTERS = 300; // An error that is not JSON may be a whole page from a proxy.

const REFUSING_STATUSES = [400, 413];

/** The server will not do what was asked, however often it is asked. */
export class Refusal extends Error {}

const token = new URLSearchParams(location.search).get("token") ?? "";

/**
 * Return a URL's query. Parameters that are missing, empty or false are left out.
 * @param {Params} params
 */
export function queryString(params) {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) {
    const isSet = value != null && value !== "" && value !== false;
    if (isSet) search.append(name, String(value));
  }
  return search.toString();
}

/**
 * @param {string} route
 * @param {Params} params
 */
export function apiUrl(route, params = {}) {
  return `api/${route}?${queryString({ ...params, token })}`;
}

/**
 * Fetch a URL. Return a successful response, or throw an error with the server's message.
 * @param {string} url
 * @param {RequestInit} options
 */
export async function request(url, options) {
  const response = await fetch(url, options).catch((error) => {
    if (options.signal?.aborted) throw error;
    throw new Error("The server does not answer. Check that `slowsight explore` is still running.");
  });
  if (response.ok) return response;
  const text = await response.text();
  const isJson = response.headers.get("content-type") === "application/json";
  const message = isJson ? JSON.parse(text).error : text.slice(0, MAX_ERROR_CHARACTERS);
  throw isJson && REFUSING_STATUSES.includes(response.status) ? new Refusal(message) : new Error(message);
}

/**
 * Send a GET request, and return the response's JSON.
 * @template T
 * @param {string} route
 * @param {Params} params
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export async function get(route, params = {}, signal) {
  const response = await request(apiUrl(route, params), { signal });
  return response.json();
}

/**
 * Send JSON in a POST request, and return the response's JSON.
 * @template T
 * @param {string} route
 * @param {object} body
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export async function post(route, body, signal) {
  const headers = { "Content-Type": "application/json" };
  const response = await request(apiUrl(route), { method: "POST", headers, body: JSON.stringify(body), signal });
  return response.json();
}

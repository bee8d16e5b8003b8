// Asking the server. Addresses are relative, so the page works under any prefix.

const token = new URLSearchParams(location.search).get("token") ?? "";

/** The values that are set, as a query. @param {Params} params */
export function query(params) {
  const given = Object.entries(params).filter(([, value]) => value != null && value !== "" && value !== false);
  return new URLSearchParams(given.map(([key, value]) => [key, String(value)])).toString();
}

/** @param {string} route @param {Params} params */
export function address(route, params = {}) {
  return `api/${route}?${query({ ...params, token })}`;
}

/** Return a good response, or throw the server's message. @param {string} url @param {RequestInit} options */
export async function request(url, options) {
  const response = await fetch(url, options).catch((error) => {
    if (options.signal?.aborted) throw error;
    throw new Error("The server does not answer. Check that `slowsight explore` is still running.");
  });
  if (response.ok) return response;
  const text = await response.text();
  throw new Error(
    response.headers.get("content-type") === "application/json" ? JSON.parse(text).error : text.slice(0, 300),
  );
}

/** @template T @param {string} route @param {Params} params @param {AbortSignal} [signal] @returns {Promise<T>} */
export async function get(route, params = {}, signal) {
  return (await request(address(route, params), { signal })).json();
}

/** @template T @param {string} route @param {object} body @returns {Promise<T>} */
export async function post(route, body) {
  const headers = { "Content-Type": "application/json" };
  return (await request(address(route), { method: "POST", headers, body: JSON.stringify(body) })).json();
}

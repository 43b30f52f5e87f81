// Requests to the hub. A failure is an Error with the hub's own words, and the API's error as its cause.

/** What the addresses of a worker's page begin with. */
export const base = document.body.dataset.base ?? "";

/** @param {string} url @param {RequestInit} [init] */
export async function request(url, init) {
  const response = await fetch(url, init).catch(() => {
    throw new Error("The hub cannot be reached. Try again when it is back.");
  });
  const text = await response.text();
  const json = text !== "" && response.headers.get("Content-Type")?.includes("json") ? JSON.parse(text) : {};
  if (!response.ok) throw new Error(json.error?.message ?? (text.startsWith("<") ? response.statusText : text), { cause: json.error });
  return { text, json };
}

/** @param {string} url @param {object} body @param {string} [method] */
export async function post(url, body, method = "POST") {
  const { json } = await request(url, { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
  return json;
}

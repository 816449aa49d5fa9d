// Talks to the server. Addresses are relative, so that the page also works under a proxy's path.

import { query } from "./place.js";

const TOKEN = "revtide.v1.token";
const SILENCE_MS = 45_000; // Three heartbeats.

export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const hasToken = () => localStorage.getItem(TOKEN) !== null;
export const saveToken = (token) => localStorage.setItem(TOKEN, token);

async function request(path, signal) {
  const headers = hasToken() ? { Authorization: `Bearer ${localStorage.getItem(TOKEN)}` } : {};
  const response = await fetch(`api/v1/${path}`, { headers, signal, cache: "no-store" });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: response.statusText }));
  throw new Refusal(response.status, problem.detail);
}

export const get = async (path, parameters = {}) => (await request(path + query(parameters))).json();

export const rowPath = (list, key) => `${list}/${encodeURIComponent(key)}`;

/** Each status, until the connection ends or falls silent. EventSource could not send the token. */
export async function* statuses(connection) {
  const response = await request("status/stream", connection.signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ;) {
    const watchdog = setTimeout(() => connection.abort(), SILENCE_MS);
    const { done, value } = await reader.read().finally(() => clearTimeout(watchdog));
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data: ")) yield JSON.parse(line.slice(6));
  }
}

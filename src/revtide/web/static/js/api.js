// Talks to the server. Addresses are relative, so that the page also works under a proxy's path.

import { query } from "./place.js";

const ANSWERS_KEPT = 100;
const LEAST_PATIENCE_MS = 8000;
const MOST_PATIENCE_MS = 64_000;

/** The status is the answer's, or 0 if there was none. */
export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** `token` is the one that the server has accepted. `revision` grows with every change of its data. */
export const session = { token: null, revision: null };

const answers = new Map();

export const rowPath = (list, key) => `${list}/${encodeURIComponent(key)}`;

export async function request(address, token, patience = LEAST_PATIENCE_MS) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const unanswered = (error) => {
    throw new Refusal(0, error.name);
  };
  const signal = AbortSignal.timeout(patience);
  const response = await fetch(address, { headers, signal, cache: "no-store" }).catch(unanswered);
  if (response.ok) return response.json().catch(unanswered);
  const problem = await response.json().catch(() => null);
  throw new Refusal(response.status, typeof problem?.detail === "string" ? problem.detail : "");
}

/** An answer serves for as long as its `edition` does. After a timeout the next try waits longer. */
function answer(address, edition = session.revision) {
  const known = answers.get(address);
  if (known?.edition === edition) return known.value;
  const patience = known?.nextPatience ?? LEAST_PATIENCE_MS;
  const value = request(address, session.token, patience).catch((error) => {
    const nextPatience = error.message === "TimeoutError" ? Math.min(2 * patience, MOST_PATIENCE_MS) : null;
    answers.set(address, { nextPatience });
    throw error;
  });
  answers.delete(address);
  answers.set(address, { edition, value });
  if (answers.size > ANSWERS_KEPT) answers.delete(answers.keys().next().value);
  return value;
}

export const get = (path, parameters = {}, edition) => answer(`api/v1/${path}${query(parameters)}`, edition);

/** Where the pull requests live: github.com, or an Enterprise Server. */
export async function site() {
  const { items } = await get("pull-requests", { limit: 1 }, "for good");
  return new URL(items[0].url).origin;
}

/** The first page, with the items of every page. */
export async function all(path, parameters) {
  const pages = [await get(path, { ...parameters, limit: 1000 })];
  while (pages.at(-1).next) pages.push(await answer(pages.at(-1).next.slice(1)));
  return { ...pages[0], items: pages.flatMap((page) => page.items) };
}

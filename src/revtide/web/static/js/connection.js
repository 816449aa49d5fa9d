// Asks the server every second how things stand, and so knows whether what the page shows can be trusted.
// A stream would hold a connection for each tab, and a browser allows only six to one server.

import { request, session } from "./api.js";
import { keep, kept, onKept } from "./kept.js";

const POLL_MS = 1000;

/**
 * `state` is "connecting", "connected" or "lost". `heardAt` is when the server last answered, and `checkedAt`
 * when it last had news of its store. `locked` says why it wants a token: "missing", "refused" or "replaced".
 */
export const line = { state: "connecting", status: null, heardAt: null, checkedAt: null, locked: null };

let offered = null;
let wake = () => {};

/** It is stored only once the server has accepted it. */
export function offerToken(token) {
  offered = token;
  wake();
}

async function look() {
  const tried = offered;
  const token = tried ?? kept("token") ?? session.token;
  try {
    const status = await request("api/v1/status", token);
    if (tried) keep("token", tried);
    if (tried === offered) offered = null;
    Object.assign(session, { token, revision: status.revision });
    const [now, isNews] = [new Date(), status.health.checked_at !== line.status?.health.checked_at];
    return {
      state: "connected",
      status,
      heardAt: now,
      checkedAt: isNews ? now : line.checkedAt,
      locked: null,
    };
  } catch (error) {
    if (error.status !== 401) return { state: "lost" };
    if (tried === offered) offered = null;
    const locked = tried ? "refused" : (line.locked ?? (token ? "replaced" : "missing"));
    return { state: "connecting", status: null, heardAt: null, locked };
  }
}

/** Runs for ever. A hidden tab looks once and then rests, and does not claim to be live on its return. */
export async function listen(onChange) {
  const become = (changes) => onChange(Object.assign(line, changes));
  for (const type of ["online", "offline"]) addEventListener(type, () => wake());
  document.addEventListener("visibilitychange", () => wake());
  onKept("token", () => wake());
  for (;;) {
    const woken = new Promise((resolve) => (wake = resolve));
    become(await look());
    if (!document.hidden) setTimeout(wake, POLL_MS);
    else if (line.state === "connected") become({ state: "connecting" });
    await woken;
  }
}

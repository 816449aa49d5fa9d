// Draws the view that the URL names, and again whenever the URL or the server's data changes.

import { get, Refusal, saveToken, statuses } from "./api.js";
import { drawCharts } from "./charts.js";
import { patch } from "./dom.js";
import { drawFreshness, drawPickers } from "./frame.js";
import { here, place, subject, view } from "./place.js";
import { empty, failure, loading, signIn } from "./views/messages.js";
import { overview } from "./views/overview.js";
import { pullRequest } from "./views/pull-request.js";
import { reviewer } from "./views/reviewer.js";
import { search } from "./views/search.js";

const RETRY_MS = 2000;
const TYPING_MS = 200;

const main = document.getElementById("main");
const searchBox = document.getElementById("search");
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const once = (target, type) =>
  new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));

let status = null;
let connected = false;
let drawings = 0;
let drawnSubject = subject();
let stale = false;
let refreshing = false;

function context() {
  const windows = status?.windows ?? [];
  const window = [place().window, "30d"].find((name) => windows.includes(name)) ?? windows.at(-1);
  return { ...place(), status, window, repo: place().repo?.toLowerCase() || undefined };
}

async function compose(context) {
  if (!status.rows_loaded) return { content: loading() };
  if (!status.rows["pull-requests"]) return { content: empty(status) };
  if (context.pr) return pullRequest(context);
  if (context.reviewer) return reviewer(context);
  return context.q ? search(context) : overview(context);
}

async function draw() {
  if (!status) return;
  const drawing = ++drawings;
  const asked = context();
  const listed = status.rows_loaded ? get("repositories", { limit: 200 }) : { items: [] };
  asked.repositories = Promise.resolve(listed).then(
    (page) => page.items,
    () => [],
  );
  const { title, content } = await compose(asked).catch((error) => {
    if (error instanceof Refusal && error.status < 500) return { content: failure(error) };
    setTimeout(refresh, RETRY_MS);
    return { content: main.querySelector("h1") && drawnSubject === subject() ? null : failure(error) };
  });
  const repositories = await asked.repositories;
  if (drawing !== drawings || !status || !content) return;
  document.title = title ? `${title} · revtide` : "revtide";
  drawPickers(asked, repositories);
  drawFreshness(context(), connected);
  patch(main, content);
  drawCharts();
  if (drawnSubject !== subject()) {
    drawnSubject = subject();
    scrollTo(0, 0);
    if (document.activeElement !== searchBox) main.focus({ preventScroll: true });
  }
}

/** However fast changes come, the page keeps the server busy for at most a quarter of the time. */
async function refresh() {
  stale = true;
  if (refreshing) return;
  refreshing = true;
  try {
    while (stale) {
      stale = false;
      const started = performance.now();
      await draw();
      await pause(3 * (performance.now() - started));
    }
  } finally {
    refreshing = false;
  }
}

function go(address, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", address);
  return draw();
}

/** A hidden tab gives up its connection: a browser allows only six to one server. */
async function listen() {
  for (;;) {
    const connection = new AbortController();
    document.addEventListener("visibilitychange", () => connection.abort(), { signal: connection.signal });
    const error = await follow(connection).catch((error) => error);
    connection.abort();
    if (error?.status === 401) await askForToken();
    else if (document.hidden) await once(document, "visibilitychange");
    else if (error?.name !== "AbortError") {
      connected = false;
      drawFreshness(context(), connected);
      await pause(RETRY_MS);
    }
  }
}

async function follow(connection) {
  let revision = null;
  for await (status of statuses(connection)) {
    connected = true;
    drawFreshness(context(), connected);
    if (status.revision !== revision) refresh();
    revision = status.revision;
  }
}

async function askForToken() {
  status = null;
  main.replaceChildren(signIn());
  main.querySelector("input").focus();
  await once(main, "submit");
  saveToken(main.querySelector("input").value.trim());
}

addEventListener("click", async (event) => {
  const link = event.target.closest("a[href^='?']");
  if (!link || event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const paged = link.closest(".pager")?.parentElement;
  await go(link.href);
  if (paged?.getBoundingClientRect().top < 0) paged.scrollIntoView();
});
addEventListener("submit", (event) => event.preventDefault());
addEventListener("popstate", () => {
  searchBox.value = place().q ?? "";
  draw();
});
addEventListener("themechange", drawCharts);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
  event.preventDefault();
  searchBox.focus();
});
document.getElementById("repo").addEventListener("change", ({ target }) => {
  go(here({ repo: target.value, pr: null, page: null, file: null }));
});

let typing;
searchBox.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(
    () => go(view({ q: searchBox.value.trim() }), { replace: Boolean(place().q) }),
    TYPING_MS,
  );
});

listen();

// Draws the view that the URL names, and again whenever the URL or the server's data changes.

import { get, Refusal } from "./api.js";
import { drawCharts } from "./charts.js";
import { line, listen } from "./connection.js";
import { patch } from "./dom.js";
import { drawCaveats, drawFreshness, drawPickers } from "./frame.js";
import { arrive, showing, startNavigating } from "./navigation.js";
import { place, scopeName, subject } from "./place.js";
import { inbox } from "./views/inbox.js";
import { attentionList, pullRequestList, repositoryList, reviewerList } from "./views/lists.js";
import { empty, failure, loading, signIn } from "./views/messages.js";
import { overview } from "./views/overview.js";
import { pullRequest } from "./views/pull-request.js";
import { reviewer } from "./views/reviewer.js";
import { search } from "./views/search.js";

const RETRY_MS = 2000;
const VIEWS = new Map([
  ["attention", attentionList],
  ["inbox", inbox],
  ["pull-requests", pullRequestList],
  ["repositories", repositoryList],
  ["reviewers", reviewerList],
]);

const main = document.getElementById("main");

/** `behindSince` is when the content began to lack something, and `hasFailed` whether a try has failed since. */
const progress = { behindSince: null, hasFailed: false };
let drawings = 0;
let wasWhole = false;
let choices = { repositories: [], projects: [] };

function context() {
  const { status } = line;
  const windows = status?.windows ?? [];
  const window = [place().window, "30d"].find((name) => windows.includes(name)) ?? windows.at(-1);
  const { repo, project } = place();
  return { ...place(), status, window, scope: { repo, project } };
}

/** A view gives its `title` and `content`, the `rows` that it rests on, and whether it `hasWindow`. */
async function compose(context) {
  const { status, scope } = context;
  if (!status.rows_loaded) return { message: loading() };
  if (!status.rows["pull-requests"]) return { message: empty(status) };
  const show = viewOf(context);
  const [{ items: rows }, shown] = await Promise.all([repositories(scope, status), show(context)]);
  if (!rows.length && ![pullRequest, reviewer, search].includes(show))
    throw new Refusal(404, `nothing about ${scopeName(scope)} has been read`);
  return { rows, ...shown };
}

function viewOf({ view, inbox: login, pr, reviewer: person, q }) {
  return VIEWS.get(view) ?? (login ? inbox : pr ? pullRequest : person ? reviewer : q ? search : overview);
}

/** Their names and witnesses seldom change, and the rows that hold them are large. */
function repositories(scope, status) {
  const hour = new Date().getHours();
  const edition = `${status.rows.repositories} ${status.health.feeds.length} ${hour}`;
  return get("repositories", { ...scope, limit: 200 }, edition);
}

async function readChoices({ status }) {
  if (!status.rows_loaded) return;
  const [{ items }, { projects }] = await Promise.all([repositories({}, status), get("projects")]);
  choices = { repositories: items.map((row) => row.repo), projects: Object.keys(projects) };
}

/** A failure that may pass leaves the figures where they are, unless they are those of another subject. */
function recover(error) {
  if (!(error instanceof Refusal)) reportError(error);
  if (error.status >= 400 && error.status < 500 && error.status !== 401) return { message: failure(error) };
  setTimeout(refresh, RETRY_MS);
  return { message: !isOnScreen() && failure(error), hasFailed: true };
}

const isOnScreen = () => showing().address !== null && showing().subject === subject();

async function draw() {
  const [drawing, asked] = [++drawings, context()];
  if (!asked.status) return;
  if (wasWhole && isOnScreen() && !asked.status.events_loaded) return; // The server is starting again.
  progress.behindSince ??= new Date();
  main.ariaBusy = true;
  const [{ title, content, message, rows, hasWindow, hasFailed }] = await Promise.all([
    compose(asked).catch(recover),
    readChoices(asked).catch(() => null),
  ]);
  if (drawing !== drawings || !line.status) return;
  main.ariaBusy = null;
  Object.assign(progress, { hasFailed }, !hasFailed && { behindSince: null });
  drawFreshness(line, asked.window, progress);
  if (!content && !message) return;
  document.title = title ? `${title} · revtide` : "revtide";
  drawPickers(asked, choices, hasWindow);
  drawCaveats(rows);
  patch(main, content ?? message);
  drawCharts();
  wasWhole = asked.status.events_loaded;
  arrive(Boolean(content));
}

let [isStale, isRefreshing] = [false, false];

/** However fast changes come, the page keeps the server busy for at most a quarter of the time. */
async function refresh() {
  isStale = true;
  if (isRefreshing) return;
  isRefreshing = true;
  while (isStale) {
    isStale = false;
    const started = performance.now();
    await draw().catch(reportError);
    const rest = progress.hasFailed ? 0 : Math.min(3 * (performance.now() - started), 3000);
    await new Promise((resolve) => setTimeout(resolve, rest));
  }
  isRefreshing = false;
}

function askForToken() {
  const wasAsking = main.querySelector(".sign-in");
  patch(main, signIn(line.locked));
  if (wasAsking) return;
  document.title = "revtide";
  main.ariaBusy = null;
  patch(document.getElementById("repo"));
  drawCaveats();
  drawCharts();
  arrive(false);
  main.querySelector("input").focus();
}

let revision;
listen(({ status, locked }) => {
  drawFreshness(line, context().window, progress);
  if (locked) askForToken();
  else if (status?.revision !== revision) refresh();
  revision = status?.revision;
});
startNavigating(draw);
addEventListener("keptchange", draw);
addEventListener("themechange", drawCharts);

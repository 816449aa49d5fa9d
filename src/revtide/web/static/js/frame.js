// What surrounds every view: the pickers, how fresh the data is, and anything that makes it doubtful.

import { h, patch } from "./dom.js";
import { here, place, query, scopeName, view, WINDOW } from "./place.js";
import {
  ago,
  counted,
  day,
  daysBetween,
  isLongBefore,
  listed,
  moment,
  sentence,
  span,
  WITNESSES,
} from "./words.js";

const SLOW_DRAWING_MS = 2000;
const SLOW_STORE_MS = 5000;

const byId = (id) => document.getElementById(id);

/** An option's value is the part of the URL that chooses it. */
export function drawPickers({ status, window, scope, period }, { repositories, projects }, hasWindow) {
  const option = (choice, name) => h("option", { value: query(choice), "data-key": query(choice) }, name);
  const group = (label, options) =>
    options.length > 0 && h("optgroup", { label, "data-key": label }, options);
  const options = [
    option({}, repositories.length === 1 ? repositories[0] : "All repositories"),
    group(
      "Projects",
      projects.map((project) => option({ project }, project)),
    ),
    group(
      "Repositories",
      repositories.length > 1 ? repositories.toSorted().map((repo) => option({ repo }, repo)) : [],
    ),
  ];
  const picker = byId("repo");
  const known = [{}, ...projects.map((project) => ({ project })), ...repositories.map((repo) => ({ repo }))];
  const isOnlyOne = repositories.length === 1 && query(scope) === query({ repo: repositories[0] });
  const isOther = !known.some((choice) => query(choice) === query(scope));
  patch(picker, options, isOther && option(scope, scopeName(scope)));
  if (!picker.dataset.browsing) picker.value = query(isOnlyOne ? {} : scope);

  const choice = (name) => {
    const href = here({ window: name, ...(period && { period: WINDOW, as_it_stood: null, page: null }) });
    return h("a", { href, "aria-current": name === window && (period ?? WINDOW) === WINDOW && "true" }, name);
  };
  patch(byId("windows"), hasWindow && status.windows.map(choice));
  byId("home").href = view();
  byId("inbox").href = view({ view: "inbox" });
  if (document.activeElement !== byId("search")) byId("search").value = place().q ?? "";
}

/** When the trouble began. It stays until all is well, whatever takes that trouble's place. */
let staleSince = null;

export function drawFreshness(line, window, progress) {
  const { status } = line;
  const { texts, since } = troubleOf(line, progress);
  const [tone, label] = texts ? ["down", "Not up to date"] : signal(line, progress);
  const times = [staleSince, since, status?.stale_since && new Date(status.stale_since)];
  staleSince = ["live", "idle"].includes(tone) ? null : times.filter(Boolean).sort((a, b) => a - b)[0];
  patch(
    byId("freshness"),
    h(`span.signal.${tone}`, label),
    status?.as_of && h("span", "As of ", h("strong", day(status.as_of))),
    status?.newest_event && h("span", "Newest event ", h("strong", ago(status.newest_event))),
  );
  patch(byId("notices"), texts && band(texts, status));
  patch(byId("hints"), !texts && quietHint(status, window));
}

/** Only a feed that works makes the page live, and only while nothing waits between it and the screen. */
function signal({ state, status, checkedAt, locked }, { behindSince }) {
  if (locked) return ["busy", "Waiting for the token"];
  if (state !== "connected") return ["busy", "Connecting"];
  const { checked_at, events_behind, lag_seconds, feeds } = status.health;
  if (status.status !== "ok" || !status.events_loaded || !checked_at) return ["busy", "Loading"];
  if (Date.now() - checkedAt > SLOW_STORE_MS) return ["busy", "Waiting for the store"];
  if (events_behind || lag_seconds) return ["busy", "Catching up"];
  if (behindSince && Date.now() - behindSince > SLOW_DRAWING_MS) return ["busy", "Updating"];
  const states = feeds.map((feed) => feed.state);
  if (states.includes("failing")) return ["busy", "A feed is trying again"];
  if (states.includes("starting")) return ["busy", "A feed is starting"];
  return states.includes("ok") ? ["live", "Live"] : ["idle", "No feed is running"];
}

function troubleOf({ state, status, heardAt }, { behindSince, hasFailed }) {
  if (state === "lost") {
    const text = navigator.onLine ? "The server does not answer." : "This browser is offline.";
    return { texts: [`${text} Trying again.`], since: heardAt };
  }
  if (status?.status === "unavailable")
    return { texts: [`The store is unavailable: ${status.problem}. Trying again.`] };
  if (status?.problem) return { texts: status.health.problems.map((problem) => sentence(problem.text)) };
  if (status && hasFailed)
    return { texts: ["The page could not be refreshed. Trying again."], since: behindSince };
  return {};
}

function band(texts, status) {
  const isStale = staleSince && status?.rows["pull-requests"] > 0;
  return h(
    "div.notice.bad",
    isStale && h("strong", `The figures may be stale since ${moment(staleSince.toISOString())} UTC. `),
    texts.map((text) => h("span", `${text} `)),
  );
}

function quietHint(status, window) {
  if (!(status?.newest_event && isLongBefore(status.newest_event, status.as_of, window))) return null;
  const quiet = daysBetween(status.newest_event, status.as_of);
  return h(
    "p.notice",
    `The newest event is ${counted(quiet, "day")} before the as-of day, so the last ${span(window)} held nothing. `,
    "Check the feed or, for an old archive, serve with ",
    h("code", "--as-of latest"),
    ".",
  );
}

const hasOnly = (row, ...witnesses) => row.witnesses.every((one) => [...witnesses, "other"].includes(one));

/** When each applies to the row of a repository or of a pull request. */
const CAVEATS = [
  [
    (row) => hasOnly(row, "mail"),
    "Approvals are mostly invisible.",
    "A list’s mail reports no approvals, pushes, drafts or review requests. Endorsements are read from comments, and a first response may have come sooner.",
  ],
  [
    (row) => row.merges_unreported || row.state === "closed" || (!row.state && hasOnly(row, "mail")),
    "Closed does not mean rejected.",
    "A project that merges by script closes what it merges, and mail from before 2019 reports no merges at all.",
  ],
  [
    (row) => row.without_opening > 0 || row.author === null,
    "No opening, no author.",
    "Where a pull request’s opening was not seen, the author’s replies count as review comments.",
  ],
];

/** Names the witnesses of these rows, and what those cannot tell. */
export function drawCaveats(rows = []) {
  const witnesses = Object.keys(WITNESSES).filter((one) => rows.some((row) => row.witnesses.includes(one)));
  const caveat = ([applies, title, text]) => {
    const names = rows.filter(applies).map((row) => row.repo);
    const where = names.length < rows.length && ` This holds for ${listed(names)}.`;
    return names.length > 0 && h("li", { "data-key": title }, h("strong", title), text, where);
  };
  patch(
    byId("caveats"),
    witnesses.length > 0 &&
      h(
        "h2",
        `These figures rest on ${listed(
          witnesses.map((one) => WITNESSES[one]),
          5,
        )}`,
      ),
    h("ul", CAVEATS.map(caveat)),
  );
}

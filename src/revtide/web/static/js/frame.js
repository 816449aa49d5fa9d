// What surrounds every view: the pickers, how fresh the data is, and anything that makes it doubtful.

import { h, patch } from "./dom.js";
import { here, place, view } from "./place.js";
import { ago, counted, day, daysBetween, span } from "./words.js";

const byId = (id) => document.getElementById(id);

export function drawPickers({ status, window, repo }, repositories) {
  const names = repositories.map((row) => row.repo);
  if (repo && !names.includes(repo)) names.unshift(repo);
  const all = names.length === 1 && !repo ? [] : [h("option", { value: "" }, "All repositories")];
  patch(
    byId("repo"),
    all,
    names.sort().map((name) => h("option", { value: name }, name)),
  );
  byId("repo").value = repo ?? (all.length ? "" : names[0]);
  const choice = (name) =>
    h("a", { href: here({ window: name }), "aria-current": name === window && "true" }, name);
  patch(byId("windows"), status.windows.map(choice));
  byId("home").href = view();
  if (document.activeElement !== byId("search")) byId("search").value = place().q ?? "";
}

export function drawFreshness({ status, window }, connected) {
  const [state, label] = !connected
    ? ["down", "Reconnecting"]
    : { ok: ["live", "Live"], loading: ["busy", "Loading"], unavailable: ["down", "Not updating"] }[
        status.status
      ];
  patch(
    byId("freshness"),
    h(`span.signal.${state}`, label),
    status?.as_of && h("span", "As of ", h("strong", day(status.as_of))),
    status?.newest_event && h("span", "Newest event ", h("strong", ago(status.newest_event))),
  );
  patch(byId("notices"), notice(status, window, connected));
}

function notice(status, window, connected) {
  const stale = status?.rows_loaded && " The figures below may be out of date.";
  if (!connected) return h("p.notice.bad", "The server does not answer; trying again.", stale);
  if (status.problem)
    return h("p.notice.bad", `The store is unavailable: ${status.problem}. Trying again.`, stale);
  const quiet = status.newest_event && status.as_of ? daysBetween(status.newest_event, status.as_of) : 0;
  if (quiet < Math.max(parseInt(window), 7)) return null;
  return h(
    "p.notice",
    `The newest event is ${counted(quiet, "day")} before the as-of day, so the last ${span(window)} held nothing. `,
    "Check the feed or, for an old archive, serve with ",
    h("code", "--as-of latest"),
    ".",
  );
}

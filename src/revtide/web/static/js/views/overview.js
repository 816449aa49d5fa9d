// The front page: a maintainer's questions, most urgent first.

import { get } from "../api.js";
import { h } from "../dom.js";
import { attention, FEW } from "../parts/attention.js";
import { card, choices, chosenOf, pager, paging, section } from "../parts/basics.js";
import { figures } from "../parts/figures.js";
import { history } from "../parts/history.js";
import { pullRequestTable, SORTS } from "../parts/pull-requests.js";
import { reviewing } from "../parts/reviewing.js";
import { scopeName } from "../place.js";
import { counted, day, daysBetween, isLongBefore } from "../words.js";

const STATES = [
  ["", "All"],
  ["open", "Open"],
  ["merged", "Merged"],
  ["closed", "Closed"],
];

export async function overview(context) {
  const { status, scope, window } = context;
  const [repositories, waiting, activity, years, list] = await Promise.all([
    get("repositories", { ...scope, sort: `windows.${window}.opened`, limit: FEW }),
    get("attention", { ...scope, limit: FEW }),
    status.events_loaded ? get("activity", { ...scope, window }) : null,
    history(context),
    pullRequests(context),
  ]);
  if (!repositories.total) return {};
  const several = counted(repositories.total, "repository", "repositories");
  const title = scope.project || (repositories.total === 1 ? repositories.items[0].repo : several);
  return {
    title,
    hasWindow: true,
    ...(!repositories.next && { rows: repositories.items }),
    content: [
      h("h1", title, scope.project && h("span.per", ` · ${several}`)),
      activity && silence(activity, context),
      attention(waiting, context),
      reviewing(activity, context),
      figures(activity, repositories, context),
      years,
      list,
    ],
  };
}

/** The top bar's newest event is of any repository. Without this, an archive that ends would read as a lull. */
function silence({ last_event_day: last }, { status, scope, window }) {
  if (!last || !status.newest_event || daysBetween(last, status.newest_event) <= 0) return null;
  const text = `The newest event in ${scopeName(scope)} is of ${day(last)}. Either nothing has happened there since, or its events no longer arrive and the figures below are out of date.`;
  return isLongBefore(last, status.as_of, window) && h("p.notice", { id: "silence" }, text);
}

async function pullRequests(context) {
  const [state, sort] = [chosenOf(STATES, context.state), chosenOf(SORTS, context.sort)];
  const page = await get("pull-requests", { ...context.scope, state, sort, ...paging(10) });
  return section(
    "pull-requests",
    "Pull requests",
    [choices("State", "state", STATES, state), choices("Order", "sort", SORTS, sort)],
    card(null, pullRequestTable(page.items, { whenEmpty: "No such pull requests.", sort }), pager(page, 10)),
  );
}

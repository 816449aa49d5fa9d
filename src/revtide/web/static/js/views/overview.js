// The front page: a maintainer's questions, most urgent first.

import { get, rowPath } from "../api.js";
import { h } from "../dom.js";
import { attention } from "../parts/attention.js";
import { card, choices, pager, paging, section } from "../parts/basics.js";
import { health } from "../parts/health.js";
import { pullRequestTable } from "../parts/pull-requests.js";
import { reviewing } from "../parts/reviewing.js";
import { counted } from "../words.js";

const STATES = [
  ["", "All"],
  ["open", "Open"],
  ["merged", "Merged"],
  ["closed", "Closed"],
];
const SORTS = [
  ["last_day", "Recent"],
  ["comments", "Most discussed"],
  ["idle_days", "Longest idle"],
];

export async function overview(context) {
  const { status, repo, window } = context;
  const [repositories, alerts, activity, reviewers, list] = await Promise.all([
    repo ? get(rowPath("repositories", repo)).then((row) => [row]) : context.repositories,
    attention(context),
    status.events_loaded ? get("activity", { repo, window }) : null,
    get("reviewers", { repo, sort: `windows.${window}.review_comments` }),
    pullRequests(context),
  ]);
  const title =
    repositories.length === 1
      ? repositories[0].repo
      : counted(status.rows.repositories, "repository", "repositories");
  return {
    title,
    content: [
      h("h1", title),
      alerts,
      reviewing(activity, reviewers.items, context),
      health(activity, repositories, context),
      list,
    ],
  };
}

async function pullRequests(context) {
  const chosen = (options, value) => (options.find(([name]) => name === value) ?? options[0])[0];
  const [state, sort] = [chosen(STATES, context.state), chosen(SORTS, context.sort)];
  const page = await get("pull-requests", { repo: context.repo, state, sort, ...paging(10) });
  return section(
    "pull-requests",
    "Pull requests",
    [choices("State", "state", STATES, state), choices("Order", "sort", SORTS, sort)],
    card(null, pullRequestTable(page.items, "No such pull requests."), pager(page)),
  );
}

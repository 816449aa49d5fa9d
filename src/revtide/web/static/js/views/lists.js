// Whole lists, page by page: where a figure or a "Show all" leads.

import { get } from "../api.js";
import { h } from "../dom.js";
import { attentionItems } from "../parts/attention.js";
import {
  back,
  card,
  choices,
  chosenOf,
  knownMerges,
  mergesNote,
  noneOn,
  pager,
  paging,
  table,
} from "../parts/basics.js";
import { repositoryTable } from "../parts/figures.js";
import { keyOf, NEEDS, pullRequestTable, SORTS } from "../parts/pull-requests.js";
import { awaitingLink, reviewerName, theirs } from "../parts/reviewing.js";
import { listOf, pageNumber, scopeName, WINDOW } from "../place.js";
import { counted, day, duration, number, periodName, span } from "../words.js";

const PAGE = 25;

/** What a list with each filter of the API is called. The first that is set decides. */
const FILTERS = {
  dormant: () => "Dormant pull requests",
  unanswered: () => "Open, and never reviewed",
  without_opening: () => "Pull requests whose opening was not seen",
  needs: (needs) => `Pull requests that need ${NEEDS[needs]}`,
  awaiting: (login) => `Awaiting a reviewer, after a review by ${login}`,
  author: (login) => `Opened by ${login}`,
  ended_by: (login) => `Merged or closed by ${login}`,
  reviewer: (login) => `Reviewed by ${login}`,
  waiting_on: (party) => `Waiting on the ${party}`,
  path: (path) => `With comments on ${path}`,
  state: (state) => `${state[0].toUpperCase()}${state.slice(1)} pull requests`,
};

/** A figure's name and, unless it just counts pull requests, the heading and the form of what each adds. */
const FIGURES = {
  opened: ["Opened"],
  merged: ["Merged"],
  closed: ["Closed"],
  backlog: ["Open at the end"],
  backlog_at_start: ["Open at the start"],
  merges: ["Merged for others"],
  review_comments: ["Reviewed", "Review comments", (sum) => counted(sum, "review comment")],
  author_replies: ["Author replies", "Replies", (sum) => counted(sum, "author reply", "author replies")],
  file: ["Comments", "On this file", (sum) => counted(sum, "comment")],
  first_response: ["First answered", "First response"],
  merge_time: ["Time to merge", "Time to merge"],
  response: ["Responses", "Response"],
};
const OF_A_PERIOD = ["opened", "merged", "closed", "review_comments", "first_response", "backlog"];

function list(title, context, { summary, controls, hasWindow }, page, ...content) {
  const scope = scopeName(context.scope);
  return {
    title,
    hasWindow,
    content: [
      back(),
      h("h1", title),
      h("div.section-head", h("p.total", summary, scope && ` in ${scope}`), h("div.aside", controls)),
      card(null, content, pager(page, PAGE)),
    ],
  };
}

const daysOf = ({ period, as_it_stood, window }) =>
  period === WINDOW ? { window } : { period, as_it_stood };
const daysName = ({ period, window }) =>
  period === WINDOW ? `last ${span(window)}` : period ? periodName(period) : "all time";

export async function pullRequestList(context) {
  const { scope, figure, period, reviewer, path } = context;
  const filters = Object.fromEntries(Object.keys(FILTERS).map((name) => [name, context[name]]));
  const [name = "Active", heading, inWords] = FIGURES[figure] ?? [];
  const sorts = heading ? [["amount", inWords ? "Most first" : "Longest first"], ...SORTS] : SORTS;
  const sort = chosenOf(sorts, context.sort);
  const asked = { ...scope, ...filters, ...daysOf(context), figure, sort, ...paging(PAGE) };
  const page = await get("pull-requests", asked);

  const amount = heading && [
    heading,
    (row) => (inWords ? number : duration)(page.amounts[keyOf(row)]),
    "number",
  ];
  const offered = Object.keys(FIGURES).filter((one) => one === figure || OF_A_PERIOD.includes(one));
  const figures = [["", "Active"], ...offered.map((one) => [one, FIGURES[one][0]])];
  const controls = [
    period && !reviewer && !path && choices("Figure", "figure", figures, figure ?? ""),
    choices("Order", "sort", sorts, sort),
  ];
  const summary = [inWords && `${inWords(page.amount)} on `, counted(page.total, "pull request")];
  const [filter, value] = Object.entries(filters).find(([, value]) => value) ?? [];
  const title =
    figure || period
      ? `${name}${path ? ` on ${path}` : ""}${reviewer ? ` by ${reviewer}` : ""}, ${daysName(context)}`
      : (FILTERS[filter]?.(value) ?? "Pull requests");
  const note = `These days are read as they stood ${context.as_it_stood ? `on ${day(context.as_it_stood)}` : "at their end"}. Each row shows the pull request as it is now.`;
  return list(
    title,
    context,
    { summary, controls, hasWindow: figure || period },
    page,
    pullRequestTable(page.items, { whenEmpty: "No such pull requests.", sort, amount }),
    period && period !== WINDOW && h("p.meta.footnote", note),
  );
}

export async function attentionList(context) {
  const kinds = [["", "All"], ...Object.entries(NEEDS).map(([name, words]) => [name, `Needs ${words}`])];
  const sorts = [
    ["newest", "Newest first"],
    ["wait", "Longest wait"],
  ];
  const [needs, sort] = [chosenOf(kinds, context.needs), chosenOf(sorts, context.sort)];
  const page = await get("attention", { ...context.scope, needs, sort, ...paging(PAGE) });
  const doubt = page.doubt && pageNumber() === 1 && h("p.notice", page.doubt);
  const dormant = h("a.go", { href: listOf({ dormant: "true" }) }, counted(page.dormant, "dormant one"));
  const summary = [counted(page.total, "pull request"), page.dormant > 0 && [", besides ", dormant]];
  const controls = [choices("Need", "needs", kinds, needs), choices("Order", "sort", sorts, sort)];
  return list(
    "What needs attention",
    context,
    { summary, controls },
    page,
    doubt,
    attentionItems(page, needs),
  );
}

export async function repositoryList(context) {
  const { scope, window, q } = context;
  const page = await get("repositories", { ...scope, q, sort: `windows.${window}.opened`, ...paging(PAGE) });
  const parts = { summary: counted(page.total, "repository", "repositories"), hasWindow: true };
  const rows = page.items.length ? repositoryTable(page.items, window) : noneOn("No such repositories.");
  return list(`Repositories, last ${span(window)}`, context, parts, page, rows);
}

/** Everyone, or with a figure the people behind it. */
export async function reviewerList(context) {
  const { scope, window, q, status, figure, period } = context;
  const orders = [
    figure && ["amount", "In these days"],
    ["review_comments", "All time"],
    !figure && ["recent", `Last ${span(window)}`],
    ["merges", "Merges"],
    ["awaiting", "Awaiting"],
  ].filter(Boolean);
  const [order, { offset }] = [chosenOf(orders, context.sort), paging(PAGE)];
  const sort = order === "recent" ? `windows.${window}.review_comments` : order;
  const [page, activity] = await Promise.all([
    get("reviewers", { ...scope, q, figure, ...daysOf(context), sort, narrow: "true", ...paging(PAGE) }),
    status.events_loaded && get("activity", { ...scope, window }),
  ]);
  const merges = (row) => (activity ? knownMerges(row.merges, activity, row.as_of) : row.merges);
  const reviews = (count, days) => (row) => theirs(row.login, count(row), "review_comments", days);
  const columns = [
    ["#", (_, index) => offset + index + 1, "rank"],
    ["Reviewer", reviewerName, "who"],
    figure
      ? ["In these days", reviews((row) => page.amounts[row.login], period), "number optional"]
      : [
          `Last ${span(window)}`,
          reviews((row) => row.windows[window]?.review_comments, WINDOW),
          "number optional",
        ],
    ["All time", reviews((row) => row.review_comments, null), "number"],
    ["PRs", reviews((row) => row.pull_requests, null), "number optional"],
    ["Merges", (row) => theirs(row.login, merges(row), "merges", null), "number optional"],
    ["Awaiting", awaitingLink, "number optional"],
    !figure && [
      "Responds in",
      (row) => theirs(row.login, row.windows[window]?.median_response_seconds, "response", WINDOW, duration),
      "number optional",
    ],
  ];
  const parts = {
    summary: `Review comments and merges of ${counted(page.total, "person", "people")}`,
    controls: choices("Order", "sort", orders, order),
    hasWindow: true,
  };
  const sortedBy = orders.find(([name]) => name === order)[1];
  const rows = page.items.length
    ? table(columns, page.items, (row) => row.login, sortedBy)
    : noneOn("Nobody.");
  const title = `${figure === "new_reviewers" ? "First seen reviewing" : "Reviewers"}, ${daysName(context)}`;
  return list(title, context, parts, page, rows, activity && mergesNote(activity));
}

// Who is reviewing, and whether the load is spread.

import { chart } from "../charts.js";
import { h } from "../dom.js";
import { counted, duration, number, percent, span } from "../words.js";
import {
  card,
  change,
  comparable,
  folded,
  meter,
  nothing,
  person,
  section,
  stillLoading,
  table,
} from "./basics.js";

const NAMED_SHARES = 5;

/** `rows` are the published rows of the busiest reviewers. */
export function reviewing(activity, rows, context) {
  const title = "Who is reviewing";
  if (!activity) return section("reviewing", title, null, stillLoading());
  const content = activity.reviewers.length
    ? h("div.load", ranking(activity, rows, context), spread(activity))
    : card(null, nothing(`Nobody wrote a review comment in the last ${span(context.window)}.`));
  const against = comparable(activity) ? `, against the ${span(context.window)} before` : "";
  return section("reviewing", title, `Last ${span(context.window)}${against}`, content);
}

function ranking(activity, rows, { window, repo, more }) {
  const published = new Map(rows.map((row) => [row.login, row]));
  const awaiting = ({ login }) => (repo ? published.get(login)?.repos[repo] : published.get(login))?.awaiting;
  const response = ({ login }) => published.get(login)?.windows[window]?.median_response_seconds;
  const most = activity.reviewers[0].review_comments;
  const [shown, toggle] = folded("reviewers", activity.reviewers, 6, more);
  const columns = [
    ["#", (_, index) => index + 1, "rank"],
    ["Reviewer", (one) => person(one.login), "who"],
    ["Comments", (one) => h("span.amount", number(one.review_comments), meter(one.review_comments / most))],
    comparable(activity) && [
      "Change",
      (one) => change(one.review_comments, one.review_comments_before),
      "number optional",
    ],
    ["Trend", (one) => trend(one, activity)],
    ["PRs", (one) => number(one.pull_requests), "number optional"],
    ["Awaiting", (one) => number(awaiting(one)), "number optional"],
    // A reviewer's median is published across repositories only.
    !repo && ["Responds in", (one) => duration(response(one)), "number optional"],
  ];
  return card(null, table(columns, shown), toggle);
}

function trend(one, activity) {
  const series = [{ label: "Review comments", colour: "accent", values: one.steps }];
  return chart(`Review comments by ${one.login} over time`, "spark", activity, series);
}

function spread({ reviewers, window }) {
  const total = window.review_comments;
  let sum = 0;
  const half = reviewers.findIndex((one) => (sum += one.review_comments) * 2 >= total) + 1;
  const shares = reviewers.slice(0, NAMED_SHARES).map((one) => [one.login, one.review_comments]);
  const rest = total - shares.reduce((named, [, count]) => named + count, 0);
  if (rest) shares.push([counted(window.active_reviewers - NAMED_SHARES, "other"), rest]);
  const slice = ([, count], index) => h(`span.share-${index}`, { style: `flex-grow: ${count}` });
  const key = ([name, count], index) =>
    h(`li.key.share-${index}`, h("span", name), h("span.count", percent(count / total)));
  return card(
    "Is the load spread?",
    h(
      "p.verdict",
      h("span.figure", `${half || `Over ${reviewers.length}`} of ${number(window.active_reviewers)}`),
      ` ${window.active_reviewers === 1 ? "reviewer" : "reviewers"} wrote at least half of the ${counted(total, "review comment")}.`,
    ),
    h("div.shares", { "aria-hidden": "true" }, shares.map(slice)),
    h("ul.share-keys", shares.map(key)),
  );
}

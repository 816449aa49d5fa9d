// Who is reviewing, and whether the load is spread.

import { chart } from "../charts.js";
import { h } from "../dom.js";
import { behind, listOf, peopleBehind, view, WINDOW } from "../place.js";
import { counted, duration, number, percent, span } from "../words.js";
import {
  card,
  change,
  comparable,
  folded,
  knownMerges,
  linked,
  mergesNote,
  meter,
  nothing,
  person,
  section,
  stillLoading,
  table,
} from "./basics.js";
import { knownSteps } from "./figures.js";

const NAMED_SHARES = 5;

export const awaitingList = ({ login }) => listOf({ awaiting: login });
export const awaitingLink = (row) => linked(row.awaiting, awaitingList(row));

/** One of a person's figures, which leads to their part in it. */
export const theirs = (login, value, figure, days, format) =>
  linked(value, behind(figure, days, { reviewer: login }), format);

export const unknownAuthors = ({ author_unknown }) =>
  `${counted(author_unknown, "review comment")} of theirs, of any time, may be an author’s replies: the openings of those pull requests were not seen.`;

export function reviewerName(row) {
  const mark =
    row.author_unknown > 0 &&
    h("span.meta", { title: unknownAuthors(row) }, `${number(row.author_unknown)} with author unknown`);
  return [person(row.login), mark];
}

export function reviewing(activity, context) {
  const title = "Who is reviewing";
  if (!activity) return section("reviewing", title, null, stillLoading());
  const everyone = h("a.go", { href: view({ view: "reviewers" }) }, "Everyone, of all time");
  const content =
    activity.reviewers.length + activity.mergers.length
      ? h("div.load", ranking(activity, context), spread(activity))
      : card(null, nothing(`Nobody wrote a review comment in the last ${span(context.window)}.`));
  const against = comparable(activity) ? `, against the ${span(context.window)} before` : "";
  return section(
    "reviewing",
    title,
    [h("span", `Last ${span(context.window)}${against}`), everyone],
    content,
  );
}

function ranking(activity, { more }) {
  const merges = (one) => knownMerges(one.merges, activity, activity.window.last_day);
  const most = activity.reviewers[0]?.review_comments || 1;
  const [shown, toggle] = folded("reviewers", [...activity.reviewers, ...activity.mergers], 6, more);
  const reviews = (one, count) => theirs(one.login, count, "review_comments", WINDOW);
  const columns = [
    ["#", (_, index) => index + 1, "rank"],
    ["Reviewer", reviewerName, "who"],
    [
      "Comments",
      (one) =>
        h("span.amount", h("span", reviews(one, one.review_comments)), meter(one.review_comments / most)),
    ],
    comparable(activity) && [
      "Change",
      (one) => change(one.review_comments, one.review_comments_before),
      "number optional",
    ],
    ["Trend", (one) => trend(one, activity), "optional"],
    ["PRs", (one) => reviews(one, one.pull_requests), "number optional"],
    ["Merges", (one) => theirs(one.login, merges(one), "merges", WINDOW), "number"],
    ["Awaiting", awaitingLink, "number optional"],
    [
      "Responds in",
      (one) => theirs(one.login, one.median_response_seconds, "response", WINDOW, duration),
      "number optional",
    ],
  ];
  return card(
    null,
    table(columns, shown, (one) => one.login),
    toggle,
    mergesNote(activity),
  );
}

function trend(one, activity) {
  const steps = knownSteps(activity);
  const series = [{ label: "Review comments", colour: "accent", values: one.steps.slice(-steps.length) }];
  return chart(`Review comments by ${one.login} over time`, "spark", steps, series, {
    since: activity.window.first_day,
  });
}

function spread({ reviewers, window }) {
  const total = window.review_comments;
  if (!total) return null;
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
      h(
        "span.figure",
        `${window.contributor_absence_factor} of `,
        linked(window.active_reviewers, peopleBehind("review_comments", WINDOW)),
      ),
      ` ${window.active_reviewers === 1 ? "reviewer" : "reviewers"} wrote at least half of the ${counted(total, "review comment")}.`,
    ),
    h("div.shares", { "aria-hidden": "true" }, shares.map(slice)),
    h("ul.share-keys", shares.map(key)),
  );
}

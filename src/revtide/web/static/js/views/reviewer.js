// One reviewer: their figures, what awaits them, and every comment behind the figures.

import { get, rowPath } from "../api.js";
import { h, outward } from "../dom.js";
import { alertNotices } from "../parts/attention.js";
import { avatar, back, card, folded, tally, tile } from "../parts/basics.js";
import { overTime } from "../parts/health.js";
import { pullRequestTable } from "../parts/pull-requests.js";
import { files, timeline } from "../parts/timeline.js";
import { here } from "../place.js";
import { day, duration, number, span } from "../words.js";

export async function reviewer(context) {
  const { reviewer, repo, window, status } = context;
  const path = rowPath("reviewers", reviewer);
  const [row, alerts, awaiting, activity, events] = await Promise.all([
    get(path),
    get("alerts", { subject: reviewer }),
    get("pull-requests", { reviewer, repo, waiting_on: "reviewer", sort: "idle_days" }),
    status.events_loaded ? get("activity", { reviewer, repo, window }) : null,
    timeline(path, context, { personal: true }),
  ]);
  const [waiting, toggle] = folded("awaiting", awaiting.items, 5, context.more);
  const comments =
    activity && !row.is_bot && overTime("Comments", "stack", ["review_comments", "author_replies"], activity);
  return {
    title: row.login,
    content: [
      back(),
      h("h1.named", avatar(row.login), row.login),
      byline(row, repo),
      alertNotices(alerts.items),
      figures(row, window),
      waiting.length > 0 && card("Awaiting a reviewer", pullRequestTable(waiting), toggle),
      h(
        "div.detail",
        events,
        h("div.side", comments, repositories(row, context), files(row.top_files, context)),
      ),
    ],
  };
}

function byline(row, repo) {
  const profile = row.login.endsWith("[bot]") ? `apps/${row.login.slice(0, -5)}` : row.login;
  return h(
    "p.byline",
    row.is_bot && h("span.pill", "Bot"),
    row.first_day && h("span", `Seen from ${day(row.first_day)} to ${day(row.last_day)}`),
    repo &&
      Object.keys(row.repos).length > 1 &&
      h("span", `Totals cover every repository; the timeline only ${repo}`),
    outward(`https://github.com/${profile}`, row.login),
  );
}

function figures(row, window) {
  const recent = row.windows[window] ?? {};
  const lately = `in the last ${span(window)}`;
  return h(
    "dl.card.tiles",
    tile("Review comments", number(row.review_comments), `${number(recent.review_comments)} ${lately}`),
    tile("Pull requests reviewed", number(row.pull_requests), `${number(recent.pull_requests)} ${lately}`),
    tile("Median response", duration(recent.median_response_seconds), lately),
    tile("Awaiting", number(row.awaiting), "open, reviewer’s turn"),
    tile("Author replies", number(row.author_replies), "on their own"),
    tile("Approvals", number(row.approved), row.approved === null && "not in these mails"),
  );
}

function repositories(row, { more }) {
  const counts = Object.entries(row.repos).map(([name, figures]) => [name, figures.review_comments]);
  const [shown, toggle] = folded(
    "repositories",
    counts.sort((a, b) => b[1] - a[1]),
    8,
    more,
  );
  const link = (name) => h("a", { href: here({ repo: name, page: null }) }, name);
  return card("Review comments by repository", tally(Object.fromEntries(shown), link), toggle);
}

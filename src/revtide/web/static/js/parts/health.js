// How the repository is doing: this window's figures, and their course over time.

import { chart } from "../charts.js";
import { h } from "../dom.js";
import { here } from "../place.js";
import { day, daysBetween, duration, number, period, span } from "../words.js";
import {
  card,
  change,
  comparable,
  filePath,
  folded,
  nothing,
  section,
  stillLoading,
  table,
  tally,
  tile,
} from "./basics.js";

const SERIES = {
  opened: ["Opened", "green"],
  merged: ["Merged", "violet"],
  closed: ["Closed", "slate"],
  review_comments: ["Review comments", "accent"],
  author_replies: ["Author replies", "sand"],
  median_first_response_seconds: ["Median", "accent"],
};

export function health(activity, repositories, { window, more }) {
  const title = repositories.length > 1 ? "How the repositories are doing" : "How the repository is doing";
  if (!activity) return section("health", title, null, stillLoading());
  return section(
    "health",
    title,
    comparable(activity)
      ? `${period(activity.window)}, against the ${span(window)} before`
      : `${period(activity.window)}; the mails begin on ${day(activity.first_event_day)}`,
    figures(activity),
    h(
      "div.charts",
      overTime("Pull requests", "stack", ["opened", "merged", "closed"], activity),
      overTime("Comments", "stack", ["review_comments", "author_replies"], activity),
      overTime("Time to first response", "durations", ["median_first_response_seconds"], activity),
    ),
    repositories.length > 1
      ? comparison(repositories, window, more)
      : repositories.map((row) => particulars(row, window)),
  );
}

export function overTime(title, kind, fields, activity) {
  const { steps, window } = activity;
  const series = fields.map((field) => {
    const [label, colour] = SERIES[field];
    return { label, colour, values: steps.map((step) => step[field]) };
  });
  if (!series.some(({ values }) => values.some(Boolean))) return card(title, nothing("None in these days."));
  const step = daysBetween(steps[0].first_day, steps[0].last_day) + 1;
  const format = kind === "durations" ? duration : number;
  const summary = fields.map((field) => `${SERIES[field][0]} ${format(window[field])}`).join(", ");
  return card(
    [title, h("span.per", step > 1 ? ` per ${step} days` : " per day")],
    h(
      "ul.legend",
      series.map(({ label, colour }) => h("li.key", { style: `--key: var(--${colour})` }, label)),
    ),
    chart(`${title} over time. In the window: ${summary}.`, kind, activity, series),
  );
}

function figures(activity) {
  const { window: now, before, backlog } = activity;
  const figure = (label, field, format = number) =>
    tile(label, format(now[field]), comparable(activity) && change(now[field], before[field], format));
  return h(
    "dl.card.tiles",
    figure("Opened", "opened"),
    figure("Merged", "merged"),
    figure("Closed, no merge seen", "closed"),
    tile("Open now", number(backlog)),
    figure("Median first response", "median_first_response_seconds", duration),
    figure("Median time to merge", "median_merge_seconds", duration),
  );
}

function comparison(repositories, window, more) {
  const figure =
    (field, format = number) =>
    (row) =>
      format(row.windows[window]?.[field]);
  const columns = [
    ["Repository", (row) => h("a.title", { href: here({ repo: row.repo, page: null }) }, row.repo), "wide"],
    ["Opened", figure("opened"), "number"],
    ["Merged", figure("merged"), "number optional"],
    ["Open now", (row) => number(row.backlog), "number"],
    ["Never reviewed", (row) => number(row.unanswered), "number optional"],
    ["Reviewers", figure("active_reviewers"), "number optional"],
    ["First response", figure("median_first_response_seconds", duration), "number optional"],
  ];
  const busyness = (row) => row.windows[window]?.opened + row.windows[window]?.review_comments;
  const [shown, toggle] = folded(
    "repositories",
    repositories.toSorted((a, b) => busyness(b) - busyness(a)),
    5,
    more,
  );
  return card(null, table(columns, shown), toggle);
}

function particulars(row, window) {
  const figures = row.windows[window];
  if (!figures) return null;
  const files = Object.entries(figures.top_files).slice(0, 6);
  const facts = [
    ["Nine in ten first responses came within", duration(figures.p90_first_response_seconds)],
    ["Nine in ten merges came within", duration(figures.p90_merge_seconds)],
    ["Open when the window began", number(figures.backlog_at_start)],
    ["Open now and never reviewed", number(row.unanswered)],
    ["Reviewers seen for the first time", number(figures.new_reviewers)],
    ["Pull requests with no opening mail", `${number(row.without_opening)} of ${number(row.pull_requests)}`],
  ];
  return h(
    "div.pair",
    card(
      "Most discussed files",
      files.length ? tally(Object.fromEntries(files), filePath) : nothing("No comments on files."),
    ),
    card(
      "In detail",
      h(
        "dl.facts",
        facts.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
      ),
    ),
  );
}

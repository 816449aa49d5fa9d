// How the repositories are doing: this window's figures, and their course over time.

import { chart, legend, linkOf, seriesOf } from "../charts.js";
import { h } from "../dom.js";
import { behind, listOf, peopleBehind, view, WINDOW } from "../place.js";
import { atLeast, day, daysBetween, duration, number, period, span } from "../words.js";
import {
  card,
  change,
  comparable,
  filePath,
  knownMerges,
  linked,
  nothing,
  section,
  stillLoading,
  table,
  tally,
  tile,
} from "./basics.js";

/** `repositories` is the first page of their list. */
export function figures(activity, repositories, { window }) {
  const { items, total } = repositories;
  const title = total > 1 ? "How the repositories are doing" : "How the repository is doing";
  if (!activity) return section("health", title, null, stillLoading());
  const rest =
    repositories.next && h("a.more", { href: view({ view: "repositories" }) }, `Show all ${number(total)}`);
  return section(
    "health",
    title,
    comparable(activity)
      ? `${period(activity.window)}, against the ${span(window)} before`
      : `${period(activity.window)}; the events begin on ${day(activity.first_event_day)}`,
    headlines(activity),
    h(
      "div.charts",
      overTime("Pull requests", "stack", ["opened", "merged", "closed"], activity),
      overTime("Comments", "stack", ["review_comments", "author_replies"], activity),
      overTime("Time to first response", "durations", ["median_first_response_seconds"], activity),
    ),
    total > 1 ? card(null, repositoryTable(items, window), rest) : particulars(items[0], window),
  );
}

/** Steps from before the first mail are unknown, not quiet, so they are left out. */
export const knownSteps = ({ steps, window, first_event_day }) =>
  steps.filter((step) => step.last_day >= first_event_day || step.last_day >= window.first_day);

export function overTime(title, kind, fields, activity, filters) {
  const withKnownMerges = (days) => ({
    ...days,
    merged: knownMerges(days.merged, activity, days.last_day),
  });
  const countedOn = (step) => [activity.before, activity.window].find((one) => step.last_day <= one.last_day);
  const steps = knownSteps(activity).map((step) => ({
    ...withKnownMerges(step),
    as_it_stood: countedOn(step).last_day,
  }));
  const series = seriesOf(fields, steps, filters);
  if (!series.some(({ values }) => values.some(Boolean))) return card(title, nothing("None in these days."));
  const step = daysBetween(steps[0].first_day, steps[0].last_day) + 1;
  const format = kind === "durations" ? duration : number;
  const totals = withKnownMerges(activity.window);
  const summary = series.map(({ label, field }) => `${label} ${format(totals[field])}`).join(", ");
  return card(
    [title, h("span.per", step > 1 ? ` per ${step} days` : " per day")],
    legend(series),
    chart(`${title} over time. In the window: ${summary}.`, kind, steps, series, {
      since: activity.window.first_day,
    }),
  );
}

const backlogLink = (count, row, href) => linked(count, href, (count) => atLeast(count, row));

function headlines(activity) {
  const { window: now, before } = activity;
  const figure = (label, field, format = number) =>
    tile(
      label,
      linked(now[field], linkOf(field, WINDOW), format),
      comparable(activity) && change(now[field], before[field], format),
    );
  const isHidden = knownMerges(now.merged, activity, now.last_day) === null;
  const bound = activity.backlog_is_lower_bound && "a lower bound: some are older than the events";
  return h(
    "dl.card.tiles",
    figure("Opened", "opened"),
    isHidden ? tile("Merged", number(null), "merges are reported as “closed”") : figure("Merged", "merged"),
    figure("Closed, no merge seen", "closed"),
    tile("Open now", backlogLink(activity.backlog, activity, listOf({ state: "open" })), bound),
    figure("Median first response", "median_first_response_seconds", duration),
    figure("Median time to merge", "median_merge_seconds", duration),
  );
}

export function repositoryTable(rows, window) {
  const only = ({ repo }) => ({ repo, project: null });
  const figure = (field, format) => (row) =>
    linked(row.windows[window]?.[field], linkOf(field, WINDOW, only(row)), format);
  const merged = (row) =>
    knownMerges(row.windows[window]?.merged, row, row.as_of) === null
      ? "not reported"
      : figure("merged")(row);
  const columns = [
    ["Repository", (row) => h("a.title", { href: view(only(row)) }, row.repo), "wide"],
    ["Opened", figure("opened"), "number"],
    ["Merged", merged, "number optional"],
    ["Open now", (row) => backlogLink(row.backlog, row, listOf({ state: "open", ...only(row) })), "number"],
    [
      "Never reviewed",
      (row) => linked(row.unanswered, listOf({ unanswered: "true", ...only(row) })),
      "number optional",
    ],
    ["Reviewers", figure("active_reviewers"), "number optional"],
    ["First response", figure("median_first_response_seconds", duration), "number optional"],
  ];
  return table(columns, rows, (row) => row.repo);
}

function particulars(row, window) {
  const recent = row.windows[window];
  if (!recent) return null;
  const files = Object.entries(recent.top_files).slice(0, 6);
  const onFile = (path) => behind("file", WINDOW, { path });
  const facts = [
    [
      "Nine in ten first responses came within",
      linked(recent.p90_first_response_seconds, behind("first_response", WINDOW), duration),
    ],
    [
      "Nine in ten merges came within",
      linked(recent.p90_merge_seconds, behind("merge_time", WINDOW), duration),
    ],
    [
      "Open when the window began",
      backlogLink(recent.backlog_at_start, row, behind("backlog_at_start", WINDOW)),
    ],
    ["Open now and never reviewed", linked(row.unanswered, listOf({ unanswered: "true" }))],
    [
      "Reviewers seen for the first time",
      linked(recent.new_reviewers, peopleBehind("new_reviewers", WINDOW)),
    ],
    ["Pull requests of all time", linked(row.pull_requests, listOf({}))],
    row.without_opening > 0 && [
      "Those whose opening was not seen",
      linked(row.without_opening, listOf({ without_opening: "true" })),
    ],
  ];
  const fact = ([name, value]) => h("div", h("dt", name), h("dd", value));
  const fileLink = (path) => h("a", { href: onFile(path) }, filePath(path));
  return h(
    "div.pair",
    card(
      "Most discussed files",
      files.length ? tally(files, fileLink, onFile) : nothing("No comments on files."),
    ),
    card("In detail", h("dl.facts", facts.filter(Boolean).map(fact))),
  );
}

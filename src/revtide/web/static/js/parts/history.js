// Every month or week since the events begin. Each figure leads to what it counts.

import { all } from "../api.js";
import { chart, legend, linkOf, seriesOf } from "../charts.js";
import { h } from "../dom.js";
import { behind, here } from "../place.js";
import { atLeast, day, duration, number, periodName } from "../words.js";
import {
  card,
  choices,
  chosenOf,
  knownMerges,
  linked,
  mergesNote,
  nothing,
  section,
  stillLoading,
  table,
} from "./basics.js";

/** The name, the kind of chart, and its fields. */
const MEASURES = {
  flow: ["Pull requests", "stack", ["opened", "merged", "closed"]],
  backlog: ["Backlog", "stack", ["backlog"]],
  comments: ["Comments", "stack", ["review_comments", "author_replies"]],
  reviewers: ["Reviewers", "stack", ["active_reviewers"]],
  response: ["First response", "durations", ["median_first_response_seconds"]],
  merging: ["Time to merge", "durations", ["median_merge_seconds"]],
};
const UNITS = [
  ["month", "Months"],
  ["week", "Weeks"],
];

export async function history({ scope, status, more, ...context }) {
  const measures = Object.entries(MEASURES).map(([name, [label]]) => [name, label]);
  const [measure, unit] = [chosenOf(measures, context.measure), chosenOf(UNITS, context.unit)];
  const page = status.events_loaded && (await all("combined-history", { ...scope, unit }));
  const controls = [choices("Measure", "measure", measures, measure), choices("Unit", "unit", UNITS, unit)];
  const content = page
    ? card(null, plot(withKnownMerges(page), measure, unit, more), mergesNote(page))
    : stillLoading();
  return section("history", "Over the years", controls, content);
}

/** Once a merge has been seen, the age of the mail hides no more. */
function withKnownMerges({ items, merges_unreported }) {
  const first = items.findIndex((row) => row.merged);
  const known = ({ merged, witnesses, first_day }, at) =>
    knownMerges(merged, { merges_unreported, witnesses }, first >= 0 && at > first ? undefined : first_day);
  return items.map((row, at) => ({ ...row, merged: known(row, at) }));
}

function plot(rows, measure, unit, more) {
  const [title, kind, fields] = MEASURES[measure];
  const series = seriesOf(fields, rows);
  if (!series.length) return nothing(rows.length ? "No such time is known." : "No event has a date.");
  const isOpen = more === "history";
  return [
    legend(series),
    chart(`${title} in each ${unit} since ${day(rows[0].first_day)}.`, kind, rows, series, { size: "tall" }),
    h(
      "p.meta",
      `Choose a bar or a point to see what it counts. The first and the last ${unit} may be incomplete.`,
      measure === "backlog" &&
        rows.some((row) => row.backlog_is_lower_bound) &&
        " The backlog is a lower bound, since some pull requests are older than the events.",
    ),
    h(
      "a.more",
      { href: here({ more: !isOpen && "history" }) },
      isOpen ? "Hide the table" : "Show as a table",
    ),
    isOpen && periods(rows.toReversed()),
  ];
}

function periods(rows) {
  const figure =
    (field, format = number) =>
    (row) =>
      linked(row[field], linkOf(field, row), format);
  return table(
    [
      ["Period", (row) => h("a.title", { href: behind(null, row) }, periodName(row.period)), "wide"],
      ["Opened", figure("opened"), "number"],
      ["Merged", figure("merged"), "number"],
      ["Closed", figure("closed"), "number optional"],
      ["Backlog", (row) => figure("backlog", (count) => atLeast(count, row))(row), "number"],
      ["Review comments", figure("review_comments"), "number optional"],
      ["Reviewers", figure("active_reviewers"), "number optional"],
      ["First response", figure("median_first_response_seconds", duration), "number optional"],
      ["Time to merge", figure("median_merge_seconds", duration), "number optional"],
    ],
    rows,
    (row) => row.period,
  );
}

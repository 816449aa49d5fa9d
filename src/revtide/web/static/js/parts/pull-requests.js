// Pull requests in lists.

import { h } from "../dom.js";
import { view } from "../place.js";
import { counted, day, duration, listed, number } from "../words.js";
import { avatar, noneOn, table } from "./basics.js";

const STATES = { open: "Open", merged: "Merged", closed: "Closed", unknown: "Unknown" };
export const NEEDS = {
  first_review: "a first review",
  author: "its author",
  review: "another look",
  merge: "a merge",
};

export const SORTS = [
  ["last_day", "Recent"],
  ["comments", "Most discussed"],
  ["idle_days", "Longest idle"],
];

export const keyOf = (row) => `${row.repo}#${row.number}`;
export const statePill = ({ state, draft }) =>
  draft && state === "open" ? h("span.pill.draft", "Draft") : h(`span.pill.${state}`, STATES[state]);
export const needsPill = (needs) => needs && h(`span.pill.needs-${needs}`, `Needs ${NEEDS[needs]}`);
export const titleLink = (key, title) => h("a.title", { href: view({ pr: key }) }, h("bdi", title ?? key));
const facts = (...some) => h("span.meta", some.filter(Boolean).join(" · "));

/** `amount` is the column of what each adds to a figure. It takes the place of one with the same heading. */
export function pullRequestTable(rows, { whenEmpty, sort, amount } = {}) {
  if (!rows.length) return noneOn(whenEmpty);
  const days = (row) => (row.idle_days === null ? number(null) : counted(row.idle_days, "day"));
  const others = [
    ["Comments", (row) => number(row.comments), "number optional"],
    ["First response", (row) => duration(row.first_response_seconds), "number optional"],
    sort === "idle_days" ? ["Idle", days] : ["Last active", (row) => day(row.last_day), "number optional"],
  ];
  const columns = [
    ["Pull request", summary, "wide"],
    ["State", statePill, "optional"],
    ["Reviewers", faces, "optional"],
    amount,
    ...others.filter(([heading]) => heading !== amount?.[0]),
  ];
  const sortedBy = { last_day: "Last active", comments: "Comments", idle_days: "Idle", amount: amount?.[0] };
  return table(columns, rows, keyOf, sortedBy[sort]);
}

/** Items of the attention list or of an inbox. `beside` gives whatever else an item has to show. */
export function waitingList(items, beside, { mark = () => null } = {}) {
  const line = (item) =>
    h(
      "li",
      { "data-key": keyOf(item) },
      h(
        "div",
        mark(item),
        titleLink(keyOf(item), item.title),
        h(
          "span.meta",
          [keyOf(item), item.author && ` · by ${item.author}`],
          " · ",
          h("span.reason", item.why),
        ),
      ),
      beside(item),
      item.waiting_days !== null &&
        h("span.wait", item.waiting_days ? counted(item.waiting_days, "day") : "today"),
    );
  return h("ul.lines", items.map(line));
}

function summary(row) {
  const endorsers = row.endorsed_by.filter((login) => !row.stale_endorsers.includes(login));
  return [
    titleLink(keyOf(row), row.title),
    facts(
      keyOf(row),
      row.author ? `by ${row.author}` : "author unknown",
      row.needs && `needs ${NEEDS[row.needs]}`,
      row.needs && row.requested?.length > 0 && `review requested from ${listed(row.requested)}`,
      row.needs && endorsers.length > 0 && `endorsed by ${listed(endorsers)}`,
      row.idle_days > 0 && `${row.dormant ? "dormant" : "idle"} for ${counted(row.idle_days, "day")}`,
      row.number_reused && "number reused",
    ),
    h("span.narrow", statePill(row)),
  ];
}

function faces(row) {
  const logins = [...new Set([...Object.keys(row.reviewers), ...(row.reviewed_by ?? [])])];
  const names = logins.slice(0, 20).join(", ");
  return h("span.faces", { title: names }, logins.slice(0, 4).map(avatar), h("span.unseen", names));
}

// Pull requests in lists.

import { h } from "../dom.js";
import { view } from "../place.js";
import { counted, day, duration, number } from "../words.js";
import { avatar, nothing, table } from "./basics.js";

const STATES = { open: "Open", merged: "Merged", closed: "Closed", unknown: "Unknown" };

export const keyOf = (row) => `${row.repo}#${row.number}`;
export const statePill = (row) => h(`span.pill.${row.state}`, STATES[row.state]);
export const turn = (party) => party && (party === "author" ? "author’s turn" : "reviewer’s turn");
export const titleLink = (key, title) => h("a.title", { href: view({ pr: key }) }, h("bdi", title ?? key));

export function pullRequestTable(rows, whenEmpty) {
  if (!rows.length) return nothing(whenEmpty);
  return table(
    [
      ["Pull request", summary, "wide"],
      ["State", statePill],
      ["Reviewers", faces, "optional"],
      ["Comments", (row) => number(row.comments), "number optional"],
      ["First response", (row) => duration(row.first_response_seconds), "number optional"],
      ["Last active", (row) => day(row.last_day), "number optional"],
    ],
    rows,
  );
}

function summary(row) {
  const idle = row.idle_days > 0 && `idle ${counted(row.idle_days, "day")}`;
  const facts = [keyOf(row), row.author && `by ${row.author}`, turn(row.waiting_on), idle];
  return [titleLink(keyOf(row), row.title), h("span.meta", facts.filter(Boolean).join(" · "))];
}

function faces(row) {
  const logins = Object.keys(row.reviewers);
  const names = logins.slice(0, 20).join(", ");
  return h("span.faces", { title: names }, logins.slice(0, 4).map(avatar), h("span.unseen", names));
}

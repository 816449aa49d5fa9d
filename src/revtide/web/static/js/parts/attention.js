// What needs attention now: pull requests that wait, people who carry too much, and what has gone silent.

import { h } from "../dom.js";
import { listOf, view } from "../place.js";
import { counted, number } from "../words.js";
import { folded, linked, noneOn, nothing, person, section } from "./basics.js";
import { NEEDS, needsPill, waitingList } from "./pull-requests.js";

export const FEW = 5;

/** `found` is the first page of the API's attention list. */
export function attention(found, { more }) {
  const everything = view({ view: "attention" });
  const rest = found.total > FEW && h("a.more", { href: everything }, `Show all ${number(found.total)}`);
  return section(
    "attention",
    "What needs attention",
    "What can still be saved comes first",
    h(
      "div.load",
      h(
        "div.card",
        heading(found.total, "amber", "Waiting too long", "Unanswered or stalled", everything),
        attentionItems(found),
        rest,
      ),
      h("div.side", overloaded(found.overloaded, more), dormant(found.dormant)),
    ),
  );
}

export function attentionItems({ items, dormant }, needs) {
  if (items.length) return waitingList(items, (item) => h("span.optional", needsPill(item.needs)));
  if (needs) return noneOn(`None of those that have waited too long needs ${NEEDS[needs]}.`);
  return noneOn(
    dormant
      ? `Nothing recent has waited too long, but ${counted(dormant, "open pull request has", "open pull requests have")} gone silent.`
      : "No pull request has waited too long.",
  );
}

export const alertNotices = (alerts) =>
  alerts.map((alert) => h("p.notice", { "data-key": alert.rule }, alert.message));

function heading(count, tone, title, meaning, href) {
  return h(
    "div.alert-head",
    { style: `--tone: var(--${count ? tone : "slate"})` },
    h("span.figure", linked(count, href)),
    h("div", h("h3", title), h("span.meta", meaning)),
  );
}

function overloaded(alerts, more) {
  const [shown, toggle] = folded("overloaded", alerts, 2, more);
  const line = ({ subject, message }) =>
    h("li", { "data-key": subject }, h("div", person(subject), h("p.why", message)));
  return h(
    "div.card",
    { id: "overloaded" },
    heading(alerts.length, "violet", "Overloaded", "People who carry too much"),
    shown.length ? h("ul.lines", shown.map(line)) : nothing("Nobody is overloaded."),
    toggle,
  );
}

function dormant(count) {
  const href = listOf({ dormant: "true" });
  const link = count > 0 && h("a.more", { href }, "Show the dormant ones");
  return h(
    "div.card",
    { id: "dormant" },
    heading(count, "slate", "Dormant", "Open, but long silent", href),
    link,
  );
}

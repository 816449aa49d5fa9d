// What needs attention now: the alerts, by rule.

import { get } from "../api.js";
import { h } from "../dom.js";
import { counted, daysBetween } from "../words.js";
import { folded, nothing, person, section } from "./basics.js";
import { titleLink, turn } from "./pull-requests.js";

const RULES = [
  ["unanswered", "Unanswered", "Open, and nobody has reviewed it", "No pull request has waited too long."],
  ["stalled", "Stalled", "Open, and gone quiet", "Nothing has stalled."],
  ["overloaded", "Overloaded", "Carrying too much of the load", "Nobody is overloaded."],
];

export async function attention(context) {
  const pages = await Promise.all(RULES.map(([rule]) => get("alerts", { rule, repo: context.repo })));
  const cards = RULES.map((rule, index) => ruleCard(rule, pages[index], context));
  return section("attention", "What needs attention", "Longest wait first", h("div.alerts", cards));
}

export const alertNotices = (alerts) => alerts.map((alert) => h("p.notice", alert.message));

function ruleCard([rule, title, meaning, allClear], { items, next }, { status, more }) {
  const [shown, toggle] = folded(rule, items, 3, more);
  return h(
    `div.card.alert.${items.length ? rule : "clear"}`,
    h(
      "div.alert-head",
      h("span.figure", items.length, next && "+"),
      h("div", h("h3", title), h("span.meta", meaning)),
    ),
    items.length
      ? h(
          "ul",
          shown.map((alert) => line(alert, status.as_of)),
        )
      : nothing(allClear),
    toggle,
  );
}

function line(alert, asOf) {
  if (alert.rule === "overloaded") return h("li", h("div", person(alert.subject), h("p.why", alert.message)));
  const facts = [alert.subject, alert.rule === "stalled" && turn(alert.waiting_on)]
    .filter(Boolean)
    .join(" · ");
  return h(
    "li",
    h("div", titleLink(alert.subject, alert.title), h("span.meta", facts)),
    alert.since &&
      asOf &&
      h("span.wait", { title: alert.message }, counted(daysBetween(alert.since, asOf), "day")),
  );
}

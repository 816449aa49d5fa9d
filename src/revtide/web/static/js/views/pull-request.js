// One pull request: its figures, and every event behind them.

import { get, rowPath } from "../api.js";
import { h, outward } from "../dom.js";
import { alertNotices } from "../parts/attention.js";
import { back, card, nothing, person, tally, tile } from "../parts/basics.js";
import { keyOf, statePill, turn } from "../parts/pull-requests.js";
import { files, timeline } from "../parts/timeline.js";
import { counted, day, duration, number, span } from "../words.js";

export async function pullRequest(context) {
  const path = rowPath("pull-requests", context.pr);
  const [row, alerts, events] = await Promise.all([
    get(path),
    get("alerts", { subject: context.pr }),
    timeline(path, context, { personal: false }),
  ]);
  const reviewers = Object.keys(row.reviewers).length
    ? tally(row.reviewers, person)
    : nothing("No review comments.");
  return {
    title: keyOf(row),
    content: [
      back(),
      h("h1", h("bdi", row.title ?? keyOf(row))),
      h(
        "p.byline",
        statePill(row),
        h("span", keyOf(row)),
        h("span", story(row)),
        outward(row.url, keyOf(row)),
      ),
      alertNotices(alerts.items),
      figures(row, context.window),
      h("div.detail", events, h("div.side", card("Reviewers", reviewers), files(row.files, context))),
    ],
  };
}

function story(row) {
  if (!row.author) return "Its opening mail was not seen, so its author is unknown";
  const ended = row.closed_at ? `, ${row.state} on ${day(row.closed_at)}` : "";
  return `Opened by ${row.author}${row.opened_at ? ` on ${day(row.opened_at)}` : ""}${ended}`;
}

function figures(row, window) {
  const recent = row.windows[window]?.review_comments;
  const verdicts =
    row.approved === null ? "not in these mails" : `${counted(row.changes_requested, "request")} for changes`;
  return h(
    "dl.card.tiles",
    tile("Review comments", number(row.review_comments), `${number(recent)} in the last ${span(window)}`),
    tile("Author replies", number(row.author_replies)),
    tile("Bot comments", number(row.bot_comments)),
    tile("First response", duration(row.first_response_seconds)),
    tile("Approvals", number(row.approved), verdicts),
    tile("Idle", row.idle_days === null ? number(null) : counted(row.idle_days, "day"), turn(row.waiting_on)),
  );
}

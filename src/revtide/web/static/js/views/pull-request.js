// One pull request: its figures, what it needs, and every event behind them.

import { get, rowPath } from "../api.js";
import { h, outward } from "../dom.js";
import { alertNotices } from "../parts/attention.js";
import { back, card, nothing, person, tally, tile } from "../parts/basics.js";
import { keyOf, needsPill, statePill } from "../parts/pull-requests.js";
import { files, timeline } from "../parts/timeline.js";
import { view } from "../place.js";
import { counted, day, duration, number, span } from "../words.js";

const SUGGESTED = 5;

export async function pullRequest(context) {
  const path = rowPath("pull-requests", context.pr);
  const row = await get(path);
  const [alerts, events, suggested] = await Promise.all([
    get("alerts", { subject: keyOf(row) }),
    timeline(path, context, { personal: false }),
    row.needs === "first_review" && suggestions(path, context),
  ]);
  return {
    title: keyOf(row),
    rows: [row],
    hasWindow: true,
    content: [
      back(),
      h("h1", h("bdi", row.title ?? keyOf(row))),
      h(
        "p.byline",
        statePill(row),
        needsPill(row.needs),
        h("span", keyOf(row)),
        h("span", story(row)),
        outward(row.url, keyOf(row)),
      ),
      alertNotices(alerts.items),
      cautions(row),
      figures(row, context.window),
      h(
        "div.detail",
        events,
        h("div.side", suggested, awaited(row), reviewers(row), files(row.files, context)),
      ),
    ],
  };
}

function story(row) {
  const on = (when) => (when ? ` on ${day(when)}` : "");
  const opened = row.author ? `Opened by ${row.author}${on(row.opened_day)}` : "Author unknown";
  return row.ended_by ? `${opened}, ${row.state} by ${row.ended_by}${on(row.closed_day)}` : opened;
}

function cautions(row) {
  const texts = [
    !row.author && "Its opening was not seen, so the author’s own replies count as review comments.",
    row.number_reused &&
      "An earlier pull request had this number. Its events start the timeline, and are in none of these figures.",
    row.dormant && "It is dormant: still open, but silent for so long that it raises no alert.",
  ];
  return texts.filter(Boolean).map((text) => h("p.notice", { "data-key": text }, text));
}

function figures(row, window) {
  const recent = row.windows[window]?.review_comments;
  const verdicts =
    row.approved === null
      ? "read from comments"
      : `in all, ${counted(row.approved, "approval")}, ${counted(row.changes_requested, "request")} for changes`;
  return h(
    "dl.card.tiles",
    tile("Review comments", number(row.review_comments), `${number(recent)} in the last ${span(window)}`),
    tile(
      "Author replies",
      number(row.author_replies),
      row.bot_comments > 0 && `and ${counted(row.bot_comments, "bot comment")}`,
    ),
    tile("Rounds of review", number(row.rounds)),
    tile("First response", duration(row.first_response_seconds)),
    tile("Endorsed now by", number(row.endorsed_by?.length), verdicts),
    tile("Idle", row.idle_days === null ? number(null) : counted(row.idle_days, "day")),
  );
}

/** Someone who gave only a verdict has reviewed too. */
function reviewers({ reviewers, reviewed_by, endorsed_by, stale_endorsers }) {
  const verdict = (login) =>
    stale_endorsers.includes(login)
      ? h("span.pill", "Endorsed before a change")
      : h("span.pill.open", "Endorses");
  const label = (login) => h("span.labelled", person(login), endorsed_by.includes(login) && verdict(login));
  const counts = reviewed_by.map((login) => [login, Object.hasOwn(reviewers, login) ? reviewers[login] : 0]);
  return card("Reviewers", counts.length ? tally(counts, label) : nothing("Nobody has reviewed it."));
}

function awaited({ state, requested, asked, asked_on }) {
  const line = (login) =>
    h(
      "li",
      { "data-key": login },
      h("div", person(login, view({ inbox: login }))),
      h("span.meta", requested?.includes(login) ? "review requested" : `asked on ${day(asked_on[login])}`),
    );
  const logins = state === "open" ? [...new Set([...(requested ?? []), ...asked])] : [];
  return logins.length > 0 && card("Asked, and yet to answer", h("ul.lines", logins.map(line)));
}

async function suggestions(path, { status }) {
  const page = status.events_loaded && (await get(`${path}/suggestions`, { limit: SUGGESTED }));
  const line = ({ login, reasons }) =>
    h("li", { "data-key": login }, h("div", person(login), h("p.why", reasons.join("; "))));
  const none = page ? "Nobody else has reviewed here." : "Reading the repository’s history…";
  return h(
    "div.card",
    { id: "suggestions" },
    h("h3", "Whom to ask"),
    page?.items?.length ? h("ol.lines", page.items.map(line)) : nothing(none),
  );
}

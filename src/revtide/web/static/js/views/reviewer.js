// One reviewer: their figures, what awaits them, and every comment behind the figures.

import { get, rowPath, site } from "../api.js";
import { h, outward } from "../dom.js";
import { alertNotices } from "../parts/attention.js";
import { avatar, back, card, folded, knownMerges, linked, mergesNote, tally, tile } from "../parts/basics.js";
import { overTime } from "../parts/figures.js";
import { pullRequestTable } from "../parts/pull-requests.js";
import { awaitingLink, awaitingList, theirs, unknownAuthors } from "../parts/reviewing.js";
import { files, timeline } from "../parts/timeline.js";
import { behind, EVERYWHERE, here, listOf, scopeName, view, WINDOW } from "../place.js";
import { counted, day, duration, number, span } from "../words.js";

const FEW = 5;

export async function reviewer(context) {
  const { scope, window, status } = context;
  const path = rowPath("reviewers", context.reviewer);
  const whole = await get(path);
  const { login } = whole;
  const row = await get(path, { ...scope, narrow: "true" }).catch((error) => {
    if (error.status !== 404) throw error;
  });
  const [{ overloaded }, awaiting, dormant, opened, activity, events] = await Promise.all([
    get("attention", { ...scope, limit: 1 }),
    get("pull-requests", { ...scope, awaiting: login, limit: FEW }),
    get("pull-requests", { ...scope, awaiting: login, dormant: "true", limit: 1 }),
    get("pull-requests", { ...scope, author: login, limit: FEW }),
    row && status.events_loaded && get("activity", { ...scope, reviewer: login, window }),
    timeline(path, context, { personal: true }),
  ]);
  const hasReviewed = row && Object.keys(row.repos).length > 0;
  const hiding = activity ? activity.merges_unreported.filter((repo) => repo in row.repos) : [];
  const basis = { merges_unreported: hiding, witnesses: whole.witnesses };
  const linkOf = (figure, filters) => !whole.is_bot && behind(figure, null, { reviewer: login, ...filters });
  const side = [
    hasReviewed &&
      activity &&
      !row.is_bot &&
      overTime("Comments", "stack", ["review_comments", "author_replies"], activity, { reviewer: login }),
    repositories(whole, context, (repo) => linkOf("review_comments", { repo, project: null })),
    hasReviewed && files(row.top_files, context, (path) => linkOf("file", { path })),
  ];
  return {
    title: login,
    hasWindow: hasReviewed,
    content: [
      back(),
      h("h1.named", avatar(login), login),
      byline(whole, row, opened, scope, await site()),
      alertNotices(overloaded.filter((alert) => alert.subject === login)),
      row?.author_unknown > 0 && !row.is_bot && h("p.notice", unknownAuthors(row)),
      hasReviewed && [figures(row, window, basis, dormant.total), mergesNote(basis)],
      someOf("awaiting", "Awaiting a reviewer", awaiting, awaitingList(whole)),
      someOf("opened", "Their own pull requests", opened, listOf({ author: login })),
      h("div.detail", events, h("div.side", side)),
    ],
  };
}

function someOf(id, title, page, href) {
  const rest = page.next && h("a.more", { href }, `Show all ${number(page.total)}`);
  return page.total > 0 && h("div.card", { id }, h("h3", title), pullRequestTable(page.items), rest);
}

function byline(whole, row, opened, scope, origin) {
  const { login } = whole;
  const profile = login.endsWith("[bot]") ? `apps/${login.slice(0, -5)}` : login;
  const isNarrowed = !row || Object.keys(row.repos).length < Object.keys(whole.repos).length;
  return h(
    "p.byline",
    whole.is_bot && h("span.pill", "Bot"),
    row?.first_day && h("span", `Seen from ${day(row.first_day)} to ${day(row.last_day)}`),
    row?.approved > 0 && h("span", counted(row.approved, "approving review")),
    isNarrowed && [
      h("span", `${row || opened.total ? "Only" : "Has no part in"} ${scopeName(scope)}`),
      h("a.go", { href: here({ ...EVERYWHERE, page: null }) }, "Show all repositories"),
    ],
    !whole.is_bot && h("a.go", { href: view({ inbox: login }) }, "Inbox"),
    !/^anonymous_[0-9a-f]+/.test(login) && outward(`${origin}/${profile}`, login),
  );
}

/** A bot's comments are in no figure of any pull request, so they lead nowhere. */
function figures(row, window, basis, dormant) {
  const recent = row.windows[window] ?? {};
  const part = (value, figure, days, format) =>
    row.is_bot ? linked(value, null, format) : theirs(row.login, value, figure, days, format);
  const lately = ` in the last ${span(window)}`;
  const both = (label, field, figure, known = (count) => count) =>
    tile(label, part(known(row[field]), figure, null), [part(known(recent[field]), figure, WINDOW), lately]);
  return h(
    "dl.card.tiles",
    both(row.is_bot ? "Comments" : "Review comments", "review_comments", "review_comments"),
    both("Pull requests reviewed", "pull_requests", "review_comments"),
    both("Merges for others", "merges", "merges", (count) => knownMerges(count, basis, row.as_of)),
    tile("Median response", part(recent.median_response_seconds, "response", WINDOW, duration), lately),
    row.is_bot
      ? tile("Awaiting", number(null))
      : tile(
          "Awaiting",
          awaitingLink(row),
          dormant ? `${number(dormant)} of them dormant` : "open, reviewer’s turn",
        ),
    tile("Author replies", part(row.author_replies, "author_replies", null), "on their own"),
  );
}

function repositories(row, { more }, linkOf) {
  const counts = Object.entries(row.repos).map(([name, figures]) => [name, figures.review_comments]);
  counts.sort((a, b) => b[1] - a[1]);
  const [shown, toggle] = folded("repositories", counts, 8, more);
  const link = (repo) => h("a", { href: here({ repo, project: null, page: null }) }, repo);
  return counts.length > 0 && card("Review comments by repository", tally(shown, link, linkOf), toggle);
}

// Events, one by one, each linked to where it happened: how any figure is traced.

import { get, site } from "../api.js";
import { h, outward } from "../dom.js";
import { here } from "../place.js";
import { listed, moment, WITNESSES } from "../words.js";
import {
  avatar,
  card,
  filePath,
  folded,
  noneOn,
  nothing,
  pager,
  paging,
  person,
  stillLoading,
  tally,
} from "./basics.js";
import { keyOf, titleLink } from "./pull-requests.js";

const PAGE = 50;
const VERBS = {
  opened: "opened",
  reopened: "reopened",
  merged: "merged",
  closed: "closed",
  inline_comment: "commented on the code",
  comment: "commented",
  comment_edited: "edited a comment",
  comment_removed: "had a comment removed",
  approved: "approved",
  changes_requested: "requested changes",
  reviewed: "reviewed",
  review_dismissed: "dismissed a review",
  review_requested: "requested a review",
  review_request_removed: "withdrew the request for a review",
  pushed: "pushed",
  converted_to_draft: "marked it as a draft",
  ready_for_review: "marked it ready for review",
};
const ROLES = { review_comment: "Review comment", author_reply: "Author reply", bot_comment: "Bot comment" };

/** On a person's timeline each event names its pull request. */
export async function timeline(path, { status, file, scope }, { personal }) {
  const asked = { ...(personal && scope), path: file, ...paging(PAGE) };
  const page = status.events_loaded && (await get(`${path}/events`, asked));
  if (!page) return stillLoading();
  const origin = await site();
  const events = page.items.map((event) => entry(event, origin, personal));
  return h(
    "div.card",
    { id: "timeline" },
    h("h3", "Timeline"),
    file &&
      h("p.filter", "Only ", filePath(file), h("a", { href: here({ file: null, page: null }) }, "Show all")),
    events.length ? h("ol.timeline", events) : noneOn("No events here."),
    pager(page, PAGE),
  );
}

/** Choosing a file narrows the timeline to it. */
export function files(counts, { file, more }, linkOf) {
  const link = (path) =>
    h(
      "a",
      {
        href: here({ file: path !== file && path, page: null }),
        "data-reveals": "timeline",
        "aria-current": path === file && "true",
      },
      filePath(path),
    );
  const [shown, toggle] = folded("files", Object.entries(counts), 10, more);
  return card("Files", shown.length ? tally(shown, link, linkOf) : nothing("No comments on files."), toggle);
}

function entry(event, origin, personal) {
  const when = event.time ?? event.day;
  const link =
    outward(event.url, "This event") ??
    outward(`${origin}/${event.repo}/pull/${event.number}`, "The pull request");
  const witnesses =
    event.witnesses &&
    `From ${listed(
      event.witnesses.map((one) => WITNESSES[one]),
      5,
    )}`;
  const heading = h(
    "div.happening",
    event.counts_as && !personal ? person(event.actor) : h("span.person", avatar(event.actor), event.actor),
    h("span.verb", VERBS[event.kind] ?? event.kind.replaceAll("_", " ")),
    event.reviewer && [
      h("span.verb", event.kind === "review_dismissed" ? "by" : "from"),
      h("strong", event.reviewer),
    ],
    event.counts_as && h(`span.pill.${event.counts_as}`, ROLES[event.counts_as]),
    h(
      "span.when",
      { title: witnesses },
      when ? h("time", { datetime: when }, moment(when)) : "undated",
      link,
    ),
  );
  const text = event.kind !== "comment_removed" && event.text?.trim();
  return h(
    "li",
    { class: event.kind in VERBS && event.kind, "data-key": event.id },
    heading,
    personal && h("p.on", titleLink(keyOf(event), event.title), h("span.meta", keyOf(event))),
    (text || event.path) &&
      h("div.said", event.path && filePath(event.path), text && h("p", { dir: "auto" }, text)),
  );
}

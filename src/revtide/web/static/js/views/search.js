// People, repositories and pull requests that match some words. The server puts an exact match first.

import { get } from "../api.js";
import { h } from "../dom.js";
import { back, card, pager, paging, person, section } from "../parts/basics.js";
import { pullRequestTable } from "../parts/pull-requests.js";
import { EVERYWHERE, here, scopeName, view } from "../place.js";
import { number } from "../words.js";

const FEW = 12;
const PAGE = 20;

/** People, repositories and a pull request that is named in full are found whatever the picker says. */
export async function search({ q, scope, more }) {
  const isNamedInFull = /\/(pull|issues)\/\d|\/[\w.-]+#\d+$/.test(q);
  const within = isNamedInFull ? {} : scope;
  const [people, repositories, pullRequests] = await Promise.all([
    get("people", { q, limit: more === "people" ? 1000 : FEW }),
    get("repositories", { q, limit: FEW }),
    get("pull-requests", { ...within, q, ...paging(PAGE) }),
  ]);
  const chips = (list, title, page, href, keyOf, link) =>
    page.total > 0 &&
    section(
      list,
      title,
      page.next && h("a.go", { href }, `Show all ${number(page.total)}`),
      h(
        "ul.chips",
        page.items.map(keyOf).map((key) => h("li", { "data-key": key }, link(key))),
      ),
    );
  const where = scopeName(within) && ` in ${scopeName(within)}`;
  const none = `No pull request${where} has these words in its title, author or number.`;
  const named = [
    chips("people", "People", people, here({ more: "people" }), (row) => row.login, person),
    chips(
      "repositories",
      "Repositories",
      repositories,
      view({ view: "repositories", q, ...EVERYWHERE }),
      (row) => row.repo,
      (repo) => h("a", { href: view({ ...EVERYWHERE, repo }) }, repo),
    ),
  ];
  const found = section(
    "pull-requests",
    `Pull requests${where}`,
    where && h("a.go", { href: here({ ...EVERYWHERE, page: null }) }, "Search all repositories"),
    card(null, pullRequestTable(pullRequests.items, { whenEmpty: none }), pager(pullRequests, PAGE)),
  );
  return {
    title: "Search",
    hasWindow: true, // Or the box would move on a phone while the reader types.
    content: [
      back(),
      h("h1", "Results for “", h("bdi", q), "”"),
      /^\D{0,13}\b\d+$/.test(q) ? [found, named] : [named, found],
    ],
  };
}

// People, repositories and pull requests that match some words.

import { get } from "../api.js";
import { h } from "../dom.js";
import { back, card, pager, paging, person, section } from "../parts/basics.js";
import { pullRequestTable } from "../parts/pull-requests.js";
import { view } from "../place.js";

export async function search({ q, repo }) {
  const [people, repositories, pullRequests] = await Promise.all([
    get("reviewers", { q: q.replace(/^@/, ""), repo, limit: 12 }),
    get("repositories", { q, limit: 12 }),
    get("pull-requests", { q, repo, ...paging(20) }),
  ]);
  const chips = (id, title, links) =>
    links.length > 0 &&
    section(
      id,
      title,
      null,
      h(
        "ul.chips",
        links.map((link) => h("li", link)),
      ),
    );
  const none = `No pull request${repo ? ` in ${repo}` : ""} has these words in its title, author or number.`;
  return {
    title: "Search",
    content: [
      back(),
      h("h1", "Results for “", h("bdi", q), "”"),
      chips(
        "people",
        "People",
        people.items.map((row) => person(row.login)),
      ),
      chips(
        "repositories",
        "Repositories",
        repositories.items.map((row) => h("a", { href: view({ repo: row.repo }) }, row.repo)),
      ),
      section(
        "pull-requests",
        "Pull requests",
        null,
        card(null, pullRequestTable(pullRequests.items, none), pager(pullRequests)),
      ),
    ],
  };
}

// Small pieces that several views share.

import { h } from "../dom.js";
import { backToOverview, here, pageNumber, view } from "../place.js";
import { duration, listed, number, percent } from "../words.js";

export function section(id, title, aside, ...content) {
  const heading = h(
    "div.section-head",
    h("h2", { id: `${id}-title` }, title),
    aside && h("div.aside", aside),
  );
  return h("section", { id, "aria-labelledby": `${id}-title` }, heading, content);
}

export function card(title, ...content) {
  return h("div.card", { "data-key": [title].flat()[0] }, title && h("h3", title), content);
}

export const nothing = (text) => h("p.nothing", text);
export const stillLoading = () => card(null, nothing("Loading the events…"));
export const back = () => h("a.back", { href: backToOverview() }, "Overview");

/** Initials on a colour of the login's own: a real picture would tell GitHub who is looking. */
export function avatar(login) {
  const hue = [...login.toLowerCase()].reduce(
    (sum, letter) => (sum * 131 + 47 * letter.charCodeAt(0)) % 360,
    7,
  );
  const initials = login
    .match(/(?<![a-z0-9])[a-z0-9]/gi)
    ?.slice(0, 2)
    .join("");
  return h("span.avatar", { style: `--hue: ${hue}`, "aria-hidden": "true", "data-initials": initials });
}

export function person(login, href = view({ reviewer: login.toLowerCase() })) {
  return h("a.person", { href }, avatar(login), h("span", login));
}

export const meter = (share) => h("span.meter", { style: `--share: ${percent(share)}` });

/** A figure leads to what it counts, unless that is nothing. */
export function linked(value, href, format = number) {
  const isNothing = value == null || (value === 0 && format !== duration);
  return isNothing || !href ? format(value) : h("a.counts", { href }, format(value));
}

/** `figure` is a text, or what linked() gives. */
export function tile(label, figure, note) {
  if (figure instanceof Node) figure.ariaLabel = `${label}: ${figure.textContent}`;
  return h("div.tile", h("dt", label), h("dd", h("span.figure", figure), note && h("span.note", note)));
}

const FIRST_MAILED_MERGES = "2019-03-01";

/** Where a script merges, or a list's mail is too old to report merges, none that were seen means unknown. */
export function knownMerges(count, { merges_unreported, witnesses }, day) {
  const isTooOld = day < FIRST_MAILED_MERGES && !witnesses.some((one) => one.startsWith("github"));
  return !count && (isTooOld || merges_unreported === true || merges_unreported.length) ? null : count;
}

export function mergesNote({ merges_unreported: hiding }) {
  const text = `In ${listed(hiding)} hardly any pull request ends as “merged”, as when a script merges, so merges there cannot be counted.`;
  return hiding.length > 0 && h("p.meta.footnote", text);
}

/** Days before the first mail are unknown, not quiet, so nothing is compared with them. */
export const comparable = ({ before, first_event_day }) => first_event_day <= before.first_day;

/** How a figure differs from the window before. Whether more is better is the reader's to judge. */
export function change(now, before, format = number) {
  if (now == null || before == null) return null;
  if (now === before) return h("span.change", "no change");
  const [arrow, word] = now > before ? ["up", "Up"] : ["down", "Down"];
  return h(`span.change.${arrow}`, h("span.unseen", `${word} `), format(Math.abs(now - before)));
}

/** Columns are [heading, cell(row, index), class]. A phone hides the optional ones, but never `sortedBy`. */
export function table(columns, rows, keyOf, sortedBy) {
  const shown = columns
    .filter(Boolean)
    .map(([heading, cell, kind]) => [heading, cell, heading === sortedBy ? "number sorted" : kind]);
  const headings = shown.map(([heading, , kind]) => h("th", { scope: "col", class: kind }, heading));
  const line = (row, index) =>
    h(
      "tr",
      { "data-key": keyOf(row) },
      shown.map(([, cell, kind]) => h("td", { class: kind }, cell(row, index))),
    );
  return h("table", h("thead", h("tr", headings)), h("tbody", rows.map(line)));
}

/** Links that set one parameter of the URL. The first choice is the default. */
export function choices(label, parameter, options, chosen) {
  const link = ([value, text], index) =>
    h(
      "a",
      { href: here({ [parameter]: index && value, page: null }), "aria-current": value === chosen && "true" },
      text,
    );
  return h("nav.segments", { "aria-label": label }, options.map(link));
}

export const chosenOf = (options, value) => (options.find(([name]) => name === value) ?? options[0])[0];

/** What an empty page of a list says. */
export const noneOn = (text) => nothing(pageNumber() > 1 ? "This page is past the end of the list." : text);

export const paging = (size) => ({ limit: size, offset: (pageNumber() - 1) * size });

export function pager(page, size) {
  const at = pageNumber();
  if (at === 1 && !page.next) return null;
  const first = (at - 1) * size;
  const range = page.items.length ? `${number(first + 1)}–${number(first + page.items.length)}` : "None";
  const last = page.total === null ? at : Math.max(Math.ceil(page.total / size), 1);
  const step = (text, to, exists) => h("a", { href: exists && here({ page: to > 1 && to }) }, text);
  const steps = [
    step("Previous", Math.min(at - 1, last), at > 1),
    h("span", range, page.total !== null && ` of ${number(page.total)}`),
    step("Next", at + 1, Boolean(page.next)),
  ];
  return h("nav.pager", { "aria-label": "Pages" }, steps);
}

/** The first few of a list, or all of it when the URL's `more` names it; and the link between the two. */
export function folded(name, items, few, more) {
  const open = more === name;
  const text = open ? "Show fewer" : `Show ${number(items.length - few)}${few ? " more" : ""}`;
  const link = items.length > few && h("a.more", { href: here({ more: !open && name }) }, text);
  return [open ? items : items.slice(0, few), link];
}

/** Pairs of a name and a count, largest first, each over a bar. */
export function tally(counts, label, linkOf = () => null) {
  const ranked = counts.toSorted((a, b) => b[1] - a[1]);
  const line = ([name, count]) =>
    h(
      "li",
      { "data-key": name },
      label(name),
      h("span.count", linked(count, linkOf(name))),
      meter(count / (ranked[0][1] || 1)),
    );
  return h("ol.tally", ranked.map(line));
}

export function filePath(path) {
  const cut = path.lastIndexOf("/") + 1;
  return h(
    "span.path",
    { title: path },
    h("span.folder", path.slice(0, cut)),
    h("span.name", path.slice(cut)),
  );
}

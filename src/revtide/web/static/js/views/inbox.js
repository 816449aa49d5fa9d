// What waits for one person, as one list: what they are most likely to take up comes first.

import { get, rowPath } from "../api.js";
import { h, outward } from "../dom.js";
import { keep, kept, onKept } from "../kept.js";
import { go } from "../navigation.js";
import { avatar, back, card, folded, nothing, person, stillLoading } from "../parts/basics.js";
import { keyOf, waitingList } from "../parts/pull-requests.js";
import { scopeName, view } from "../place.js";
import { counted, number } from "../words.js";

const VISIT_MS = 30 * 60_000;

const redraw = () => dispatchEvent(new Event("keptchange"));
onKept("aside", redraw);

let asksWhoIsReading = false;

export async function inbox({ inbox: named, scope, status, more }) {
  const typed = named || kept("login");
  if (!typed) {
    asksWhoIsReading = true;
    return {
      title: "Inbox",
      content: [back(), h("h1", "What needs you today?"), chooser("Your GitHub login")],
    };
  }
  const found = status.events_loaded && (await get(rowPath("inbox", plain(typed)), scope));
  const login = found ? found.login : typed;
  if (found.is_known && (asksWhoIsReading || !named)) {
    keep("login", login);
    asksWhoIsReading = false;
  }
  const adopt = () => (keep("login", login), redraw());
  const isOthers = found.is_known && kept("login") !== login;
  const heading = h("h1.named", avatar(login), `Inbox of ${login}`);
  return {
    title: `Inbox of ${login}`,
    content: [
      back(),
      h(
        "div.section-head",
        heading,
        h(
          "div.aside",
          isOthers && h("button.go", { onclick: adopt }, "This is me"),
          chooser("Another login"),
        ),
      ),
      found.doubt && found.items.length > 0 && h("p.notice", found.doubt),
      !found ? stillLoading() : found.doubt && !found.items.length ? doubt(found) : lists(found, scope, more),
    ],
  };
}

/** A profile's address has slashes, which a route's part cannot hold. */
const plain = (login) => login.split("/").findLast(Boolean) ?? "-";

function chooser(label) {
  const field = { required: true, maxlength: 100, spellcheck: "false", autocapitalize: "off" };
  const onsubmit = ({ target }) => {
    go(view({ inbox: target.elements[0].value.trim() }));
    target.reset();
  };
  return h(
    "form.chooser",
    { onsubmit },
    h("input", { ...field, placeholder: label, "aria-label": label }),
    h("button.button", "Show the inbox"),
  );
}

function doubt({ doubt, nearest }) {
  const offer = (login) => h("li", person(login, view({ inbox: login })));
  return card(null, nothing(doubt), h("ul.chips.offers", nearest.map(offer)));
}

function lists({ login, items, dormant, unsure }, scope, more) {
  const [isNew, shelf] = [newSinceLastVisit(login, items, scope), shelfOf(login)];
  const [aside, waiting] = [items.filter(shelf.holds), items.filter((item) => !shelf.holds(item))];
  const mark = (item) => isNew(item) && h("span.pill.new", "New");
  const group = (id, title, some, few, controls = () => null) => {
    const [shown, toggle] = folded(id, some, few, more);
    const beside = (item) => h("span.actions", controls(item), outward(item.link, keyOf(item)));
    const heading = title && h("h3", title, h("span.per", ` · ${number(some.length)}`));
    return some.length > 0 && h("div.card", { id }, heading, waitingList(shown, beside, { mark }), toggle);
  };
  const putAside = (item) => h("button.go", { onclick: () => shelf.put(item) }, "Put aside");
  const takeBack = (item) => {
    const onchange = ({ target }) => target.validity.valid && shelf.put(item, target.value);
    return [
      h(
        "label.meta",
        "Until ",
        h("input", { type: "date", min: localDay(1), value: shelf.until(item), onchange }),
      ),
      h("button.go", { onclick: () => shelf.put(item, null) }, "Take back"),
    ];
  };
  const [news, where] = [waiting.filter(isNew).length, scopeName(scope)];
  const besides = [
    aside.length > 0 && `${number(aside.length)} put aside`,
    dormant.length > 0 && counted(dormant.length, "dormant one"),
  ].filter(Boolean);
  return [
    h(
      "p.total",
      waiting.length
        ? counted(waiting.length, "pull request waits", "pull requests wait")
        : "Nothing recent waits",
      where && ` in ${where}`,
      besides.length > 0 && `, besides ${besides.join(" and ")}`,
      news > 0 && `. ${counted(news, "is", "are")} new since your last visit`,
      ".",
    ),
    group(
      "waiting",
      null,
      waiting.filter((item) => !item.older),
      Infinity,
      putAside,
    ),
    group(
      "older",
      "Older",
      waiting.filter((item) => item.older),
      0,
      putAside,
    ),
    group(
      "aside",
      "Put aside, until somebody acts or until the day that you choose",
      aside,
      Infinity,
      takeBack,
    ),
    group("unsure", "Asked, on pull requests that may have ended", unsure, 3),
    group("dormant", "Dormant: open, but long silent", dormant, 0),
  ];
}

/** The browser keeps these by login, as JSON. */
function record(name) {
  try {
    return JSON.parse(kept(name));
  } catch {
    return null;
  }
}

let visit = null;

/** A visit ends with a reload, or after half an hour elsewhere. On the first, nothing is new. */
function newSinceLastVisit(login, items, scope) {
  const seen = record(`seen.${login}`);
  const turns = Object.fromEntries(items.map((item) => [keyOf(item), item.turn]));
  if (visit?.login !== login || Date.now() - visit.at > VISIT_MS) visit = { login, before: seen ?? turns };
  if (!document.hidden) {
    visit.at = Date.now();
    keep(`seen.${login}`, JSON.stringify({ ...(scopeName(scope) && seen), ...turns }));
  }
  const [{ before }, listed] = [visit, new Set(items)];
  return (item) => listed.has(item) && before[keyOf(item)] !== item.turn;
}

/** An item stays aside while its turn is the same and, if it has a day, until that day comes for the reader. */
function shelfOf(login) {
  const shelved = record(`aside.${login}`) ?? {};
  const until = (item) => shelved[keyOf(item)].until;
  return {
    until,
    holds: (item) => shelved[keyOf(item)]?.turn === item.turn && (!until(item) || until(item) > localDay(0)),
    put(item, day = "") {
      shelved[keyOf(item)] = day === null ? undefined : { turn: item.turn, until: day };
      keep(`aside.${login}`, JSON.stringify(shelved));
      redraw();
    },
  };
}

const localDay = (ahead) => new Date(Date.now() + ahead * 86_400_000).toLocaleDateString("sv");

// Whole pages with nothing to count: what is the matter, and what to do next.

import { offerToken } from "../connection.js";
import { h } from "../dom.js";
import { day, sentence } from "../words.js";

const message = (title, ...content) =>
  h(
    "div.card.message",
    h("img", { src: "static/icon.svg", alt: "", width: 48, height: 48 }),
    h("h1", title),
    content,
  );

export const loading = () => message("Loading…", h("p", "The page fills in once every row has been read."));

export function empty({ as_of }) {
  const step = (text, command) => h("li", text, h("pre", h("code", command)));
  return message(
    "No pull requests yet",
    h("p", "This page fills in by itself as events arrive. If no feed is running yet, start one."),
    h(
      "ul.steps",
      step("Follow an Apache project", "revtide ingest --follow asf:maven"),
      step("Or a repository on GitHub", "revtide ingest --follow github:OWNER/REPO"),
      step("Or read an archive that you have", "revtide ingest dev.mbox"),
    ),
    h(
      "p.meta",
      "Give it the same ",
      h("code", "--db"),
      " or ",
      h("code", "--broker"),
      " as this server. On Kafka, ",
      h("code", "revtide worker"),
      " must be running too.",
      as_of && ` Events after ${day(as_of)} are left out.`,
    ),
  );
}

/** Only the server's own sentences are passed on. A browser's or a proxy's would tell a reader nothing. */
export function failure({ status, message: detail }) {
  const missing = /^there is no '(.*)' among the /s.exec(detail);
  const [title, text] =
    status === 404
      ? [
          "Not found",
          missing
            ? `Nothing about ${missing[1]} has been read`
            : detail || "There is nothing at this address",
        ]
      : status === 422
        ? [
            "This address has a mistake",
            detail.replace(/^(\w+): (?:Input|String) /, "The $1 ").replace(/^\w+: /, ""),
          ]
        : status === 503 && detail
          ? ["Not available just now", `${sentence(detail)} The page keeps trying`]
          : [
              "This could not be shown",
              `The server ${status ? "reported a failure" : "did not answer"}. The page keeps trying`,
            ];
  return message(title, h("p", sentence(text)), h("a.button", { href: "?" }, "Go to the overview"));
}

const LOCKS = {
  missing: "Whoever runs it set one as REVTIDE_TOKEN or in a token file. This browser will remember it.",
  refused: "That token was not accepted.",
  replaced: "The token that this browser had has been replaced.",
};

export function signIn(lock) {
  const field = {
    type: "password",
    required: true,
    pattern: "[ -~]+",
    autocomplete: "current-password",
    "aria-label": "Token",
  };
  const onsubmit = ({ target }) => {
    offerToken(target.elements[0].value.trim());
    target.reset();
  };
  return message(
    "This server needs its token",
    lock === "missing" ? h("p", LOCKS[lock]) : h("p.refused", { role: "alert" }, LOCKS[lock]),
    h("form.sign-in", { onsubmit }, h("input", field), h("button.button", "Open the dashboard")),
  );
}

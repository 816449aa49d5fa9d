// Whole pages with nothing to count: what is the matter, and what to do next.

import { hasToken } from "../api.js";
import { h } from "../dom.js";
import { day } from "../words.js";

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
    h(
      "p",
      "This page fills in by itself as notification mail arrives. If no feed is running yet, start one.",
    ),
    h(
      "ul.steps",
      step("Follow an Apache list", "revtide ingest --follow dev@maven.apache.org"),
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

export function failure(error) {
  const title = error.status === 404 ? "Not found" : "This could not be shown";
  return message(
    title,
    h("p", `${error.message[0]?.toUpperCase()}${error.message.slice(1)}.`),
    h("a.button", { href: "?" }, "Go to the overview"),
  );
}

export function signIn() {
  const field = {
    type: "password",
    required: true,
    pattern: "[ -~]+",
    autocomplete: "current-password",
    "aria-label": "Token",
  };
  return message(
    "This server needs its token",
    hasToken()
      ? h("p.refused", { role: "alert" }, "That token was not accepted.")
      : h("p", "Whoever runs it set one as REVTIDE_TOKEN or in a token file. This browser will remember it."),
    h("form.sign-in", h("input", field), h("button.button", "Open the dashboard")),
  );
}

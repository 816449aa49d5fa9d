// Follows links without a reload, and keeps the reader's place: how far they have scrolled, and their focus.

import { focusWithin } from "./dom.js";
import { here, place, subject, view } from "./place.js";

const RESTING_MS = 200;

const [main, picker, searchBox] = ["main", "repo", "search"].map((id) => document.getElementById(id));

let draw;
let shown = { address: null, subject: subject() };
let arrival = history.state?.spot;

/** The address whose content is on the screen, and its subject. */
export const showing = () => shown;

/** `aim` is a spot to return to, or `reveal`, which gives the element to bring into view. */
export function go(address, { replace = false, ...aim } = {}) {
  noteSpot();
  const overview = subject()
    ? history.state?.overview
    : { address: location.search, spot: history.state?.spot };
  history[replace ? "replaceState" : "pushState"]({ overview }, "", address);
  arrival = aim;
  draw();
}

function noteSpot() {
  if (shown.address !== location.search) return;
  const link = document.activeElement.getAttribute("href");
  const spot = { top: scrollY, link, nth: linksTo(link).indexOf(document.activeElement) };
  history.replaceState({ ...history.state, spot }, "");
}

const linksTo = (address) => [...main.querySelectorAll(`a[href="${CSS.escape(address)}"]`)];

/** To be called after each drawing. A message has no address, and the place then waits for the content. */
export function arrive(isContent) {
  const { top, link, nth, reveal } = (isContent && arrival) || {};
  const returnsTo = linksTo(link)[nth];
  const isElsewhere = shown.subject !== subject();
  if (isElsewhere && document.activeElement !== searchBox) (returnsTo || main).focus({ preventScroll: true });
  if (top !== undefined || isElsewhere) scrollTo(0, top ?? 0);
  const part = reveal?.();
  if (part) {
    const { top: edge } = part.getBoundingClientRect();
    if (edge < covered() || edge > innerHeight / 2) part.scrollIntoView();
    focusWithin(part.querySelector("tbody, ol, ul") ?? part);
  }
  if (isContent) arrival = null;
  shown = { address: isContent ? location.search : null, subject: subject() };
}

export function startNavigating(drawPage) {
  draw = drawPage;
  history.scrollRestoration = "manual";
  addEventListener("click", followLink);
  addEventListener("popstate", () => {
    searchBox.value = place().q ?? "";
    arrival = history.state?.spot;
    draw();
  });
  addEventListener("scroll", atRest(noteSpot));
  addEventListener("pagehide", noteSpot);
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
    event.preventDefault();
    searchBox.focus();
  });
  addEventListener("submit", (event) => event.preventDefault());
  searchBox.addEventListener(
    "input",
    atRest(() => go(view({ q: searchBox.value.trim() }), { replace: Boolean(place().q) })),
  );
  watchPicker();
  const observer = new ResizeObserver(uncoverFocus);
  for (const part of document.querySelectorAll(".bar, #notices")) observer.observe(part);
}

function followLink(event) {
  const link = event.target.closest("a[href^='?']");
  if (!link || event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const paged = link.closest(".pager")?.parentElement;
  const reveal = () => paged ?? (link.dataset.reveals && document.getElementById(link.dataset.reveals));
  go(link.href, link.matches(".back") ? history.state?.overview?.spot : { reveal });
}

/** A key that moves through a closed picker changes its value at once, but only Enter or Tab chooses. */
function watchPicker() {
  const choose = () => {
    delete picker.dataset.browsing;
    const { repo, project } = place(picker.value);
    go(here({ repo, project, pr: null, page: null, file: null }));
  };
  let isKeyDown = false;
  picker.addEventListener("keydown", (event) => {
    if (picker.dataset.browsing && ["Enter", "Tab"].includes(event.key)) {
      if (event.key === "Enter") event.preventDefault();
      return choose();
    }
    isKeyDown = /^(Arrow|Page|Home$|End$|\S$)/.test(event.key) && !event.altKey;
  });
  for (const type of ["keyup", "pointerdown"]) picker.addEventListener(type, () => (isKeyDown = false));
  picker.addEventListener("change", () => {
    if (isKeyDown && !picker.matches(":is(:open)")) picker.dataset.browsing = "true";
    else choose();
  });
  picker.addEventListener("blur", () => picker.dataset.browsing && delete picker.dataset.browsing && draw());
}

/** The height of what stays at the top of the screen. On a phone the bar scrolls away. */
function covered() {
  const heights = [".top", "#notices"].map((part) => document.querySelector(part).offsetHeight);
  return Math.max(...heights);
}

function uncoverFocus() {
  const focused = document.activeElement;
  document.documentElement.style.setProperty("--covered", `${covered()}px`);
  const { top, bottom } = focused.getBoundingClientRect();
  if (focused !== main && main.contains(focused) && bottom > 0 && top < covered())
    focused.scrollIntoView({ block: "nearest" });
}

function atRest(act) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(act, RESTING_MS);
  };
}

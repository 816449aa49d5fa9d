// Numbers, days, durations and names as people read them. What is unknown is a dash.

export const WITNESSES = {
  mail: "a list’s mail",
  github_mail: "GitHub’s own mail",
  github_api: "GitHub’s API",
  github_webhook: "GitHub’s webhooks",
  other: "another program’s events",
};

const UNKNOWN = "–";
const inUtc = (options) => new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", ...options });
const DAY = inUtc({ day: "numeric", month: "short", year: "numeric" });
const SHORT_DAY = inUtc({ day: "numeric", month: "short" });
const MONTH = inUtc({ month: "long", year: "numeric" });
const CLOCK = inUtc({ hour: "2-digit", minute: "2-digit" });

export const number = (value) => value?.toLocaleString("en-GB") ?? UNKNOWN;
export const percent = (share) => `${Math.round(share * 100)}%`;
export const counted = (count, noun, plural = `${noun}s`) =>
  `${number(count)} ${count === 1 ? noun : plural}`;

/** "a", "a and b", "a, b, c and 2 more". */
export function listed(names, most = 3) {
  const shown =
    names.length > most ? [...names.slice(0, most), `${number(names.length - most)} more`] : names;
  return new Intl.ListFormat("en-GB").format(shown);
}

export const day = (iso) => (iso ? DAY.format(new Date(iso)) : UNKNOWN);
export const shortDay = (iso) => SHORT_DAY.format(new Date(iso));
export const moment = (iso) => (iso.includes("T") ? `${day(iso)}, ${CLOCK.format(new Date(iso))}` : day(iso));
export const daysBetween = (from, to) =>
  (new Date(to.slice(0, 10)) - new Date(from.slice(0, 10))) / 86_400_000;

/** By a whole window, and by at least a week. */
export const isLongBefore = (from, to, window) => daysBetween(from, to) >= Math.max(parseInt(window), 7);

export function period({ first_day, last_day }) {
  return first_day === last_day ? day(last_day) : `${shortDay(first_day)} – ${day(last_day)}`;
}

/** Of 2024-06, 2024-W23 or 2024-06-01..2024-06-30. */
export function periodName(name) {
  const [first_day, last_day] = name.split("..");
  if (last_day) return period({ first_day, last_day });
  const [year, week] = name.toUpperCase().split("-W");
  return week ? `week ${Number(week)} of ${year}` : MONTH.format(new Date(name));
}

/** A backlog, marked if its row says that it is a lower bound. */
export const atLeast = (count, row) => `${row.backlog_is_lower_bound ? "≥\u202f" : ""}${number(count)}`;

/** Only a plain word gets a capital, since a path or a login must stay as it is. */
export const sentence = (text) =>
  text.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1)).replace(/[^.?)]$/, "$&.");

export const span = (window) => (window === "1d" ? "day" : `${parseInt(window)} days`);

export function duration(seconds) {
  if (seconds == null) return UNKNOWN;
  const rounded = (value) => Number(value.toFixed(value < 10 ? 1 : 0));
  if (seconds < 60) return `${Math.round(seconds)} s`;
  if (seconds < 3600) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${rounded(seconds / 3600)} h`;
  return `${rounded(seconds / 86_400)} days`;
}

export function ago(iso) {
  const minutes = Math.floor((Date.now() - new Date(iso)) / 60_000);
  if (!iso.includes("T") || minutes < -5 || minutes >= 48 * 60) return moment(iso);
  if (minutes < 1) return "just now";
  return `${minutes < 60 ? counted(minutes, "minute") : counted(Math.floor(minutes / 60), "hour")} ago`;
}

// Everything that a person chose is in the URL, so every control is a link and any view can be shared.

/** As a period, it stands for whichever window is chosen. */
export const WINDOW = "window";
export const EVERYWHERE = { repo: null, project: null };

export function place(address = location.search) {
  const chosen = new URLSearchParams(address);
  return { ...Object.fromEntries(chosen), repo: chosen.getAll("repo").join(",").toLowerCase() };
}

export function query(parameters) {
  return "?" + new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
}

/** This view, with something changed. */
export const here = (changes) => query({ ...place(), ...changes });

/** Another view, of the same window and repositories. */
export function view(choices = {}) {
  const { window, repo, project } = place();
  return query({ window, repo, project, ...choices });
}

/** The list of the pull requests that pass these filters of the API. */
export const listOf = (filters) => view({ view: "pull-requests", ...filters });

/** The list behind a figure: of WINDOW, of a step or a row of history, or with null of all time. */
export function behind(figure, days, filters = {}) {
  const period = days?.first_day ? (days.period ?? `${days.first_day}..${days.last_day}`) : days;
  return listOf({ period, as_it_stood: days?.as_it_stood, figure, ...filters });
}

export const peopleBehind = (figure, days, filters) =>
  behind(figure, days, { ...filters, view: "reviewers" });

export const pageNumber = () => Math.min(Math.max(parseInt(place().page) || 1, 1), 1e6);

export const scopeName = ({ project, repo }) =>
  [project, repo?.replaceAll(",", ", ")].filter(Boolean).join(", ");

/** Differs between two places when one is not merely the other, narrowed or paged. The overview's is empty. */
export function subject(address) {
  const { view, pr, reviewer, inbox, q } = place(address);
  return [view, pr, reviewer, inbox, q && "search"].filter(Boolean).join(" ");
}

/** The overview with the choices that the reader left it with. */
export function backToOverview() {
  const { measure, unit, state, sort, more, page, ...left } = place(history.state?.overview?.address ?? "");
  const isSameScope = scopeName(left) === scopeName(place());
  return view({ measure, unit, state, sort, more, page: isSameScope && page });
}

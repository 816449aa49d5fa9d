// Everything that a person chose is in the URL, so every control is a link and any view can be shared.

export const place = () => Object.fromEntries(new URLSearchParams(location.search));

export function query(parameters) {
  return "?" + new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
}

/** This view, with something changed. */
export const here = (changes) => query({ ...place(), ...changes });

/** Another view, in the same window and repository. */
export function view(choices = {}) {
  const { window, repo } = place();
  return query({ window, repo, ...choices });
}

export const pageNumber = () => Math.min(Math.max(parseInt(place().page) || 1, 1), 1e6);

/** Differs between two places when one is not merely the other, narrowed or paged. */
export function subject() {
  const { pr, reviewer, q } = place();
  return JSON.stringify([pr, reviewer, Boolean(q)]);
}

"""What the queue and the attention list both say of the repositories that a reader chose."""

import json
from collections.abc import Callable, Collection
from difflib import get_close_matches

from revtide.model.selection import Scope
from revtide.store import Query, Store
from revtide.support.text import listed

Command = Callable[[str], str]
"""Makes a command line of its arguments."""


def bare(arguments: str) -> str:
    """For a reader elsewhere, who names the store in their own way."""
    return f"revtide {arguments}"


def where(scope: Scope | None) -> str:
    return f" in {scope}" if scope else ""


def doubt_about(store: Store, scope: Scope) -> str | None:
    """Why an answer for these repositories may lack what was asked for."""
    if store.as_of is None:
        return "Nothing has been aggregated yet."
    known = store.column("repositories", "repo")
    named = () if scope.project else scope.patterns  # A project may list repositories that have no mail yet.
    unknown = [name for name in named if not any(map(Scope(name).covers, known))]
    if not any(map(scope.covers, known)):
        unknown = [str(scope)]
    if not unknown:
        return None
    near = get_close_matches(unknown[0], known, cutoff=0.8)
    hint = f" Did you mean {listed(near, 'or')}?" if near else ""
    return f"There is no pull request{f' in {listed(unknown)}' if scope else ''} up to {store.as_of}.{hint}"


def mergers_in(store: Store, repos: Collection[str]) -> dict[str, dict[str, int]]:
    """For each repository, who merged how often in the longest window, the busiest first."""
    mergers = f"windows.{store.rules.windows[-1]}.top_mergers"
    found = store.values("repositories", ["repo", mergers], Query(keys=list(repos)))
    return {repo: json.loads(counts) for repo, counts in found}

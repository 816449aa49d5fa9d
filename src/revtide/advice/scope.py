"""What a reader chose to look at: some repositories, or some days."""

import json
import re
from collections.abc import Callable, Collection
from datetime import date
from difflib import get_close_matches

from revtide.model.selection import Scope
from revtide.store import Query, Store
from revtide.support.errors import RevtideError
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
    if not store.count("repositories", Query(scope)):
        unknown = [str(scope)]
    else:
        named = (
            () if scope.project else scope.patterns
        )  # A project may list repositories that have no mail yet.
        unknown = [name for name in named if not store.count("repositories", Query(Scope(name)))]
    if not unknown:
        return None
    near = get_close_matches(
        unknown[0], [repo for (repo,) in store.values("repositories", ["repo"])], cutoff=0.8
    )
    hint = f" Did you mean {listed(near, 'or')}?" if near else ""
    return f"There is no pull request{f' in {listed(unknown)}' if scope else ''} up to {store.as_of}.{hint}"


def mergers_in(store: Store, repos: Collection[str]) -> dict[str, dict[str, int]]:
    """For each repository, who merged how often in the longest window, the busiest first."""
    mergers = f"windows.{store.rules.windows[-1]}.top_mergers"
    found = store.values("repositories", ["repo", mergers], Query(keys=list(repos)))
    return {repo: json.loads(counts) for repo, counts in found}


def first_day_since(typed: str | None, today: date | None) -> date | None:
    """Of a day, or of a window that ends today, such as ``7d``."""
    if typed is None:
        return None
    if window := re.fullmatch(r"([1-9][0-9]{0,4})d", typed := typed.strip().lower()):
        return today and date.fromordinal(today.toordinal() - int(window[1]) + 1)
    try:
        return date.fromisoformat(typed)
    except ValueError:
        raise RevtideError(
            f"since: {typed!r} is neither a day, as in 2024-06-24, nor days, as in 7d"
        ) from None

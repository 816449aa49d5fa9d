"""People: everyone whom a row names, and a reviewer's figures in some repositories only."""

from collections.abc import Collection, Sequence

from pydantic import BaseModel

from revtide.model.events import GHOST
from revtide.model.rows import Reviewer, ReviewerRepo, ReviewerWindow
from revtide.model.selection import Scope
from revtide.store import Query, Store

_SUMS = [name for name in ReviewerRepo.model_fields if name != "windows"]
_WINDOW_SUMS = [name for name in ReviewerWindow.model_fields if name != "median_response_seconds"]


class Person(BaseModel):
    login: str
    is_bot: bool


def people(store: Store, words: Sequence[str]) -> list[Person]:
    """The reviewers and authors whose login holds every word. An exact match is first, then the busiest."""
    reviewers = store.column("reviewers", "login", Query(order=["-review_comments"]))
    authors = store.column("pull-requests", "DISTINCT author", Query(sql="author NOT NULL", order=["author"]))
    found = [
        Person(login=login, is_bot=store.rules.is_bot(login))
        for login in dict.fromkeys(reviewers + authors)
        if login != GHOST and all(word in login for word in words)
    ]
    return sorted(found, key=lambda person: person.login not in words)


def silent_author(store: Store, login: str) -> Reviewer | None:
    """A row of zeros, if this login has opened a pull request. The topic has none for them."""
    if login == GHOST or not (store.as_of and store.count("pull-requests", Query(where={"author": login}))):
        return None
    quiet = ReviewerWindow(review_comments=0, pull_requests=0, median_response_seconds=None)
    return Reviewer(
        login=login, is_bot=store.rules.is_bot(login), as_of=store.as_of, review_comments=0, author_replies=0,
        pull_requests=0, approved=None, changes_requested=None, first_day=None, last_day=None, repos={},
        top_files={}, awaiting=0, windows=dict.fromkeys(store.rules.windows, quiet),
    )  # fmt: skip


def narrowed(row: Reviewer, scope: Scope) -> Reviewer | None:
    """The row as if there were no other repositories, or None if the person has no part in these.

    What the row does not give for each repository is null or empty: verdicts, days, files, a median
    over several repositories, and the windows of someone who is in many hundreds.
    """
    repos = {name: repo for name, repo in row.repos.items() if scope.covers(name)}
    if len(repos) == len(row.repos):
        return row
    if not repos:
        return None
    known = [repo.windows for repo in repos.values() if repo.windows is not None]
    names = row.windows if len(known) == len(repos) else ()
    windows = {name: _window([one[name] for one in known], row.windows[name]) for name in names}
    sums = {name: sum(getattr(repo, name) for repo in repos.values()) for name in _SUMS}
    untold = dict.fromkeys(("approved", "changes_requested", "first_day", "last_day"))
    return row.model_copy(update=sums | untold | {"repos": repos, "top_files": {}, "windows": windows})


def _window(parts: Collection[ReviewerWindow], whole: ReviewerWindow) -> ReviewerWindow:
    sums = {name: sum(getattr(part, name) for part in parts) for name in _WINDOW_SUMS}
    medians = {part.median_response_seconds for part in parts} - {None}
    if sums["review_comments"] == whole.review_comments:
        medians = {whole.median_response_seconds}
    return ReviewerWindow(**sums, median_response_seconds=medians.pop() if len(medians) == 1 else None)

"""Everyone whom a row names, whether or not they ever reviewed."""

from collections.abc import Sequence

from pydantic import BaseModel

from revtide.model.rows import Reviewer, ReviewerWindow
from revtide.store import Query, Store


class Person(BaseModel):
    login: str
    is_bot: bool


def people(store: Store, words: Sequence[str]) -> list[Person]:
    """The reviewers and authors whose login holds every word. An exact match is first, then the busiest."""
    reviewers = store.values("reviewers", ["login"], Query(order=["-review_comments"]))
    authors = store.values(
        "pull-requests", ["DISTINCT author"], Query(sql="author NOT NULL", order=["author"])
    )
    logins = dict.fromkeys(login for (login,) in reviewers + authors if all(word in login for word in words))
    rules = store.rules
    found = [
        Person(login=one, is_bot=rules.is_bot(one))
        for one in logins
        if rules.is_person(one) or rules.is_bot(one)
    ]
    return sorted(found, key=lambda person: person.login not in words)


def silent_author(store: Store, login: str) -> Reviewer | None:
    """A row of zeros, if this login has opened a pull request. The topic has none for them."""
    if not (store.as_of and store.count("pull-requests", Query(where={"author": login}))):
        return None
    is_bot = store.rules.is_bot(login)
    if not (is_bot or store.rules.is_person(login)):
        return None
    quiet = ReviewerWindow(review_comments=0, pull_requests=0, median_response_seconds=None)
    return Reviewer(
        login=login, is_bot=is_bot, as_of=store.as_of, review_comments=0, author_replies=0, pull_requests=0,
        approved=None, changes_requested=None, first_day=None, last_day=None, repos={}, top_files={},
        awaiting=0, windows=dict.fromkeys(store.rules.windows, quiet),
    )  # fmt: skip

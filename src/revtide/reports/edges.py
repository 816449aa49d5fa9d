"""Who reviewed whose work, as a table that graph tools load."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import groupby

from pydantic import BaseModel

from revtide.stages.pull_request_state import PullRequestState


class Edge(BaseModel):
    """The first three repeat ``reviewer``, ``author`` and ``comments``, as Gephi and networkx name them."""

    source: str
    target: str
    weight: int
    reviewer: str
    author: str
    repo: str
    month: str | None
    pull_requests: int
    comments: int


def edges(pull_requests: Iterable[PullRequestState]) -> Iterator[Edge]:
    """The pull requests come by repository. One whose author is unknown has no edge."""
    for repo, some in groupby(pull_requests, lambda one: one.repo):
        comments: Counter[tuple[str, str, str]] = Counter()
        reviewed: Counter[tuple[str, str, str]] = Counter()
        for pull_request in some:
            found = _comments(pull_request)
            comments.update(found)
            reviewed.update(found.keys())
        for (month, reviewer, author), count in sorted(comments.items()):
            yield Edge(
                source=reviewer,
                target=author,
                weight=count,
                reviewer=reviewer,
                author=author,
                repo=repo,
                month=month or None,
                pull_requests=reviewed[month, reviewer, author],
                comments=count,
            )


def _comments(pull_request: PullRequestState) -> Counter[tuple[str, str, str]]:
    """By month, reviewer and author."""
    found: Counter[tuple[str, str, str]] = Counter()
    if author := pull_request.author:
        for login, speaker in pull_request.reviewers.items():
            for day, count in speaker.days.items():
                found[f"{date.fromordinal(day):%Y-%m}" if day else "", login, author] += count
    return found

"""The pull requests that a report points to."""

from typing import Generic, NamedTuple, TypeVar

from revtide.model.keys import number_of
from revtide.stages.pull_request_state import PullRequestState


class Cited(NamedTuple):
    repo: str
    number: int
    title: str | None
    author: str | None

    @classmethod
    def of(cls, pull_request: PullRequestState) -> "Cited":
        number = number_of(pull_request.key)
        return cls(pull_request.repo, number, pull_request.title, pull_request.author)


class Wait(NamedTuple):
    pull_request: Cited
    since: int
    reviewers: list[str]


T = TypeVar("T", Cited, Wait, str)


class Longest(Generic[T]):
    """Counts what it is given and keeps only the largest; of equals, the first by repository and number."""

    def __init__(self, limit: int) -> None:
        self.count, self._limit = 0, limit
        self._kept: list[tuple[int, T]] = []

    def add(self, size: int, item: T) -> None:
        self.count += 1
        self._kept.append((-size, item))
        if len(self._kept) > 2 * self._limit:
            self._kept = sorted(self._kept)[: self._limit]

    def kept(self) -> list[tuple[int, T]]:
        return [(-size, item) for size, item in sorted(self._kept)[: self._limit]]

"""Deals a long thread's contribution over several parts, so that none grows without bound."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import TypeVar

from revtide.stages.pull_request_state import PullRequestState

K = TypeVar("K")

ENTRIES_PER_PART = 500


def is_long(pull_request: PullRequestState) -> bool:
    """Once true it stays so, since copies are only ever added."""
    return len(pull_request.copies) > ENTRIES_PER_PART


def by_speaker(pull_request: PullRequestState) -> Iterator[tuple[str, list[str]]]:
    """The name of each part, and whose comments go into it. The first part bears the pull request's key."""
    if is_long(pull_request):
        yield pull_request.key, []
        for login in pull_request.logins:
            yield f"{pull_request.key}@{login}", [login]
    else:
        yield pull_request.key, list(pull_request.speakers)


def in_slices(
    pull_request: PullRequestState, counts: Mapping[K, int], most: int
) -> Iterator[tuple[str, dict[K, int]]]:
    """The name and entries of each further part that ``most`` entries would need. Some may be empty."""
    entries = iter(counts.items())
    for start in range(0, most, ENTRIES_PER_PART):
        yield f"{pull_request.key}+{start}", dict(islice(entries, ENTRIES_PER_PART))

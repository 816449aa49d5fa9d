"""Reads the events topic for advice that a reader computes."""

from collections.abc import Callable
from contextlib import aclosing
from functools import cache

from revtide.model.keys import repo_of
from revtide.model.rules import Rules
from revtide.model.selection import Scope
from revtide.runners import Reader


def keys_in(scope: Scope, rules: Rules) -> Callable[[str], bool]:
    """Whether an event's key is in those repositories, under any of their names."""
    present = scope.renamed(rules.renamed_repos)

    @cache
    def covers(repo: str) -> bool:
        return present.covers(rules.renamed_repos.get(repo, repo))

    return lambda key: covers(repo_of(key))


async def read_events(
    reader: Reader, rules: Rules, scope: Scope, take: Callable[[list[bytes]], None]
) -> None:
    """Hands over the JSON of the events in those repositories, in batches."""
    wants = keys_in(scope, rules)
    async with aclosing(reader.read(["events"])) as batches:
        async for batch in batches:
            take([value for _, key, value in batch.changes if value and wants(key)])

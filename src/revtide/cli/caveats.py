"""What a figure in a terminal rests on: a mark beside it, and a sentence below."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from revtide.advice.bots import read_warning
from revtide.cli.terminal import say
from revtide.model.rows import Repository, Reviewer
from revtide.model.rules import Rules
from revtide.model.selection import Scope
from revtide.runners import Reader
from revtide.support.errors import UnavailableError
from revtide.support.text import counted, listed

LOWER_BOUND = "A backlog with ≥ is a lower bound: the mail began after some pull requests did."
NUMBER_REUSED = "An earlier pull request had the same number, and is left out."


def at_least(count: int, is_lower_bound: bool) -> str:
    return f"{'≥' * is_lower_bound}{count:,}"


def merges(count: int, unreported: bool) -> str:
    return "?" if unreported and not count else at_least(count, unreported)


def merging_by_script(repositories: Iterable[Repository]) -> list[str]:
    return sorted(repository.repo for repository in repositories if repository.merges_unreported)


def unreported_merges(repos: list[str]) -> Iterator[str]:
    if repos:
        yield (
            f"Merges are not known in {listed(repos)}: the mail calls nearly every end closed,"
            " as it does where a script merges."
        )


def unknown_authors(reviewers: Iterable[Reviewer]) -> Iterator[str]:
    if count := sum(reviewer.author_unknown for reviewer in reviewers):
        yield (
            f"{counted(count, 'comment is', 'comments are')} on pull requests of unknown author,"
            " where a reply cannot be told from a review."
        )


async def warn_of_bots(reader: Reader, rules: Rules, scope: Scope, top: Collection[str]) -> None:
    with suppress(UnavailableError):  # Someone may read the rows and have no right to the events.
        if top and (warning := await read_warning(reader, rules, scope, top)):
            say(warning)

"""``revtide suggest``"""

import re
from typing import Annotated

import typer

from revtide.advice.replay import Suggestion
from revtide.advice.suggestion_backtest import (
    BASELINE_DAYS,
    PLACES,
    WARM_UP,
    Result,
    Trial,
    result_of,
    trials,
)
from revtide.advice.suggestions import WITHOUT_TEXT, Suggester
from revtide.cli.options import RULES, STORE, with_settings
from revtide.cli.output import Column, chosen_format, print_records, print_table
from revtide.cli.terminal import say
from revtide.model.selection import Scope, Selection
from revtide.runners import open_store
from revtide.settings import Settings
from revtide.store import Query, Store
from revtide.support.errors import RevtideError
from revtide.support.text import counted

_TABLE_ROWS = 5
_SUGGESTION_COLUMNS = (
    Column("Ask", lambda one: one.login, words=True),
    Column("Score", lambda one: f"{one.score:.2f}"),
    Column("Why", lambda one: one.reasons, words=True, wraps=True),
)


@with_settings(
    "backtest", "format", "repo", "limit", "as_of", *STORE, *RULES,
    describe={
        "format": "table, jsonl or csv. Default: table.",
        "limit": f"How many people the table shows: {_TABLE_ROWS} if this is not given, and 10 at most.",
    },
)  # fmt: skip
def suggest(
    settings: Settings,
    pull_request: Annotated[
        str | None, typer.Argument(metavar="PULL_REQUEST", help="owner/repo#N, its URL, or its number.")
    ] = None,
) -> None:
    """Rank the people to ask for a review.

    \b
    Examples:
      revtide suggest 'apache/maven#136'
      revtide suggest --backtest
      revtide suggest --backtest --repo apache/maven --format jsonl
    """
    style = chosen_format(settings)
    if bool(pull_request) == settings.backtest:
        raise RevtideError("give either a pull request, as in 'apache/maven#136', or --backtest")
    if pull_request:
        _suggest(settings, pull_request, style)
    else:
        _backtest(settings, style)


def _suggest(settings: Settings, typed: str, style: str) -> None:
    parts = re.fullmatch(r"(?:([^#*]+)#|#?)0*([0-9]{1,10})", Selection(key=typed).key or "")
    if not parts:
        raise RevtideError(f"{typed!r} is not a pull request: write owner/repo#N, as in 'apache/maven#136'")
    scope = Scope(parts[1]) if parts[1] else settings.scope()
    with open_store(settings, ["pull-requests", "repositories", "events"], scope, present=True) as store:
        key = _find(store, scope.renamed(store.rules.renamed_repos), int(parts[2]), typed.strip())
        people, moment, reviewed, caveats = Suggester().suggest(store, key)
    if style != "table":
        print_records(Suggestion, people, style)
    elif people:
        shown = people[: settings.limit if "limit" in settings.model_fields_set else _TABLE_ROWS]
        done = [one.login for one in shown if one.login in reviewed]
        notes = [f"Reviewed by: {', '.join(done)}."] if done else []
        print_table(f"Whom to ask about {key}, {moment}", _SUGGESTION_COLUMNS, shown, notes)
    for caveat in caveats:
        say(caveat)
    if not people:
        say(f"Nobody can be suggested for {key}: no dated event shows anyone else active there, {moment}.")


def _find(store: Store, scope: Scope, number: int, typed: str) -> str:
    found = store.column("pull-requests", "key", Query(scope, where={"number": number}))
    if not found:
        raise RevtideError(f"nothing is known of the pull request {typed}, up to the as-of day")
    if len(found) > 1:
        raise RevtideError(
            f"several repositories have that number: name one, as in {', '.join(found[:_TABLE_ROWS])}"
        )
    return str(found[0])


def _backtest(settings: Settings, style: str) -> None:
    with open_store(settings, ["repositories", "events"], settings.scope()) as store:
        scope = settings.scope().renamed(store.rules.renamed_repos)
        repos = store.column("repositories", "repo", Query(scope))
        tried = [trials(store, repo) for repo in repos]
    if dropped := sum(dropped for _, dropped in tried):
        say(f"{counted(dropped, 'description was', 'descriptions were')} not stored, {WITHOUT_TEXT}")
    if style != "table":
        print_records(Trial, (trial for some, _ in tried for trial in some), style)
    elif result := result_of([some for some, _ in tried]):
        _print_result(result, f"{len(repos):,} repositories" if len(repos) > 1 else repos[0])
    else:
        say("There is nothing to test on: it takes pull requests with an opening mail and a review.")


def _print_result(result: Result, where: str) -> None:
    labels = [f"A real reviewer is {'first' if k == 1 else f'among the first {k}'}" for k in PLACES]
    ours, baseline = ((*score.hits, score.busiest) for score in (result.suggested, result.most_active))
    columns = (
        Column("", lambda row: row[0], words=True, wraps=True),
        Column("Suggested", lambda row: f"{row[1]:.1%}"),
        Column(f"Most active in\nthe last {BASELINE_DAYS} days", lambda row: f"{row[2]:.1%}"),
    )
    print_table(
        f"Back-test on {counted(result.pull_requests, 'pull request')} of {where}",
        columns,
        zip([*labels, "First places of the busiest person"], ours, baseline, strict=True),
        [
            "",
            "Each was ranked from what was known at its opening. Left out are those that nobody reviewed, "
            f"and each repository's first {WARM_UP}, or its first half if that is fewer. "
            "Bots count on neither side.",
        ],
    )

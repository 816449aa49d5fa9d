"""``revtide inbox``"""

from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from revtide.advice import attention
from revtide.advice import inbox as queues
from revtide.advice.attention import Attention, AttentionItem, attention_of
from revtide.advice.inbox import Inbox, InboxItem, inbox_of
from revtide.advice.scope import where
from revtide.cli.options import RULES, STORE, with_settings
from revtide.cli.output import Column, chosen_format, days, print_records, print_table
from revtide.cli.terminal import say
from revtide.model.selection import Scope
from revtide.runners import open_store
from revtide.settings import Settings
from revtide.support.errors import RevtideError
from revtide.support.text import counted

Login = Annotated[
    str | None,
    typer.Argument(
        metavar="LOGIN",
        help="A GitHub login. Without one, the project's attention list.",
        show_default=False,
    ),
]
# No setting, since the `since` of a settings file is the month from which archives are read.
Since = Annotated[
    str | None,
    typer.Option(
        metavar="DAY", help="Only what became yours since then, as 2024-06-24 or 7d.", show_default=False
    ),
]


@with_settings(
    "format", "repo", "reason", "older", "dormant", "needs", "longest_first", "backtest", "limit", "as_of",
    *STORE, *RULES,
    describe={
        "format": "table (the first rows), or jsonl or csv (every row). Default: table.",
        "dormant": "List the dormant pull requests that the queue leaves out.",
        "backtest": "Replay past days, and say how often people took up the first items of their queues.",
    },
)  # fmt: skip
def inbox(settings: Settings, login: Login = None, since: Since = None) -> None:
    """List the pull requests that wait for a person, or that need a project's attention.

    \b
    Examples:
      revtide inbox octocat
      revtide inbox octocat --since 7d --reason asked,requested --format jsonl
      revtide inbox --project maven --needs merge --longest-first
      revtide inbox --backtest
    """
    style = chosen_format(settings)
    personal = {"--since": since, "--reason": settings.reason, "--older": settings.older}
    if login is None and settings.dormant:
        raise RevtideError("--dormant needs a login; `revtide show pull-requests --dormant` lists them all")
    if login is None and (flags := [flag for flag, given in personal.items() if given]):
        raise RevtideError(f"{flags[0]} needs a login")
    if login is not None and (settings.needs or settings.longest_first):
        raise RevtideError("--needs and --longest-first are for the attention list, which takes no login")
    if settings.backtest:
        _backtest(settings, login, style)
    elif login is None:
        _attention(settings, style)
    else:
        _queue(settings, login, since, style)


def _queue(settings: Settings, login: str, since: str | None, style: str) -> None:
    scope = settings.scope()
    with open_store(settings, queues.TOPICS, scope, present=True) as store:
        queue = inbox_of(store, login, scope, since=since, reasons=settings.reason)
    if queue.doubt:
        say(queue.doubt)
    if style != "table":
        print_records(InboxItem, queue.dormant if settings.dormant else queue.items, style)
        for note in () if settings.dormant else queue.notes(scope, settings.command):
            say(note)
    elif queue.items or queue.dormant or not queue.doubt:
        _print_queue(queue, scope, settings)


def _print_queue(queue: Inbox, scope: Scope, settings: Settings) -> None:
    heading, items, notes = queue.heading(scope), queue.items, list(queue.notes(scope, settings.command))
    if settings.dormant:
        items, notes = queue.dormant, []
        heading = f"{counted(len(items), 'dormant pull request')} of {queue.login}{where(scope)}"
    elif queue.older and not settings.older:
        items = items[: -queue.older]
        notes.insert(0, f"{counted(queue.older, 'older one is', 'older ones are')} folded away: add --older.")
    columns = [
        Column("", lambda item: [item.key, item.reason], words=True, links=True, wraps=True),
        Column("", lambda item: days(item.waiting_days)),
        Column("", lambda item: [item.title or "-", item.why], words=True, wraps=True),
    ]
    linked = [item.model_copy(update={"url": item.link}) for item in items[: settings.limit]]
    print_table(
        f"{heading}, as of {queue.as_of}", columns, linked, [*_the_rest(items, settings.limit), *notes]
    )


def _attention(settings: Settings, style: str) -> None:
    scope = settings.scope()
    with open_store(settings, attention.TOPICS, scope, present=True) as store:
        found = attention_of(
            store, scope, needs=settings.needs, sort="wait" if settings.longest_first else "newest"
        )
    if found.doubt:
        say(found.doubt)
    if style != "table":
        print_records(AttentionItem, found.items, style)
    elif found.items or not found.doubt:
        print_attention(found, scope, settings)


def print_attention(found: Attention, scope: Scope, settings: Settings) -> None:
    limit = settings.limit
    columns = [
        Column("Pull request", lambda item: [item.key, ", ".join(item.rules)], True, wraps=True, links=True),
        Column("For", lambda item: days(item.waiting_days)),
        Column("What it needs", lambda item: [item.title or "-", item.why], words=True, wraps=True),
    ]
    notes = [*_the_rest(found.items, limit), *found.notes(limit, scope, settings.command)]
    print_table(f"{found.heading(scope)}, as of {found.as_of}", columns, found.items[:limit], notes)


def _backtest(settings: Settings, login: str | None, style: str) -> None:
    from revtide.advice.inbox_backtest import FIRST, WITHIN_DAYS, Morning, mornings

    with open_store(settings, [*queues.TOPICS, "events"], settings.scope()) as store:
        tried = list(mornings(store, settings.scope(), login))
    ours, theirs = sum(one.taken_up for one in tried), sum(one.baseline_taken_up for one in tried)
    if style != "table":
        print_records(Morning, tried, style)
    if not tried:
        say(f"There is nothing to test on: it takes a discussion, and {WITHIN_DAYS} days of events after it.")
    elif style == "table":
        columns = [
            Column("", lambda row: row[0], words=True, wraps=True),
            Column("Items", lambda row: row[1]),
            Column("Taken up", lambda row: row[2]),
        ]
        rows = [
            ("The queue", sum(len(one.queue) for one in tried), ours),
            ("The most recently active", sum(len(one.baseline) for one in tried), theirs),
        ]
        people = counted(len({one.login for one in tried}), "person", "people")
        notes = [
            "",
            f"The queue reaches {ours / theirs:.2f} times the baseline."
            if theirs
            else "The baseline has no hit.",
            f"Each gives a person up to {FIRST} items a day. "
            f"One is taken up if they act on it within {WITHIN_DAYS} days.",
        ]
        print_table(
            f"Back-test on {counted(len({one.day for one in tried}), 'day')} and {people}",
            columns,
            rows,
            notes,
        )


def _the_rest(items: Sequence[object], limit: int) -> Iterator[str]:
    if len(items) > limit:
        yield f"And {len(items) - limit:,} more, which --limit {len(items)} shows."

"""``revtide show``"""

import json
import re
from dataclasses import replace
from typing import Annotated

import typer

from revtide.advice.attention import attention_of
from revtide.cli import show_tables
from revtide.cli.inbox import print_attention
from revtide.cli.options import RULES, STORE, with_settings
from revtide.cli.output import chosen_format, print_rows
from revtide.cli.terminal import say
from revtide.model.selection import Scope, Selection
from revtide.questions.history import combined_history, combined_repository
from revtide.questions.lists import Wanted, present_key, row_of, rows_of
from revtide.runners import open_store
from revtide.settings import Settings
from revtide.stages.days import UNITS
from revtide.stages.topology import ROW_TOPICS
from revtide.store import Store

_SUMMARY_ROWS = 5
_MOST_IN_FULL = 3
"""A key that names more rows, as a login does in the queue, gets a table."""


@with_settings(
    "format", "repo", "combined", "every", "dormant", "bots", "limit", "as_of", *STORE, *RULES,
    describe={"format": "table (the top rows), or jsonl or csv (every row). Default: table."},
)  # fmt: skip
def show(
    settings: Settings,
    what: Annotated[
        str, typer.Argument(metavar="WHAT", help=f"One of {', '.join(ROW_TOPICS)}, or a stage of your own.")
    ],
    key: Annotated[
        str | None,
        typer.Argument(metavar="KEY", help="One login, owner/repo#N, owner/repo or period, as in 2024-06."),
    ] = None,
) -> None:
    """Print the current aggregates.

    \b
    Examples:
      revtide show reviewers --as-of 2024-06-30 --repo apache/maven
      revtide show pull-requests 'apache/maven#136' --format jsonl
      revtide show alerts --as-of now --project maven
      revtide show history --every week --repo 'apache/maven-*'
      revtide show repositories --broker localhost:9092 --format csv
    """
    topic, style = what.strip().lower(), chosen_format(settings)
    if topic.replace("_", "-") in ROW_TOPICS:  # A user's own stage can have an underscore in its name.
        topic = topic.replace("_", "-")
    with open_store(settings, _needs(settings, topic, key, style)) as store:
        if topic not in store.topics:
            raise typer.BadParameter(f"{what!r} is not one of {', '.join(store.topics)}")
        wanted = _wanted(store, settings, topic, key)
        if style != "table":
            # JSON is as it was published, while CSV has the figures of the scope.
            values = _values(store, settings, topic, replace(wanted, narrow=style == "csv"))
            print_rows(store.columns(topic), values, style)
            found = bool(values)
        else:
            found = _print_table(store, settings, topic, wanted)
        if not found:
            say(_nothing_found(store, topic, key, wanted))


def print_summary(settings: Settings) -> None:
    """The top reviewers and pull requests, after an ingest."""
    of_all = settings.model_copy(update={"repo": (), "project": None, "dormant": False})
    with open_store(settings, ["reviewers", "pull-requests", "repositories"]) as store:
        for topic in ("reviewers", "pull-requests"):
            if show_tables.print_ranking(store, topic, _wanted(store, of_all, topic, None), _SUMMARY_ROWS):
                print()


def _needs(settings: Settings, topic: str, key: str | None, style: str) -> list[str]:
    """Only these are copied from Kafka, or computed for another day."""
    scope, needs = settings.scope(), [topic, "repositories"]
    has_sum = style == "table" and not scope.single and (topic == "history" or bool(scope))
    if topic in ("repositories", "history") and (settings.combined or has_sum):
        needs.append("events")
    may_be_an_author = topic == "reviewers" and key  # Only a pull request names one who never reviewed.
    return [*needs, "pull-requests"] if topic == "alerts" or may_be_an_author else needs


def _wanted(store: Store, settings: Settings, topic: str, typed: str | None) -> Wanted:
    key, where = present_key(typed, store.rules), dict[str, object]()
    if topic == "reviewers" and not settings.bots:
        where["is_bot"] = False
    if topic == "pull-requests" and settings.dormant:
        where["dormant"] = True
    if topic == "history" and not re.search(r"(^|@)\d{4}-w?\d\d$", key or ""):
        where["unit"] = settings.every
    scope = settings.scope().renamed(store.rules.renamed_repos)
    return Wanted(scope, where, key=key, narrow=True)


def _values(store: Store, settings: Settings, topic: str, wanted: Wanted) -> list[bytes]:
    if settings.combined and topic in ("repositories", "history"):
        units = [settings.every] if "unit" in wanted.where else UNITS
        rows = (
            [row for unit in units for row in combined_history(store, wanted.scope, unit)]
            if topic == "history"
            else [combined_repository(store, wanted.scope)]
        )
        named = Selection(key=wanted.key)
        return [row.model_dump_json().encode() for row in rows if row and named.has_key(row.key)]
    values = [value for _, value in rows_of(store, topic, wanted).rows]
    if wanted.key and not values and store.row(topic, wanted.key) is None and not wanted.scope:
        return list(filter(None, [row_of(store, topic, wanted.key)]))
    return values


def _print_table(store: Store, settings: Settings, topic: str, wanted: Wanted) -> bool:
    """Whether there was anything to print."""
    if topic == "alerts":
        attention = attention_of(store, wanted.scope, key=wanted.key)
        if found := bool(attention.items or attention.overloaded or not (wanted.key or attention.doubt)):
            print_attention(attention, wanted.scope, settings)
        return found
    if topic == "history" and "unit" in wanted.where:
        limit = settings.limit if "limit" in settings.model_fields_set else None
        return show_tables.print_history(store, wanted, settings.every, limit)
    if wanted.key:
        rows = [json.loads(value) for value in _values(store, settings, topic, wanted)]
        if len(rows) <= _MOST_IN_FULL or topic == "history":
            return show_tables.print_details(store, topic, wanted.scope, rows)
    if topic == "repositories" and settings.combined:
        # The table of a scope ends with its sum.
        wanted = replace(wanted, scope=wanted.scope or Scope("*/*", "all repositories"))
    return show_tables.print_ranking(store, topic, wanted, settings.limit)


def _nothing_found(store: Store, topic: str, key: str | None, wanted: Wanted) -> str:
    what = "dormant " * ("dormant" in wanted.where) + topic.replace("-", " ")
    matching = f" matching {key}" if key else ""
    when = f"as of {store.as_of}" if store.as_of else "yet: nothing has been aggregated"
    hint = " (bots are hidden without --bots)" if key and "is_bot" in wanted.where else ""
    return f"No {what}{matching}{show_tables.within(wanted.scope)} {when}{hint}."

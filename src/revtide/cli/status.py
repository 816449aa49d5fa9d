"""``revtide status``"""

import csv
import json
import sys
from collections.abc import Iterator
from typing import Any

import typer

from revtide.cli.options import STORE, with_settings
from revtide.cli.output import chosen_format
from revtide.cli.running import run
from revtide.cli.terminal import say
from revtide.health import FeedHealth, Health, HealthWatch
from revtide.health.judging import moment
from revtide.runners import RunnerStatus, open_reader
from revtide.settings import Settings
from revtide.store.backup import check_store
from revtide.support.text import counted, harmless, spreadsheet_cell

HEALTH_FLAGS = ("max_lag_seconds", "max_event_age_hours", "max_hours_without_feed", "retired_sources")
_OF_KAFKA_ALONE = ("workers", "rebalancing", "partitions", "handoffs_behind")


@with_settings(
    "check", "format", *HEALTH_FLAGS, *STORE, describe={"format": "table (the default), jsonl or csv."}
)
def status(settings: Settings) -> None:
    """Say whether the feeds and workers are well, and how far behind the aggregates are.

    \b
    Examples:
      revtide status --broker localhost:9092
      revtide status --db maven.db --format jsonl
      revtide status --check --max-event-age-hours 72
    """
    style = chosen_format(settings)
    if settings.check and not settings.broker:
        check_store(settings.db)
    runner, health = run(_look(settings))
    if style == "jsonl":
        print(json.dumps(_fields(runner, health), default=str))
    elif style == "csv":
        flat = {name: value for name, value in _fields(runner, health).items() if not isinstance(value, list)}
        cells = [spreadsheet_cell(value) if isinstance(value, str) else value for value in flat.values()]
        csv.writer(sys.stdout).writerows([list(flat), cells])
    else:
        for label, words in _in_words(runner, health):
            print(harmless(f"{label + ':':<10}{words}"))
    if settings.check and health.problem:
        sys.stdout.flush()
        say(f"revtide: {health.problem}")
        raise typer.Exit(1)


async def _look(settings: Settings) -> tuple[RunnerStatus, Health]:
    watch = HealthWatch(settings)
    # A reader's own day and rules have no bearing here, and on Kafka it would refuse them.
    async with open_reader(settings.model_copy(update={"as_of": None})) as reader:
        health = await (watch.verdict(reader) if settings.check else watch.look(reader))
    assert watch.runner is not None
    return watch.runner, health


def _fields(runner: RunnerStatus, health: Health) -> dict[str, Any]:
    fields = runner._asdict() | health.model_dump(mode="json")
    return {name: value for name, value in fields.items() if value is not None or name not in _OF_KAFKA_ALONE}


def _in_words(runner: RunnerStatus, health: Health) -> Iterator[tuple[str, str]]:
    yield from (("Problem", problem.text) for problem in health.problems)
    if not health.problems:
        yield "Problem", "none"
    yield from (("Feed", _feed_in_words(feed)) for feed in health.feeds)
    if not any(feed.state not in ("stopped", "finished") for feed in health.feeds):
        yield "Feed", "none is running, so no new mail comes in"
    behind = counted(runner.events_behind, "event")
    if runner.workers is not None:
        sharing = f"{runner.workers} running, on {counted(runner.partitions or 0, 'partition')}"
        sharing += ", rebalancing" * bool(runner.rebalancing)
        yield "Workers", sharing if runner.workers else "none running"
        behind += f" and {counted(runner.handoffs_behind or 0, 'handoff')} between stages"
    if runner.caught_up:
        behind = "nothing that is stored; see the problem above" if health.problems else "nothing: caught up"
    yield "Behind", behind
    yield "As of", str(runner.as_of or "no day yet")
    yield "Newest", moment(health.newest_event) if health.newest_event else "no event with a date yet"
    yield "Events", f"{runner.events:,}, counting repeats and differing copies"
    yield "Rejected", counted(runner.rejected, "record")


def _feed_in_words(feed: FeedHealth) -> str:
    parts = [f"{feed.source}: {feed.state}" + (f" ({feed.error})" if feed.error else "")]
    if feed.last_success:
        parts.append(f"last success {moment(feed.last_success)}")
    if feed.last_mail:
        parts.append(f"last mail {moment(feed.last_mail)}")
    if feed.rejected_share:
        parts.append(f"{feed.rejected_share:.0%} of the last {feed.recent_notifications} rejected")
    return "; ".join(parts)

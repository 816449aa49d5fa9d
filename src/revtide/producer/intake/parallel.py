"""Parses a large input on several cores, in order. Run as a program, this module is one helper."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from revtide.producer.intake.event_lines import EventLines
from revtide.producer.intake.files import Found, Unparsed, parse_all
from revtide.producer.intake.outcomes import Outcome, Parsed
from revtide.support.helper import Helper, serve, spare_cores

START_BYTES = 2 * 2**20
"""A smaller input is over before a helper has loaded."""
JOB_BYTES = 2**19
JOBS_AHEAD = 12
"""What a helper has in hand, so that it goes on while this process is busy with the store."""
MOST_HELPERS = 3
"""The one process that reads the input and writes the events keeps no more than these busy."""
_LINE_BYTES = 100
"""What a line of events costs beyond its length."""

Job = list[Found]


class Parsing(NamedTuple):
    """A job that a helper has in hand."""

    job: Job
    size: int
    answer: Future[list[Outcome] | None]

    def outcomes(self) -> list[Outcome]:
        """It blocks. If the helper has died, its job is done here."""
        return _parse(self.job) if (outcomes := self.answer.result()) is None else outcomes


def parse_in_parallel(items: Iterable[Found], helpers: ExitStack) -> Iterator[Outcome | Parsing]:
    """As ``parse_all``, but a ``Parsed`` may stand for many mails. Close ``helpers`` after the last outcome.

    Each other core gets a helper. This process takes a job itself whenever they all have their hands full.
    """
    started: list[Helper] = []
    seen = 0
    for job, size in _jobs(items):
        if (seen := seen + size) > START_BYTES and not started:
            started += [
                helpers.enter_context(Helper(__name__)) for _ in range(min(spare_cores(), MOST_HELPERS))
            ]
        # A small job is not worth the journey, and a large one must not be held beside others.
        travels = JOB_BYTES // 16 <= size <= 4 * JOB_BYTES
        if free := [helper for helper in started if travels and helper.has_room(JOBS_AHEAD)]:
            yield Parsing(job, size, min(free, key=Helper.backlog).give(job))
        else:
            yield from _parse(job)


def _parse(job: Job) -> list[Outcome]:
    return [outcome for item in job for outcome in _joined(parse_all([item]))]


def _joined(outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    for origin, alike in groupby(outcomes, _origin):
        mails: list[Any] = list(alike)
        if origin is None or len(mails) == 1:
            yield from mails
        else:
            yield replace(
                mails[0], records=[event for one in mails for event in one.records], mails=len(mails)
            )


def _origin(outcome: Outcome) -> tuple[str | None, str | None] | None:
    return (outcome.sender, outcome.list_id) if isinstance(outcome, Parsed) else None


def _jobs(items: Iterable[Found]) -> Iterator[tuple[Job, int]]:
    """Each with the bytes in it that are still to be parsed."""
    job: Job = []
    size = 0
    for item in items:
        job.append(item)
        if isinstance(item, Unparsed):
            size += len(item.content)
        elif isinstance(item, EventLines):
            size += sum(map(len, item.lines)) + _LINE_BYTES * len(item.lines)
        if size >= JOB_BYTES or not isinstance(item, Unparsed):
            yield job, size
            job, size = [], 0
    if job:
        yield job, size


if __name__ == "__main__":
    serve(_parse)

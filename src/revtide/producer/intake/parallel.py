"""Parses a large input on several cores, in order. Run as a program, this module is one helper."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby
from typing import Any

from revtide.producer.intake.files import Found, Unparsed, parse_all
from revtide.producer.intake.outcomes import Outcome, Parsed
from revtide.producer.intake.records import Records
from revtide.support.helper import Helper, serve, spare_cores

START_BYTES = 2 * 2**20
"""A smaller input is over before a helper has loaded."""
JOB_BYTES = 2**19
JOBS_AHEAD = 24
"""What a helper has in hand, so that it goes on while this process is busy with the store."""
PIPE_START_BYTES, PIPE_JOBS_AHEAD = 16 * 2**20, 2
"""Jobs in hand are not stored while a read waits, so an input that may stall has few, and only if large."""
MOST_HELPERS = 3
"""The one process that reads the input and writes the events keeps no more than these busy."""
_LINE_BYTES = 100
"""What a line of events costs beyond its length."""

Job = list[Found]
Answer = Future[list[Outcome] | None]


def parse_in_parallel(items: Iterable[Found], *, may_stall: bool = False) -> Iterator[Outcome]:
    """As ``parse_all`` with ``packed``, but a ``Parsed`` may stand for many mails.

    Each other core gets a helper. This process takes a job itself whenever they all have their hands full.
    """
    start, ahead = (PIPE_START_BYTES, PIPE_JOBS_AHEAD) if may_stall else (START_BYTES, JOBS_AHEAD)
    helpers: list[Helper] = []
    pending: deque[tuple[Job, Answer] | list[Outcome]] = deque()
    seen = 0
    with ExitStack() as stack:
        for job, size in _jobs(items):
            if (seen := seen + size) > start and not helpers:
                helpers += [
                    stack.enter_context(Helper(__name__)) for _ in range(min(spare_cores(), MOST_HELPERS))
                ]
            # A small job may be the last for a while, and a large one must not be held beside others.
            may_wait = JOB_BYTES // 16 <= size <= 4 * JOB_BYTES
            free = [helper for helper in helpers if may_wait and helper.has_room(ahead)]
            pending.append((job, min(free, key=Helper.backlog).give(job)) if free else _parse(job))
            most = 2 * ahead * len(helpers) if may_wait else 0
            while pending and (len(pending) > most or isinstance(pending[0], list) or pending[0][1].done()):
                yield from _outcomes(pending.popleft())
        while pending:
            yield from _outcomes(pending.popleft())


def _outcomes(work: tuple[Job, Answer] | list[Outcome]) -> list[Outcome]:
    """If the helper has died, its job is done here."""
    if isinstance(work, list):
        return work
    job, answer = work
    return _parse(job) if (outcomes := answer.result()) is None else outcomes


def _parse(job: Job) -> list[Outcome]:
    return [outcome for item in job for outcome in _joined(parse_all([item], packed=True))]


def _joined(outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    for origin, alike in groupby(outcomes, _origin):
        mails: list[Any] = list(alike)
        if origin is None or len(mails) == 1:
            yield from mails
        else:
            yield replace(mails[0], packed=[event for one in mails for event in one.packed], mails=len(mails))


def _origin(outcome: Outcome) -> tuple[str | None, str | None] | None:
    return (outcome.sender, outcome.list_id) if isinstance(outcome, Parsed) and outcome.packed else None


def _jobs(items: Iterable[Found]) -> Iterator[tuple[Job, int]]:
    """Each with the bytes in it that are still to be parsed."""
    job: Job = []
    size = 0
    for item in items:
        job.append(item)
        if isinstance(item, Unparsed):
            size += len(item.content)
        elif isinstance(item, Records):
            size += sum(map(len, item.lines)) + _LINE_BYTES * len(item.lines)
        if size >= JOB_BYTES or not isinstance(item, Unparsed):
            yield job, size
            job, size = [], 0
    if job:
        yield job, size


if __name__ == "__main__":
    serve(_parse)

"""The Python API, which the ``revtide`` package exports. docs/subscribing.md has examples."""

import io
import json
import logging
import os
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, TypedDict, Unpack, overload

from pydantic import ValidationError

from revtide.client.detached import Detached
from revtide.client.subscription import batches, topic_named
from revtide.model.events import Event
from revtide.model.queue import QueueRow
from revtide.model.rejected import Rejected, RejectedPart
from revtide.model.rows import Alert, History, PullRequest, Repository, Reviewer, Row
from revtide.model.rules import Finding
from revtide.settings.loading import load_settings
from revtide.stages.topology import ROW_MODELS, Topic
from revtide.support.errors import RevtideError, first_problem
from revtide.support.text import harmless

if TYPE_CHECKING:
    import pyarrow

logger = logging.getLogger(__name__)

Value = Row | QueueRow | Finding | Event | RejectedPart
VALUE_MODELS: dict[Topic, type[Value]] = dict(
    [("events", Event), *ROW_MODELS.items(), ("rejected", RejectedPart)]
)


@dataclass(frozen=True, slots=True)
class Deleted:
    """The row with this key has ceased to exist, or to concern the chosen repositories."""

    key: str


class Where(TypedDict, total=False):
    """Which results. Any other setting comes from ``config`` or ``REVTIDE_*``."""

    db: str | os.PathLike[str] | None
    broker: str | None
    prefix: str | None
    config: str | os.PathLike[str] | None
    as_of: date | str | None
    repo: str | Sequence[str] | None
    project: str | None


class Options(Where, total=False):
    """The flags of ``revtide subscribe``."""

    once: bool
    key: str | None
    group: str | None


# fmt: off
@overload
def subscribe(topic: Literal["reviewers"], *, deletions: Literal[False] = False, **options: Unpack[Options]
) -> AsyncGenerator[Reviewer, None]: ...
@overload
def subscribe(topic: Literal["reviewers"], *, deletions: bool, **options: Unpack[Options]
) -> AsyncGenerator[Reviewer | Deleted, None]: ...
@overload
def subscribe(
    topic: Literal["pull-requests"], *, deletions: Literal[False] = False, **options: Unpack[Options]
) -> AsyncGenerator[PullRequest, None]: ...
@overload
def subscribe(topic: Literal["pull-requests"], *, deletions: bool, **options: Unpack[Options]
) -> AsyncGenerator[PullRequest | Deleted, None]: ...
@overload
def subscribe(topic: Literal["repositories"], *, deletions: Literal[False] = False, **options: Unpack[Options]
) -> AsyncGenerator[Repository, None]: ...
@overload
def subscribe(topic: Literal["repositories"], *, deletions: bool, **options: Unpack[Options]
) -> AsyncGenerator[Repository | Deleted, None]: ...
@overload
def subscribe(topic: Literal["history"], *, deletions: Literal[False] = False, **options: Unpack[Options]
) -> AsyncGenerator[History, None]: ...
@overload
def subscribe(topic: Literal["history"], *, deletions: bool, **options: Unpack[Options]
) -> AsyncGenerator[History | Deleted, None]: ...
@overload
def subscribe(topic: Literal["alerts"], *, deletions: Literal[False] = False, **options: Unpack[Options]
) -> AsyncGenerator[Alert, None]: ...
@overload
def subscribe(topic: Literal["alerts"], *, deletions: bool, **options: Unpack[Options]
) -> AsyncGenerator[Alert | Deleted, None]: ...
@overload
def subscribe(topic: Literal["queue"], *, deletions: Literal[False] = False, **options: Unpack[Options]
) -> AsyncGenerator[QueueRow, None]: ...
@overload
def subscribe(topic: Literal["queue"], *, deletions: bool, **options: Unpack[Options]
) -> AsyncGenerator[QueueRow | Deleted, None]: ...
@overload
def subscribe(topic: Literal["events"], *, deletions: bool = False, **options: Unpack[Options]
) -> AsyncGenerator[Event, None]: ...
@overload
def subscribe(topic: Literal["rejected"], *, deletions: bool = False, **options: Unpack[Options]
) -> AsyncGenerator[RejectedPart, None]: ...
@overload
def subscribe(topic: str, *, deletions: bool = False, **options: Unpack[Options]
) -> AsyncGenerator[Any, None]: ...
# fmt: on
async def subscribe(
    topic: Topic, *, deletions: bool = False, **options: Unpack[Options]
) -> AsyncGenerator[Any, None]:
    """The current value of each key, then each change, or with ``once`` only the former.

    With ``deletions``, a row that ceases to exist gives a Deleted. With a ``group``, what was not
    handled comes again in the next run, and so may a little that was. Failures raise RevtideError.
    The rows of a user's own stage come as dicts.
    """
    if unknown := sorted(options.keys() - Options.__optional_keys__):
        raise TypeError(f"subscribe() got an unexpected keyword argument {unknown[0]!r}")
    topic = topic_named(topic)
    async with Detached(batches(load_settings(options, "subscribe"), topic)) as read:
        async for changes in read:
            for change in changes:
                if change.value is None:
                    if deletions:
                        yield Deleted(change.key)
                elif topic not in VALUE_MODELS:
                    yield json.loads(change.value)
                elif (value := _validated(topic, change.key, change.value)) is not None:
                    yield value


def table(name: str, **where: Unpack[Where]) -> "pyarrow.Table":
    """Any table of ``revtide export``. It needs the parquet extra, and works in a running event loop too."""
    from revtide.reports.export import arrow_table

    if unknown := sorted(where.keys() - Where.__optional_keys__):
        raise TypeError(f"table() got an unexpected keyword argument {unknown[0]!r}")
    return arrow_table(load_settings(where, "export"), name)


def _validated(topic: Topic, key: str, value: bytes) -> Value | None:
    try:
        return VALUE_MODELS[topic].model_validate_json(value)
    except ValidationError as error:
        problem = harmless(first_problem(error))
        logger.warning("skipped a record on %s with the key %r: %s", topic, key, problem)
        return None


def _warn_of(rejected: Rejected) -> None:
    logger.warning("rejected %s: %s", harmless(rejected.place), harmless(rejected.reason))


def parse(
    source: str | os.PathLike[str] | bytes | BinaryIO,
    *,
    on_rejected: Callable[[Rejected], object] = _warn_of,
) -> Iterator[Event]:
    """The events in a file or folder, in bytes or in a binary stream, as ``revtide parse`` prints them.

    A notification that cannot be read goes whole to ``on_rejected``, which by default logs a warning.
    If a file cannot be read to its end, RevtideError follows the last event that could be.
    """
    from revtide.producer.intake import Parsed, Unreadable, read_path, read_stream

    if isinstance(source, io.TextIOBase):
        raise TypeError("parse() reads bytes: open the file with 'rb', or pass its path")
    if isinstance(source, str | os.PathLike):
        outcomes = read_path(Path(source))
    elif isinstance(source, bytes):
        outcomes = read_stream(io.BytesIO(source), "<bytes>")
    else:
        outcomes = read_stream(source, str(getattr(source, "name", "<stream>")))
    problems = []
    for outcome in outcomes:
        if isinstance(outcome, Parsed):
            yield from outcome.events
        elif isinstance(outcome, Rejected):
            on_rejected(outcome)
        elif isinstance(outcome, Unreadable):
            problems.append(f"cannot read {outcome.place}: {outcome.reason}")
    if problems:
        raise RevtideError("; ".join(problems))

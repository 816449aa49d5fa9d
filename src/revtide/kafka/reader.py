"""Reads the public topics."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, AsyncIterator, Collection, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from aiokafka import ConsumerRecord, TopicPartition
from pydantic import ValidationError

from revtide.kafka.connection import (
    ANSWER_SECONDS,
    NoRightError,
    answering,
    open_admin,
    partition_counts,
    partitions_of,
)
from revtide.kafka.coordination import CURSOR, SharedState
from revtide.kafka.hooks.reaching import Admin
from revtide.kafka.layout import no_topics
from revtide.kafka.progress import Progress, existing_layout, from_coordinator, require_group
from revtide.kafka.tail import open_tail
from revtide.model.change import Change
from revtide.model.events import Event
from revtide.privacy.scrubber import cleaned_rules
from revtide.runners import LOGS, Batch, RunnerStatus, no_topic
from revtide.settings import Settings
from revtide.stages.topology import TOPICS, Topic, topic_name
from revtide.support.batches import in_batches
from revtide.support.errors import RevtideError

_CHANGES_AT_ONCE = 1000
_FIRST_QUESTIONS_SECONDS = 2
_GLANCE_SECONDS = 8
"""For questions that are asked every few seconds, where a prompt failure is the useful answer."""

logger = logging.getLogger(__name__)


class _Sieve:
    """Turns records into changes. Workers repeat rows, and a repeat is no change."""

    def __init__(self, topics: dict[str, Topic], *, resumed: bool) -> None:
        self._topics = topics
        self._given: dict[tuple[str, bytes], int] = {}
        self._resumed = resumed
        """If so, the subscriber may hold keys that were never given here."""

    def changes(self, records: Iterable[ConsumerRecord]) -> list[Change]:
        return [change for record in records if (change := self._change(record))]

    def _change(self, record: ConsumerRecord) -> Change | None:
        topic, key, value = self._topics[record.topic], record.key or b"", record.value
        if topic == "events":
            return _event(value)
        if topic not in LOGS:
            if self._given.get((topic, key), None if self._resumed else hash(None)) == hash(value):
                return None
            self._given[topic, key] = hash(value)
        return Change(topic, key.decode(errors="replace"), value)


def _event(value: bytes | None) -> Change | None:
    """What is not an event is the workers' to reject."""
    try:
        event = Event.model_validate_json(value or b"")
    except ValidationError:
        return None
    return Change(
        "events", event.key, event.model_dump_json().encode() if value and b"\n" in value else value
    )


def mention_other_rules(settings: Settings, notes: SharedState) -> None:
    """A reader on Kafka gets the workers' rules, whichever it names."""
    if not (agreed := notes.agreed):
        return
    if changed := cleaned_rules(settings.rules(agreed.rules), notes.register).differences(agreed.rules):
        advice = settings.rebuild_command(changed)
        logger.warning("the workers used other %s; `%s` applies yours", ", ".join(changed), advice)


class KafkaReader:
    def __init__(self, settings: Settings, admin: Admin, closing: AsyncExitStack) -> None:
        self._settings, self._admin, self._closing = settings, admin, closing
        self._progress: Progress | None = None
        self._one_at_a_time = asyncio.Lock()
        self._patient_until = time.monotonic() + _FIRST_QUESTIONS_SECONDS

    async def read(
        self, topics: Collection[Topic], *, follow: bool = False, group: str | None = None
    ) -> AsyncGenerator[Batch, None]:
        prefix = self._settings.prefix
        names = {topic_name(prefix, topic): topic for topic in topics}
        sources = await self._partitions(names)
        if current := sources is None:
            for topic in set(topics).difference(TOPICS):
                raise no_topic(topic)
            if not follow:
                raise RevtideError(no_topics(self._settings))
            logger.warning("%s; waiting for them", no_topics(self._settings))
            yield Batch([], current)
        while sources is None:
            await asyncio.sleep(0.5)
            sources = await self._partitions(names)
        rows = [source for source in sources if names[source.topic] not in LOGS]
        logs = [source for source in sources if names[source.topic] in LOGS]
        group = group and f"{prefix}.subscriber.{group}"
        bookmarks = await self._bookmarks(group, sources) if group else {}
        async with open_tail(self._settings, group) as tail:
            sieve = _Sieve(names, resumed=bool(bookmarks))
            tail.positions.update(bookmarks)

            async def save() -> None:
                assigned = tail.consumer.assignment()
                if group and (offsets := {at: end for at, end in tail.positions.items() if at in assigned}):
                    async with answering(self._settings, group=group):
                        await tail.consumer.commit(offsets)

            latest = {
                (one.topic, one.key): one async for some in tail.to_end(rows) for one in some if one.key
            }
            for changes in in_batches(sieve.changes(latest.values()), _CHANGES_AT_ONCE):
                yield Batch(changes, current)
            latest.clear()
            await save()
            async for records in tail.to_end(logs):
                yield Batch(sieve.changes(records), current)
                await save()
            yield Batch([], True)
            if not follow:
                return
            tail.assign(sources)
            while True:
                if records := await tail.poll(sources):
                    if changes := sieve.changes(records):
                        yield Batch(changes, True)
                    await save()

    async def mention_other_rules(self) -> None:
        with suppress(NoRightError):
            async with self._glancing() as progress:
                if progress is not None:
                    await progress.notes.refresh()
                    mention_other_rules(self._settings, progress.notes)

    async def status(self) -> RunnerStatus:
        async with self._glancing() as progress:
            if progress is None:
                raise RevtideError(no_topics(self._settings))
            return await progress.status()

    async def cursors(self, prefix: str) -> dict[str, str]:
        async with self._glancing() as progress:
            if progress is None:
                return {}
            await progress.notes.refresh()
            found = progress.notes.starting(CURSOR + prefix)
            return {name.removeprefix(CURSOR): value for name, value in found.items()}

    @asynccontextmanager
    async def _glancing(self) -> AsyncIterator[Progress | None]:
        """One caller at a time, on a connection that stays open. None until the topics exist.

        The first questions wait out a change of leader, as every command does. Later ones are polls.
        """
        async with self._one_at_a_time:
            seconds = ANSWER_SECONDS if time.monotonic() < self._patient_until else _GLANCE_SECONDS
            if self._progress is None and (
                layout := await existing_layout(self._admin, self._settings, seconds)
            ):
                tail = await self._closing.enter_async_context(open_tail(self._settings))
                self._progress = Progress(self._admin, tail, layout, self._settings)
            if self._progress is not None:
                self._progress.tail.seconds = seconds
            yield self._progress

    async def _partitions(self, topics: Collection[str]) -> list[TopicPartition] | None:
        """None until all of them exist."""
        counts = await partition_counts(self._admin, self._settings, topics)
        return partitions_of({one: counts[one] for one in topics}) if len(counts) == len(topics) else None

    async def _bookmarks(self, group: str, sources: list[TopicPartition]) -> dict[TopicPartition, int]:
        await require_group(self._admin, self._settings, group)
        async with answering(self._settings, group=group):
            committed = await from_coordinator(lambda: self._admin.committed(group))
        return {source: offset for source in sources if (offset := committed.get(source))}


@asynccontextmanager
async def open_kafka_reader(settings: Settings) -> AsyncIterator[KafkaReader]:
    if "as_of" in settings.model_fields_set and settings.as_of is not None:
        raise RevtideError(
            "--as-of does not go with --broker here: the topics hold the rows for the workers' day"
        )
    async with open_admin(settings) as admin, AsyncExitStack() as closing:
        reader = KafkaReader(settings, admin, closing)
        if settings.names_rules():
            await reader.mention_other_rules()
        yield reader

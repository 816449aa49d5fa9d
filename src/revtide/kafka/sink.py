"""The producer."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager

from aiokafka import AIOKafkaProducer

from revtide.kafka.connection import answering, open_admin
from revtide.kafka.coordination import (
    AGREED,
    CURSOR,
    DROP_TEXT,
    EVENTS_TOPIC_OF_CURSOR,
    RESOLVED,
    AgreedRecipe,
    SharedState,
)
from revtide.kafka.hooks.producing import abandon
from revtide.kafka.hooks.reaching import topic_id
from revtide.kafka.layout import Layout, ensure_layout, no_topics
from revtide.kafka.outbox import Envelopes, Outbox, new_producer
from revtide.kafka.progress import existing_layout, open_progress
from revtide.kafka.scrubbing import ScrubberWatch
from revtide.kafka.tail import open_tail
from revtide.model.events import Event
from revtide.model.records import EventRecord
from revtide.model.rejected import Rejected, reassemble
from revtide.model.rules import Rules
from revtide.privacy.scrubber import cleaned_rules
from revtide.settings import Settings
from revtide.stages.recipe import Recipe
from revtide.support.errors import RevtideError

logger = logging.getLogger(__name__)


class Sender:
    """Connects when there is something to send, and again after a failure."""

    def __init__(self, settings: Settings, layout: Layout) -> None:
        self._settings, self.layout, self._envelopes = settings, layout, Envelopes(layout)
        self._producer: AIOKafkaProducer | None = None
        self._connecting = asyncio.Lock()

    def outbox(self) -> Outbox:
        return Outbox(self._envelopes)

    async def write_notes(self, notes: Mapping[str, bytes | None]) -> None:
        outbox = self.outbox()
        for name, value in notes.items():
            outbox.add_note(name, value)
        await self.send(outbox)

    async def send(self, outbox: Outbox) -> None:
        if not outbox.records:
            return
        producer = None
        try:
            async with answering(self._settings):
                producer = await self.connected()
                await outbox.send(producer)
        except RevtideError:
            # Its sequence numbers may now have a gap, which the broker would refuse for ever.
            if producer is self._producer:
                await self.aclose()
            raise

    async def aclose(self) -> None:
        """Nothing is lost: a write returns only when it is durable."""
        producer, self._producer = self._producer, None
        if producer is not None:
            await abandon(producer)

    async def connected(self) -> AIOKafkaProducer:
        async with self._connecting:
            if self._producer is None:
                producer = new_producer(self._settings)
                try:
                    await producer.start()
                except BaseException:
                    await abandon(producer)
                    raise
                self._producer = producer
            return self._producer


class KafkaSink(Sender):
    def __init__(self, settings: Settings, layout: Layout, events_topic: bytes | None) -> None:
        super().__init__(settings, layout)
        self._events_topic, self.scrubbing = events_topic, ScrubberWatch(settings, layout)
        self._unstamped: set[str] = set()
        """Cursors that were asked for, and are not yet noted as belonging to this events topic."""

    async def write(
        self,
        events: Sequence[Event | EventRecord],
        rejected: Sequence[Rejected] = (),
        cursors: Mapping[str, str] | None = None,
    ) -> None:
        outbox, fresh = self.outbox(), await self.scrubbing.fresh()
        scrubber = fresh.scrubber
        records, rejected = scrubber.events(events), scrubber.rejected(rejected)
        outbox.add_events(records)
        outbox.add_rejected(rejected)
        await self.send(outbox)
        await self.scrubbing.confirm(fresh, records, rejected)
        for name, value in scrubber.cursors(cursors or {}).items():
            outbox.add_note(CURSOR + name, value.encode())
            if name in self._unstamped:
                outbox.add_note(EVENTS_TOPIC_OF_CURSOR + name, self._events_topic)
        await self.send(outbox)
        self._unstamped.difference_update(cursors or ())

    async def apply_settings(self) -> None:
        """A producer may set a rule that has its default. Changing a chosen one is left to ``rebuild``,
        since a worker whose own settings name the old value would refuse to start."""
        settings, notes, news = self._settings, await self.scrubbing.notes(), dict[str, bytes | None]()
        stored, agreed = notes.rules, notes.agreed
        settings.mention_what_stays(stored, notes.drops_text)
        if settings.drops_text(notes.drops_text) != notes.drops_text:
            news[DROP_TEXT] = None if notes.drops_text else b"true"
        wanted = cleaned_rules(settings.rules(stored), notes.register)
        changed = set(wanted.differences(stored))
        is_current = agreed is None or agreed.wanted.holds_for(stored)
        if unset := changed.difference(stored.differences(Rules())) if is_current else set():
            news[AGREED] = _call_for(Rules(**stored.model_dump() | wanted.model_dump(include=unset)), agreed)
        if changed - unset:
            logger.warning(
                "the topics keep their other %s: to apply yours, stop the workers and run `%s`",
                *(", ".join(sorted(changed - unset)), settings.rebuild_command(changed - unset)),
            )
        if news:
            await self.write_notes(news)
            await self.scrubbing.notes()

    async def amend_rules(self, amended: Callable[[Rules], Rules]) -> None:
        notes = await self.scrubbing.notes()
        if (rules := amended(notes.rules)).differences(notes.rules):
            await self.write_notes({AGREED: _call_for(rules, notes.agreed)})

    async def cursor(self, name: str) -> str | None:
        async with open_tail(self._settings) as tail:
            await (notes := SharedState(tail, self.layout)).refresh()
        stamp = EVENTS_TOPIC_OF_CURSOR + name
        if notes.values.get(stamp) != self._events_topic:
            self._unstamped.add(name)
        if notes.names_another_topic(stamp, self._events_topic):
            return None  # What the feed had read went with the deleted topic.
        return value.decode() if (value := notes.values.get(CURSOR + name)) is not None else None

    async def kept(self) -> list[Rejected]:
        return await kept_input(self._settings)

    async def resolve(self, ids: Collection[str]) -> None:
        await self.write_notes({RESOLVED + one: b"true" for one in ids})

    async def settle(self) -> None:
        async with open_progress(self._settings) as progress:
            await progress.settle()


def _call_for(rules: Rules, agreed: AgreedRecipe | None) -> bytes:
    """The note that has the workers compute everything under these rules."""
    recipe = Recipe.current(rules, agreed.wanted.own_stages if agreed else None)
    if agreed and not agreed.is_unused:
        return agreed.pending(agreed.work or "rebuild", recipe).as_note()
    return AgreedRecipe(rules=recipe.rules, recipe=recipe).as_note()


@asynccontextmanager
async def open_kafka_sink(settings: Settings, *, create: bool = True) -> AsyncIterator[KafkaSink]:
    settings.refuse_future_day()
    async with open_admin(settings) as admin:
        if not (layout := await (ensure_layout if create else existing_layout)(admin, settings)):
            raise RevtideError(no_topics(settings))
        async with answering(settings):
            sink = KafkaSink(settings, layout, await topic_id(admin, layout.public("events")))
    try:
        async with answering(settings):
            await sink.connected()
        await sink.apply_settings()
        yield sink
    finally:
        await sink.scrubbing.close()
        await sink.aclose()


async def kept_input(settings: Settings) -> list[Rejected]:
    async with open_progress(settings) as progress:
        await progress.notes.refresh()
        sources = progress.layout.sources(progress.layout.public("rejected"))
        records = [record async for records in progress.tail.to_end(sources) for record in records]
    records.sort(key=lambda record: record.timestamp)
    whole = reassemble(record.value for record in records if record.value)
    return [one for one in whole if not progress.notes.values.get(RESOLVED + one.id)]


async def write_notes(settings: Settings, layout: Layout, notes: Mapping[str, bytes | None]) -> None:
    async with aclosing(Sender(settings, layout)) as sender:
        await sender.write_notes(notes)

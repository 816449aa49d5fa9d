"""Takes a person out of a prefix. Any step may be cut short, and a second run then does all that is left.

1. It notes who is forgotten, and calls for a rebuild. From then on producers clean what they write, and
   workers what they read, so the rows are right however far the rest has got.
2. It copies each partition that names the person to that partition's end, cleaned.
3. Only then does it delete the records that it has copied.
"""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import aclosing
from datetime import datetime

from aiokafka import ConsumerRecord, TopicPartition
from pydantic import ValidationError

from revtide.kafka import scrubbing
from revtide.kafka.coordination import AGREED, CURSOR, FORGETTING, FORGOTTEN, AgreedRecipe
from revtide.kafka.outbox import Outbox
from revtide.kafka.progress import Progress, open_progress
from revtide.kafka.removal import closing_segments, hasten_compaction, remove_records
from revtide.kafka.sink import Sender
from revtide.kafka.tail import open_tail
from revtide.model.records import EventRecord, decode_event
from revtide.model.rejected import reassemble
from revtide.model.rules import Rules
from revtide.privacy.plan import Plan
from revtide.privacy.register import Register
from revtide.privacy.scrubber import Scrubber, cleaned_rules
from revtide.runners import Forgetting, no_login
from revtide.settings import Settings
from revtide.stages.recipe import Recipe
from revtide.store.log import digest_of
from revtide.support.errors import RevtideError
from revtide.support.progress import progress as progress_bar

_RECORDS_AT_ONCE = 10_000
_RACED = "another `revtide forget` ran at the same time: run this one again"
_ROWS_FOLLOW = "A worker now makes the rows again. `revtide status` tells when it is done."
_OLD_FILES = (
    "The old events can no longer be read. The broker deletes their files, and then those of the old rows,"
    " within about six minutes, unless its own settings differ. Old rules go within a day."
)
_LAST_COPY = (
    "The last copy is the login as the key of a deleted row, which tells subscribers to drop that row."
    " It goes at the first compaction after the topic's delete.retention.ms, which revtide sets to 30 days."
)
_NOT_ALLOWED = (
    "The old events can no longer be read. But the broker would not change segment.ms or"
    " max.compaction.lag.ms, so old records can stay in its files for ever. docs/privacy.md says what to do."
)


async def forget(settings: Settings, login: str, *, for_real: bool) -> Forgetting:
    async with open_progress(settings) as progress, aclosing(_Job(progress, settings, login)) as job:
        plan, register = await job.plan()
        if not for_real:
            return Forgetting(plan)
        layout = progress.stored_layout
        compacted = [*map(layout.public, layout.row_topics), layout.notes]
        is_bounded = await hasten_compaction(progress.admin, settings, compacted)
        await job.announce(register)
        await asyncio.sleep(scrubbing.TRUSTED_SECONDS)
        will_close = await job.clean(register)
        await job.finish(register)
        if settings.wait:
            await progress.settle()
    rows = [] if settings.wait else [_ROWS_FOLLOW]
    files = [_OLD_FILES, *[_LAST_COPY] * bool(login)] if is_bounded and will_close else [_NOT_ALLOWED]
    return Forgetting(plan, (*rows, *files))


class _Job(Sender):
    def __init__(self, progress: Progress, settings: Settings, login: str) -> None:
        super().__init__(settings, progress.layout)
        self._progress, self._notes, self._login = progress, progress.notes, login
        self._events = self.layout.sources(self.layout.public("events"))
        self._rejected = self.layout.sources(self.layout.public("rejected"))
        self._planned_from: bytes | None = None
        self._called_for_at: datetime | None = None
        self._looked_up_to: dict[TopicPartition, int] = {}
        self._to_copy: set[TopicPartition] = set()

    async def plan(self) -> tuple[Plan, Register]:
        await self._notes.refresh()
        if not (self._login or self._notes.drops_text):
            raise no_login(self._settings)
        self._planned_from, own = self._notes.values.get(FORGOTTEN), self._settings.rules()
        plan = Plan(self._login, self._notes.register, self._stored_rules(), own)
        async for record in self._read(self._events, "Looking for what they wrote"):
            plan.learn(record.value or b"")
        async for record in self._read(self._events, "Looking for what names them"):
            source = TopicPartition(record.topic, record.partition)
            self._looked_up_to[source] = record.offset + 1
            if plan.see_event(record.value or b""):
                self._to_copy.add(source)
        for one in reassemble([record.value async for record in self._read(self._rejected) if record.value]):
            plan.see_rejected(one)
        plan.see_cursors(self._notes.starting(CURSOR))
        return plan, plan.finish(own)

    async def announce(self, register: Register) -> None:
        workers = (await self._progress.group())[1]
        await self._notes.refresh()
        if self._notes.values.get(FORGOTTEN) != self._planned_from:
            raise RevtideError(_RACED)
        notes: dict[str, bytes | None] = {FORGETTING: b"true", FORGOTTEN: register.model_dump_json().encode()}
        if agreed := self._notes.agreed:
            if workers and agreed.recipe is None:
                raise RevtideError(
                    "stop the workers of the earlier release, which would go on publishing the login"
                )
            notes[AGREED] = self._call_for_rebuild(agreed, register)
        await self.write_notes(notes)

    async def finish(self, register: Register) -> None:
        """Notes have no compare-and-set, so a worker that was just finishing may have undone the call."""
        await self._notes.refresh()
        agreed = self._notes.agreed
        if agreed and self._called_for_at and agreed.called_for_at != self._called_for_at:
            await self.write_notes({AGREED: self._call_for_rebuild(agreed, register)})
        await self.write_notes({FORGETTING: None})

    def _call_for_rebuild(self, agreed: AgreedRecipe, register: Register) -> bytes:
        recipe = Recipe.current(cleaned_rules(self._stored_rules(), register), agreed.wanted.own_stages)
        published = agreed.model_copy(update={"rules": cleaned_rules(agreed.rules, register)})
        pending = published.pending("rebuild", recipe, republish=True)
        self._called_for_at = pending.called_for_at
        return pending.as_note()

    async def clean(self, register: Register) -> bool:
        """Whether the broker's files will lose what is removed."""
        await self._notes.refresh()
        if self._notes.register.model_dump() != register.model_dump():
            raise RevtideError(_RACED)
        scrubber = Scrubber(register, self._stored_rules(), drop_text=not self._login)
        cleaned = scrubber.cursors(cursors := self._notes.starting(CURSOR))
        await self.write_notes(
            {name: text.encode() for name, text in cleaned.items() if text != cursors[name]}
        )
        async for record in self._read(self._events, start=self._looked_up_to):
            if _cleaned(record, scrubber) is not record:
                self._to_copy.add(TopicPartition(record.topic, record.partition))
        topics = [self.layout.public("events"), self.layout.public("rejected"), self.layout.notes]
        async with closing_segments(self._progress.admin, self._settings, topics) as will_close:
            await self.write_notes({FORGETTING: b"true"})  # Any note closes the file with the old rules.
            for source in sorted(self._to_copy):
                await self._copy_events(source, scrubber)
            await self._copy_rejected(scrubber)
        return will_close

    def _stored_rules(self) -> Rules:
        if not (agreed := self._notes.agreed):
            return self._settings.rules()
        agreed.wanted.refuse_if_newer(f"the topics of {self._settings.prefix!r}")
        return agreed.wanted.rules_today

    async def _copy_events(self, source: TopicPartition, scrubber: Scrubber) -> None:
        """Repeats are left out, so a run that was cut short does not leave the topic any longer."""
        ends, outbox, seen = await self._progress.tail.ends([source]), self.outbox(), set()
        async for record in self._read([source], f"Cleaning partition {source.partition}", end=ends):
            if (cleaned := _cleaned(record, scrubber)) is None:
                continue
            digest = digest_of(cleaned.json() if isinstance(cleaned, EventRecord) else record.value or b"")
            if digest in seen:
                continue
            seen.add(digest)
            if isinstance(cleaned, EventRecord):
                outbox.add_events([cleaned])
            else:
                _add_as_it_is(outbox, record)
            if len(seen) % _RECORDS_AT_ONCE == 0:
                await self.send(outbox)
        await self.send(outbox)
        await self._remove(ends, left_empty=[] if seen else [source])

    async def _copy_rejected(self, scrubber: Scrubber) -> None:
        ends = await self._progress.tail.ends(self._rejected)
        records = [record async for record in self._read(self._rejected, end=ends)]
        whole = list(reassemble(record.value for record in records if record.value))
        known = {one.id.encode() for one in whole}
        gone = {one.id.encode() for one in whole if scrubber.must_go(one.raw)}
        # What belongs to no whole input is the beginning of one, or another program's record.
        gone |= {one.key for one in records if one.key not in known and scrubber.must_go(one.value or b"")}
        if not gone:
            return
        outbox = self.outbox()
        for record in {record.value: record for record in records if record.key not in gone}.values():
            _add_as_it_is(outbox, record)
        left_empty = {(record.topic, record.partition) for record in records} - outbox.records.keys()
        await self.send(outbox)
        await self._remove(ends, [TopicPartition(*place) for place in left_empty])

    async def _remove(self, ends: dict[TopicPartition, int], left_empty: Collection[TopicPartition]) -> None:
        """A partition that got no copy needs some record to close its file: a deletion, which goes too."""
        outbox = self.outbox()
        for source in left_empty:
            outbox.records[source].append((b"forgotten", None, None))
        await self.send(outbox)
        now = await self._progress.tail.ends(left_empty)
        alone = {source: end for source, end in now.items() if end == ends[source] + 1}
        await remove_records(self._progress.admin, self._settings, ends | alone)

    async def _read(
        self,
        sources: Collection[TopicPartition],
        task: str = "Reading",
        start: dict[TopicPartition, int] | None = None,
        end: dict[TopicPartition, int] | None = None,
    ) -> AsyncIterator[ConsumerRecord]:
        async with open_tail(self._settings) as tail:
            tail.positions.update(start or {})
            with progress_bar(task, await tail.count(sources)) as done:
                async for records in tail.to_end(sources):
                    for record in records:
                        if end is None or record.offset < end[record.topic, record.partition]:
                            yield record
                    done(len(records))


def _cleaned(record: ConsumerRecord, scrubber: Scrubber) -> ConsumerRecord | EventRecord | None:
    """The record itself if it can stay, and None if it is no event and must go."""
    try:
        event = decode_event(record.value or b"")
    except ValidationError:
        return None if scrubber.must_go(record.value or b"") else record
    return record if (cleaned := scrubber.event(event)) is event else cleaned


def _add_as_it_is(outbox: Outbox, record: ConsumerRecord) -> None:
    outbox.records[record.topic, record.partition].append((record.key, record.value, list(record.headers)))

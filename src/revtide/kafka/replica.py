"""Keeps a replica in step with the topics that a reader needs, and reads events' text by offset."""

import asyncio
import logging
import sqlite3
import threading
import time
from collections.abc import Collection, Coroutine, Hashable, Iterable, Iterator, Mapping
from contextlib import AsyncExitStack, ExitStack, closing, contextmanager, suppress
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

from aiokafka import ConsumerRecord, TopicPartition

from revtide.kafka.connection import NoRightError, answering, open_admin, partition_counts, partitions_of
from revtide.kafka.coordination import FORGETTING, FORGOTTEN, RESOLVED, SharedState
from revtide.kafka.hooks.reaching import Admin, topic_id
from revtide.kafka.layout import Layout, no_topics
from revtide.kafka.progress import Progress, existing_layout
from revtide.kafka.reader import mention_other_rules
from revtide.kafka.tail import Tail, open_tail
from revtide.kafka.topic_settings import own_settings
from revtide.model.selection import Scope
from revtide.privacy.register import NOBODY
from revtide.privacy.scrubber import Scrubber
from revtide.settings import Settings
from revtide.stages.decoding import FactReader
from revtide.stages.recipe import Recipe
from revtide.stages.topology import topic_name
from revtide.store.database import create_scratch, explained
from revtide.store.log import Log
from revtide.store.position import Position, resolve_day
from revtide.store.replica import Partition, Place, Replica, WipedError, offsets_in, whole_topics
from revtide.store.snapshot import Store, Threads
from revtide.store.source import ReadersDay, Source
from revtide.support.clock import today
from revtide.support.errors import RevtideError, UnavailableError
from revtide.support.waiting import back_off

_CHECK_SECONDS = 2
"""How often a follower asks whether the topics are still those that it copied."""
_LONGEST_RETRY_SECONDS = 5
_USUAL_TOMBSTONE_SECONDS = 86_400
"""How long a broker keeps a deletion unless the topic says otherwise."""
_RECORDS_WORTH_A_SEEK = 2000
_IN_MESSAGES = Path("that copies the topics")
"""It follows the words "the store"."""

T = TypeVar("T")
logger = logging.getLogger(__name__)


class ReplicaSource(Source):
    """It talks to the broker on a thread of its own. Unless it is live, it catches up once."""

    def __init__(
        self, settings: Settings, needs: Collection[str] | None, scope: Scope | None, *, live: bool
    ) -> None:
        own_day = settings.as_of if "as_of" in settings.model_fields_set else None
        unruled = Settings.model_construct(as_of=own_day, stages=settings.stages, db=Path(settings.prefix))
        super().__init__(ReadersDay(unruled, scope, live=live), needs)
        self._settings, self._own_day, self._live = settings, own_day, live
        self._replica: Replica | None = None
        self._filling: Replica | None = None
        """The same, except while a new one has yet to get its rows."""
        self._rules = settings.rules()
        self._scrubber = Scrubber(NOBODY, self._rules)
        """Until ``forget`` has finished, and whenever another program writes, the topic can name someone."""
        self._day: date | None = None
        self._position = Position(seq=0, day=date.min, recipe=Recipe(rules=self._rules), follows_clock=False)
        self._is_another_day = False
        """Whether the reader's day is not the workers', and so must be computed from the events."""
        self._absent: set[str] = set()
        """Needed topics that no worker has made yet."""
        self._recomputed_from: Hashable = None
        self._writes = 0
        self._loop = asyncio.new_event_loop()
        self._clients = AsyncExitStack()
        self._fetcher: Tail | None = None
        self._fetching = asyncio.Lock()
        self._thread = threading.Thread(target=self._loop.run_forever, name="replica", daemon=True)
        self._thread.start()
        self._following = asyncio.run_coroutine_threadsafe(self._follow(), self._loop)

    @contextmanager
    def snapshot(self) -> Iterator[Store]:
        if not self._live:
            self._following.result()
        try:
            with explained(_IN_MESSAGES), ExitStack() as held, ExitStack() as turn:
                turn.enter_context(self._lock)
                replica, loaded = self._replica, self._absent
                if replica:
                    log = Log(held.enter_context(replica.snapshot()))
                    loaded = whole_topics(log.connection) | self._absent
                else:
                    log = Log(held.enter_context(closing(create_scratch())))
                day, scratch = self._day, None
                if self._own_day and "events" in loaded:
                    if (copied := (replica, log.end())) != self._recomputed_from:
                        self._recomputed_from = copied
                        self._view.start_over()
                    scratch, (day, _) = self._recomputed(log), self._view.wanted(log)
                elif self._is_another_day:
                    loaded = set()
                if not scratch:
                    turn.close()
                generation = (replica.name if replica else "") + self._view.scratch_name * bool(scratch)
                rows = scratch or log.connection
                yield Store(day, self._rules, loaded, generation, log, rows, True, self._read_events)
        except WipedError:
            raise UnavailableError(
                "the copy of the topics was damaged, and has been wiped: try again"
            ) from None

    def close(self) -> None:
        super().close()
        self._run(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        for replica in filter(None, {self._replica, self._filling}):
            replica.close()

    def _activity(self) -> Hashable:
        if self._following.done() and not self._closed:
            self._following.result()
        return self._writes, self.problem

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _stop(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])
        await self._clients.aclose()
        for fetch in asyncio.all_tasks() - {asyncio.current_task()}:
            fetch.cancel()
        await self._loop.shutdown_default_executor()

    async def _follow(self) -> None:
        self._task = asyncio.current_task() or asyncio.Future[None]()
        failures, waits = 0, {} if self._live else {"fetch_max_wait_ms": 5}
        while True:
            try:
                async with (
                    open_admin(self._settings) as admin,
                    open_tail(self._settings, None, **waits) as tail,
                ):
                    while True:
                        with suppress(WipedError), explained(_IN_MESSAGES):
                            await self._copy(admin, tail)
                            failures = 0
                            if not self._live:
                                return
            except UnavailableError as error:
                if not self._live:
                    raise
                if self.problem is None:
                    logger.warning("%s; trying again", error)
                self.problem, failures = str(error), failures + 1
                await asyncio.sleep(back_off(failures, _LONGEST_RETRY_SECONDS) / 2)

    async def _copy(self, admin: Admin, tail: Tail) -> None:
        """Catches up, rows first. If it is live, it goes on until the topics or the recipe are others."""
        tail.positions.clear()
        notes = await self._open_notes(admin, tail)
        edition, topics = self._heed(notes)
        sources = await self._sources(admin, topics)
        if not sources:
            if not (self._live or notes):
                raise RevtideError(no_topics(self._settings))
            self._absent, self._writes = set(topics), self._writes + 1
            self._adopt(None)
            await asyncio.sleep(0.5 * self._live)
            return
        replica = await self._fitting_replica(admin, tail, sources, edition)
        self._absent = set(topics) - {topic for topic, _ in sources.values()}
        reader = FactReader(self._rules)

        async def keep(records: Iterable[ConsumerRecord]) -> None:
            by_partition: dict[tuple[str, int], list[ConsumerRecord]] = {}
            for record in records:
                by_partition.setdefault((record.topic, record.partition), []).append(record)
            found = {sources[at]: some for at, some in by_partition.items() if at in sources}
            if found:
                await asyncio.to_thread(replica.take, found, self._scrubber, reader)
                self._writes += 1

        async def mark_whole(whole: Iterable[str]) -> None:
            resolved = [name.removeprefix(RESOLVED) for name in (notes.starting(RESOLVED) if notes else ())]
            await asyncio.to_thread(replica.mark_whole, whole, self._position, resolved)
            self._writes += 1

        for are_events in (False, True):
            some = {source: at for source, at in sources.items() if (at[0] == "events") == are_events}
            async for records in tail.to_end(some):
                await keep(records)
            await mark_whole({topic for topic, _ in some.values()})
            self._adopt(replica)
        if notes and notes.day and not self._live:
            await self._mention_lag(admin, tail, notes, has_events="events" in topics)
        at_notes = TopicPartition(Layout(self._settings.prefix, 0).notes, 0)
        while self._live:
            check_at = time.monotonic() + _CHECK_SECONDS
            tail.assign(followed := [*sources, *([at_notes] if notes else ())])
            while (left := check_at - time.monotonic()) > 0:
                await keep(records := await tail.poll(followed, int(left * 1000) + 1))
                if notes and (noted := [one for one in records if one.topic == at_notes.topic]):
                    notes.take(noted)
                    before = self._position
                    if self._heed(notes) != (edition, topics):
                        return
                    if self._position != before:
                        await mark_whole(())
            if await self._sources(admin, topics) != sources:
                return
            if not await self._still_fits(admin, tail, sources, replica):
                return
            await mark_whole(topics)

    async def _mention_lag(self, admin: Admin, tail: Tail, notes: SharedState, *, has_events: bool) -> None:
        """Workers that run are nearly always a moment behind, which shows only beside the events."""
        with suppress(NoRightError):
            if layout := await existing_layout(admin, self._settings):
                progress = Progress(admin, tail, layout, self._settings)
                progress.notes.values = notes.values
                status = await progress.status()
                if status.unfinished or (not status.caught_up and (has_events or not status.workers)):
                    lag = "the workers have not caught up, so the aggregates lag behind the events"
                    logger.warning("%s", status.unfinished or lag)

    def _adopt(self, replica: Replica | None) -> None:
        """Until a new replica has its rows, snapshots come from the one before."""
        old, self._replica, self.problem = self._replica, replica, None
        if old and old is not replica:
            self._filling = replica
            self._loop.run_in_executor(None, old.close)

    async def _open_notes(self, admin: Admin, tail: Tail) -> SharedState | None:
        """A user with no right to them gets no day, and the rules of their own settings."""
        layout = Layout(self._settings.prefix, 0)
        with suppress(NoRightError):
            if await partition_counts(admin, self._settings, [layout.notes]):
                notes = SharedState(tail, layout)
                await notes.refresh()
                return notes
        return None

    def _heed(self, notes: SharedState | None) -> tuple[str, list[str]]:
        """Takes the workers' day and rules. Gives the edition that a replica must have, and its topics."""
        agreed = notes.agreed if notes else None
        rules = agreed.rules if agreed else self._settings.rules()
        if notes and agreed and self._replica is None:
            mention_other_rules(self._settings, notes)
        recipe = Recipe.current(rules, agreed.wanted.own_stages if agreed else None)
        self._rules, self._day = rules, notes.day if notes else None
        day = self._day or date.min
        newest = notes.newest_event.date() if notes and notes.newest_event else self._day or today()
        self._position = Position(seq=0, day=day, recipe=recipe, follows_clock=False, newest_day=newest)
        self._scrubber = Scrubber(notes.register if notes else NOBODY, rules)
        forgotten = [notes.values.get(name) for name in (FORGOTTEN, FORGETTING)] if notes else None
        needs = [*recipe.topics, "events", "rejected"]
        self._is_another_day = resolve_day(self._own_day or day, lambda: newest) != day
        if self._needs is not None:  # Without the notes, the rules that the findings add to are unknown too.
            asked = {*self._needs, *["findings"] * bool(notes), *["events"] * self._is_another_day}
            needs = [one for one in needs if one in asked]
        return f"{recipe.fingerprint} {forgotten}", needs

    async def _sources(self, admin: Admin, topics: Collection[str]) -> dict[TopicPartition, Partition]:
        """Of those that exist."""
        names = {topic_name(self._settings.prefix, topic): topic for topic in topics}
        counts = await partition_counts(admin, self._settings, names)
        return {source: (names[source.topic], source.partition) for source in partitions_of(counts)}

    async def _fitting_replica(
        self, admin: Admin, tail: Tail, sources: Mapping[TopicPartition, Partition], edition: str
    ) -> Replica:
        if self._filling is None or self._filling.edition != edition or self._filling.is_gone:
            if self._filling and self._filling is not self._replica:
                self._filling.close()
            self._filling = await asyncio.to_thread(Replica, self._settings, edition)
        replica = self._filling
        if not await self._still_fits(admin, tail, sources, replica):
            raise WipedError
        places = await asyncio.to_thread(replica.places)
        tail.positions.update({source: places[at].next for source, at in sources.items()})
        return replica

    async def _still_fits(
        self, admin: Admin, tail: Tail, sources: Mapping[TopicPartition, Partition], replica: Replica
    ) -> bool:
        """Whether the topics still hold all that was copied from them. If not, the replica is wiped."""
        held = await asyncio.to_thread(replica.places)  # First, since another process may be filling it.
        names = sorted({source.topic for source in sources})
        async with answering(self._settings):
            found = await asyncio.gather(*(topic_id(admin, one) for one in names))
        ids = {name: one.decode() for name, one in zip(names, found, strict=True) if one}
        ends = await tail.ends(sources)
        starts, new = await tail.starts(ends), {}
        for source, at in sources.items():
            now = Place(ids.get(source.topic), starts[source], 0, time.time())
            if at not in held:
                new[at] = now
            elif (
                held[at][:2] != now[:2]
                or held[at].next > ends[source]
                or (at[1] == 0 and await self._may_lack_deletions(admin, source, at, held[at]))
            ):
                await asyncio.to_thread(replica.wipe)
                return False
        if new:
            await asyncio.to_thread(replica.expect, new, self._position.recipe)
        return True

    async def _may_lack_deletions(
        self, admin: Admin, source: TopicPartition, at: Partition, held: Place
    ) -> bool:
        """Compaction removes a deletion after a time, and an older copy would keep the row for ever."""
        age = time.time() - held.copied_at
        if at[0] in ("events", "rejected") or age < _USUAL_TOMBSTONE_SECONDS:
            return False
        with suppress(RevtideError):
            async with answering(self._settings):
                own = (await own_settings(admin, [source.topic]))[source.topic]
            return age * 1000 > int(own.get("delete.retention.ms", 0))
        return True

    def _read_events(self, threads: Threads) -> Threads:
        """They are read in the topic's order into a temporary file, and given in the order asked for."""
        keys, wanted = list[str](), dict[int, dict[int, int]]()
        for key, blocks in threads:
            for partition, offset in (place for block in blocks for place in offsets_in(block)):
                wanted.setdefault(partition, {})[offset] = len(keys)
            keys.append(key)
        with closing(sqlite3.connect("", check_same_thread=False)) as spool:
            spool.executescript(
                "PRAGMA journal_mode = OFF; CREATE TABLE found (n, value); CREATE INDEX by_n ON found (n)"
            )
            for partition, numbers in wanted.items():
                self._run(self._fetch(partition, numbers, spool))
            for number, key in enumerate(keys):
                found = spool.execute("SELECT value FROM found WHERE n = ?", [number])
                yield key, self._scrubber.records([value for (value,) in found])

    async def _fetch(self, partition: int, numbers: Mapping[int, int], spool: sqlite3.Connection) -> None:
        """The records at these offsets go into the spool, each under its number."""
        source = TopicPartition(topic_name(self._settings.prefix, "events"), partition)
        async with self._fetching:
            if self._fetcher is None:
                opening = open_tail(self._settings, fetch_max_wait_ms=5, max_partition_fetch_bytes=2**18)
                self._fetcher = await self._clients.enter_async_context(opening)
            tail = self._fetcher
            tail.positions.clear()
            end, left = (await tail.ends([source]))[source], sorted(numbers, reverse=True)
            while left and left[-1] < end:
                gap = left[-1] - tail.positions.get(source, -_RECORDS_WORTH_A_SEEK)
                if not 0 <= gap < _RECORDS_WORTH_A_SEEK:
                    tail.positions[source] = left[-1]
                    tail.assign([source])
                records = await tail.poll([source], 1000, min(len(left) * 50, 5000))
                found = [(numbers[one.offset], one.value) for one in records if one.offset in numbers]
                spool.executemany("INSERT INTO found VALUES (?, ?)", found)
                while left and left[-1] < tail.positions[source]:
                    left.pop()
            tail.consumer.pause(*tail.consumer.assignment())

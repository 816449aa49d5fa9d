import asyncio
import json
import sqlite3
from contextlib import aclosing, closing
from datetime import timedelta

import pytest

from revtide.model.rejected import Rejected
from revtide.model.rules import Rules
from revtide.runners import open_reader, open_sink, open_store
from revtide.store.compression import unpacked
from revtide.store.publisher import Publisher
from revtide.store.schema import FORMAT
from revtide.support import clock
from revtide.support.errors import RevtideError
from tests.support.oracle import assert_same_rows, expected_rows
from tests.support.processes import complete
from tests.support.traffic import AS_OF, NOON, event, traffic


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return list(connection.iterdump())


def published_day(settings):
    with open_store(settings) as store:
        return store.as_of


def test_ingesting_again_changes_nothing(embedded):
    async def ingest():
        async with open_sink(embedded.settings()) as sink:
            await sink.write(traffic(1, 300), [Rejected(b"\xff raw", "here", "why")])

    complete(ingest())
    before = dump(embedded.db)
    complete(ingest())
    assert dump(embedded.db) == before


def test_the_store_can_go_forward_and_back_in_place(embedded):
    events = traffic(2, 400)
    for days in (0, 20, -35, 3):
        day = AS_OF + timedelta(days=days)
        embedded.configure(as_of=day)
        embedded.write(events)
        with closing(sqlite3.connect(embedded.db)) as connection:
            stored = connection.execute("SELECT topic, key, value FROM rows WHERE value NOT NULL").fetchall()
        expected = expected_rows(events, day, Rules())
        rows = {
            one: {key: json.loads(unpacked(value)) for topic, key, value in stored if topic == one}
            for one in expected
        }
        assert_same_rows(rows, expected)


def test_a_reader_gets_any_day_and_leaves_the_store_alone(embedded):
    events, day = traffic(3, 2500), AS_OF - timedelta(days=12)
    embedded.write(events)
    before = dump(embedded.db)
    assert_same_rows(embedded.all_rows(day), expected_rows(events, day, Rules()))
    assert dump(embedded.db) == before


def test_latest_is_the_day_of_the_newest_merged_event_that_is_neither_excluded_nor_postponed(embedded):
    forged = event("comment", comment_id=2, time=NOON + timedelta(days=300_000))
    embedded.write([forged])
    assert published_day(embedded.settings()) == clock.today()
    edit = event("inline_comment", comment_id=1, time=NOON + timedelta(days=5))
    later = event("comment", number=2, time=NOON + timedelta(days=2))
    embedded.write([event("inline_comment", comment_id=1), edit, later])
    assert published_day(embedded.settings()) == later.day
    assert published_day(embedded.settings(excluded_events=[later.id])) == AS_OF


def test_a_reader_is_not_held_up_by_a_writer(embedded):
    embedded.write([event("comment")])
    with closing(sqlite3.connect(embedded.db)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        writer.execute("DELETE FROM rows")
        assert list(embedded.rows("reviewers")) == ["alice"]


def test_running_sums_survive_neither_a_rollback_nor_another_writer(embedded, monkeypatch):
    events, store = traffic(4, 400), Publisher._store_due

    def full_disk(self, stage, *rest):
        if stage == "reviewers":
            raise RevtideError("full")
        store(self, stage, *rest)

    async def feed():
        settings = embedded.settings(as_of=AS_OF)
        async with open_sink(settings, live=True) as one, open_sink(settings, live=True) as other:
            await one.write(events[:100])
            with monkeypatch.context() as patch, pytest.raises(RevtideError):
                patch.setattr(Publisher, "_store_due", full_disk)
                await one.write(traffic(5, 100))
            await one.write(events[100:200])
            await other.write(events[200:300])
            await one.write(events[300:])

    complete(feed())
    assert_same_rows(embedded.all_rows(AS_OF), expected_rows(events, AS_OF, Rules()))


def test_a_follower_that_must_begin_to_recompute_is_told_of_rows_that_vanish(embedded):
    embedded.write([event("comment", comment_id=1)])

    async def follow():
        async with open_reader(embedded.settings(as_of=AS_OF), live=True) as reader:
            held = set()
            async with aclosing(reader.read(["reviewers"], follow=True)) as batches:
                async for batch in batches:
                    for _, key, value in batch.changes:
                        held.add(key) if value else held.discard(key)
                    if held == {"bob"}:
                        break
                    if batch.current and not batch.changes:
                        later = event("comment", actor="carol", time=NOON + timedelta(days=3))
                        news = [event("comment_removed", comment_id=1), event("comment", actor="bob"), later]
                        await asyncio.to_thread(embedded.write, news)
            return held

    assert complete(follow()) == {"bob"}


def test_files_that_are_not_this_format_are_refused_untouched(embedded):
    embedded.db.write_text("From someone\n" * 50)
    with pytest.raises(RevtideError, match="is not a revtide store"):
        embedded.write([])
    embedded.db.unlink()
    with closing(sqlite3.connect(embedded.db)) as connection:
        connection.execute("CREATE TABLE accounts (name)")
    before = embedded.db.read_bytes()
    with pytest.raises(RevtideError, match="another program's database"):
        embedded.write([])
    assert embedded.db.read_bytes() == before


def test_a_store_from_a_later_release_is_refused(embedded):
    embedded.write([event("comment")])
    with closing(sqlite3.connect(embedded.db)) as connection:
        connection.execute(f"PRAGMA user_version = {FORMAT + 1}")
    assert "from a later revtide" in embedded.refusal("show", "reviewers")


def test_each_distinct_copy_is_stored_once_however_the_repeats_are_batched(embedded):
    events = [event("comment", comment_id=number, text="two\nlines") for number in range(600)]
    for batch in (events[:300], events[5:6], events[299:301], events + events, events[-1:]):
        embedded.write(batch)

    async def stored():
        async with open_reader(embedded.settings()) as reader:
            values = [change.value async for batch in reader.read(["events"]) for change in batch.changes]
            return values, (await reader.status()).events

    assert complete(stored()) == ([one.model_dump_json().encode() for one in events], 600)

"""Things that happen to the store's file, and subscribers that stall."""

import shutil
import sqlite3
from contextlib import aclosing, closing
from pathlib import Path

import pytest

from revtide.model.rules import Rules
from revtide.runners import open_reader, open_sink
from revtide.support.errors import UnavailableError
from tests.support.oracle import assert_same_rows, expected_rows
from tests.support.processes import complete
from tests.support.traffic import AS_OF, event, traffic


def replace(db):
    Path(shutil.copy(db, db.with_name("copy"))).replace(db)


@pytest.mark.parametrize(
    ("harm", "told"),
    [
        (Path.unlink, "was removed"),
        (lambda db: shutil.rmtree(db.parent), "was removed"),
        (replace, "was replaced"),
        (lambda db: Path(f"{db}-wal").unlink(), "write-ahead log .* was removed"),
        (lambda db: db.chmod(0o444), "is read-only"),
    ],
    ids=["deleted", "folder-deleted", "replaced", "log-deleted", "read-only"],
)
def test_a_write_that_would_not_be_kept_fails_for_now(embedded, harm, told):
    async def feed():
        async with open_sink(embedded.settings(), live=True) as sink:
            await sink.write([event("comment", comment_id=1)])
            harm(embedded.db)
            with pytest.raises(UnavailableError, match=told):
                await sink.write([event("comment", comment_id=2)])

    complete(feed())


@pytest.mark.parametrize("live", [False, True], ids=["once", "live"])
def test_a_closed_sink_leaves_one_whole_file_even_while_it_is_still_referred_to(embedded, live):
    async def feed():
        async with open_sink(embedded.settings(), live=live) as sink:
            await sink.write(traffic(1, 20))
        return sink, list(embedded.folder.iterdir())

    assert complete(feed())[1] == [embedded.db]


def test_a_read_only_store_answers_for_any_day_and_gets_no_files_beside_it(embedded):
    embedded.write(events := traffic(1, 200))
    embedded.db.chmod(0o444)

    assert_same_rows(
        embedded.all_rows(AS_OF.replace(day=1)), expected_rows(events, AS_OF.replace(day=1), Rules())
    )
    assert list(embedded.folder.iterdir()) == [embedded.db]
    with pytest.raises(UnavailableError, match="is read-only"):
        embedded.write([])


def test_a_follower_of_a_read_only_store_sees_what_its_owner_adds_later(embedded):
    embedded.write([event("comment", actor="alice")])
    embedded.db.chmod(0o444)

    async def follow():
        async with (
            open_reader(embedded.settings(), live=True) as reader,
            aclosing(reader.read(["reviewers"], follow=True)) as batches,
        ):
            while not (await anext(batches)).current:
                pass
            embedded.db.chmod(0o644)
            async with open_sink(embedded.settings()) as sink:
                await sink.write([event("comment", actor="bob", number=2)])
            return [change.key for change in (await anext(batches)).changes]

    assert complete(follow()) == ["bob"]


@pytest.mark.parametrize("topic", ["events", "pull-requests"])
def test_a_stalled_subscriber_does_not_keep_the_write_ahead_log_from_being_emptied(embedded, topic):
    embedded.write([event("comment", number=number) for number in range(1, 2600)])

    async def stall():
        async with open_reader(embedded.settings()) as reader, aclosing(reader.read([topic])) as batches:
            given = len((await anext(batches)).changes)
            async with open_sink(embedded.settings()) as sink:
                await sink.write([event("comment", number=9999)])
            with closing(sqlite3.connect(embedded.db, timeout=0)) as connection:
                (blocked, *_) = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            return blocked, given < 2599, given + sum([len(batch.changes) async for batch in batches])

    assert complete(stall()) == (0, True, 2599)

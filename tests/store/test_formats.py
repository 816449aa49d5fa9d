"""Files of earlier formats, as the releases that had them wrote them."""

import json
import sqlite3
from contextlib import closing

import pytest

from revtide.model.rules import Rules
from revtide.model.selection import Scope
from revtide.runners import open_store
from revtide.store import Query
from revtide.store.backup import back_up, check_store
from revtide.store.schema import FORMAT
from tests.support.oracle import assert_same_rows, expected_rows
from tests.support.released import RELEASES, release
from tests.support.traffic import AS_OF, event, write_events

EVENTS = [
    event(
        kind, number=number, actor=actor, comment_id=number if kind == "comment" else None, title="A change"
    )
    for number in range(1, 6)
    for kind, actor in (("opened", "alice"), ("comment", "bob"))
]


def format_of(path):
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def assert_whole(embedded):
    check_store(embedded.db)
    expected = expected_rows(EVENTS, AS_OF, Rules())
    with open_store(embedded.settings()) as store:
        rows = {topic: {key: json.loads(row) for key, row in store.select(topic)} for topic in expected}
        assert_same_rows(rows, expected)
        assert store.count("pull-requests", Query(where={"reviewed_by": "bob"})) == 5
        assert len(store.acted_on("bob")) == len(list(store.facts(Scope()))) == 5
        assert sum(len(values) for _, values in store.events(Scope())) == 10


@pytest.mark.parametrize(("number", "commit"), list(enumerate(RELEASES, 1)))
def test_an_earlier_format_is_read_as_it_is_and_migrated_by_the_first_writer(
    embedded, tmp_path, number, commit
):
    embedded.run("ingest", write_events(tmp_path / "events.jsonl", EVENTS), program=release(commit))
    before = embedded.db.read_bytes()
    for mode in (0o444, 0o644):
        embedded.db.chmod(mode)
        assert_whole(embedded)
    assert (format_of(embedded.db), embedded.db.read_bytes()) == (number, before)
    assert [back_up(embedded.db, tmp_path / "saved.db") for _ in range(2)] == [10, 10]
    embedded.write([])
    assert back_up(embedded.db, tmp_path / "saved.db") == 10
    assert format_of(embedded.db) == FORMAT
    assert_whole(embedded)

"""The copy of the topics that readers keep in the user's cache folder."""

import json
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import NewTopic, RecordsToDelete

from revtide.kafka import replica as follower
from revtide.model.rejected import Rejected
from revtide.model.selection import Scope
from revtide.runners import open_sink, open_store
from revtide.store import replica
from revtide.store.replica import wipe_replica
from revtide.support.errors import RevtideError
from tests.support.broker import administer, produce
from tests.support.in_memory import aggregate
from tests.support.processes import complete, eventually
from tests.support.traffic import AS_OF, event

WORDS = "a remark that must stay off the reader's disk"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def topics(kafka, cache):
    """Events and one row, with no worker: a replica needs none."""
    kafka.use_partitions(1)
    kafka.write(event("comment", number=number, comment_id=number, text=WORDS) for number in range(1, 201))
    publish(kafka, 1)
    return kafka


@pytest.fixture
def taken(monkeypatch):
    """The topic of each record that is copied from now on."""
    found, take = [], replica.Replica.take

    def counting(self, records, *rest):
        found.extend(topic for (topic, _), some in records.items() for _ in some)
        take(self, records, *rest)

    monkeypatch.setattr(replica.Replica, "take", counting)
    return found


def publish(kafka, number):
    [row] = aggregate([event("opened", number=number)], AS_OF, kafka.settings().rules())[
        "pull-requests"
    ].values()
    produce(
        kafka.address, kafka.topic("pull-requests"), [(row.key.encode(), row.model_dump_json().encode(), 0)]
    )


def read(kafka, **settings):
    """The numbers of the rows, and how many pull requests have facts."""
    with open_store(kafka.settings(**settings), ["pull-requests", "events"]) as store:
        return [number for (number,) in store.values("pull-requests", ["number"])], len(
            list(store.facts(Scope()))
        )


def files(cache):
    return [path for path in cache.rglob("*") if path.is_file()]


def database(cache):
    [path] = cache.rglob("*.db")
    return path


def test_a_second_reader_copies_only_what_is_new_and_needed(topics, taken):
    with open_store(topics.settings(), ["pull-requests"]):
        assert taken == ["pull-requests"]
    assert read(topics) == ([1], 200)
    taken.clear()
    topics.write([event("comment", number=999)])
    publish(topics, 2)
    assert read(topics) == ([1, 2], 201)
    assert taken == ["pull-requests", "events"]


def test_it_is_the_users_alone_and_holds_no_text_though_it_can_fetch_it(topics, cache):
    with open_store(topics.settings()) as store:
        [(_, [value])] = store.events(["acme/widgets#150"])
        assert json.loads(value)["text"] == WORDS
        assert {path.stat().st_mode & 0o077 for path in [*files(cache), database(cache).parent]} == {0}
    with closing(sqlite3.connect(database(cache))) as connection:
        assert b"remark" not in b"".join(value for (value,) in connection.execute("SELECT value FROM parts"))
    assert not any(b"remark" in path.read_bytes() for path in files(cache))


def scribble(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(b"\xa5" * 20_000)


@pytest.mark.parametrize(
    "harm",
    [scribble, lambda path: path.write_bytes(b"no database" * 999), lambda path: path.write_bytes(b"")],
    ids=["scribbled", "replaced", "emptied"],
)
def test_a_damaged_one_is_filled_again(topics, cache, harm):
    read(topics)
    harm(database(cache))
    assert read(topics) == ([1], 200)


def test_one_of_another_version_is_filled_again(topics, taken, monkeypatch):
    read(topics)
    monkeypatch.setattr(replica, "_VERSION", replica._VERSION + 1)
    assert read(topics) == ([1], 200)
    assert taken.count("events") == 400


def test_a_topic_that_was_made_anew_is_copied_anew_even_if_it_is_as_long(topics):
    read(topics)
    name = topics.topic("pull-requests")
    administer(topics.address, lambda admin: admin.delete_topics([name]))
    eventually(lambda: name not in topics.topics())
    administer(topics.address, lambda admin: admin.create_topics([NewTopic(name, 1, 1)]))
    eventually(lambda: name in topics.topics())
    publish(topics, 7)
    assert read(topics) == ([7], 200)


def test_what_was_erased_from_a_topic_leaves_the_replica_too(topics, cache):
    read(topics)
    before = {TopicPartition(topics.topic("events"), 0): RecordsToDelete(150)}
    administer(topics.address, lambda admin: admin.delete_records(before))
    assert read(topics) == ([1], 50)
    assert not any(b"acme/widgets#149" in path.read_bytes() for path in files(cache))


@pytest.mark.parametrize(("days", "copies"), [(10, 1), (31, 2)])
def test_one_that_may_have_missed_a_deletion_is_filled_again(topics, taken, monkeypatch, days, copies):
    read(topics)
    later = follower.time.time() + days * 86_400
    monkeypatch.setattr(follower, "time", type("Later", (), {"time": lambda: later}))
    read(topics)
    assert taken.count("pull-requests") == copies


def test_several_readers_fill_one_at_once(topics, cache):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(read, [topics] * 4)) == [([1], 200)] * 4
    with open_store(topics.settings()) as store:
        assert store.events_head == 200
    assert database(cache)


def test_keeping_can_be_turned_off_and_a_kept_one_wiped(topics, cache):
    read(topics)
    assert read(topics, keep_replica=False) == ([1], 200)
    assert not files(cache)
    assert wipe_replica(topics.settings()) is None
    read(topics)
    assert wipe_replica(topics.settings(broker="another-name:9092")).is_relative_to(cache)
    assert not files(cache)


def test_the_commands_load_on_a_system_without_fcntl():
    program = "import sys, revtide.cli.app as app; sys.modules['fcntl'] = None; import revtide.store.replica"
    subprocess.run([sys.executable, "-c", f"{program}; app.build_app([])"], check=True)


def test_a_cache_folder_that_cannot_be_made_is_done_without(topics, cache):
    cache.write_text("a file")
    assert read(topics) == ([1], 200)


def test_another_programs_record_is_skipped(topics, caplog):
    junk = [(b"acme/widgets#1", b'{"number": "one"}', 0), (b"other", b"\xff", 0)]
    produce(topics.address, topics.topic("pull-requests"), junk)
    produce(topics.address, topics.topic("events"), junk)
    assert read(topics) == ([1], 200)
    assert "skipped 'other' on pull-requests" in caplog.text


def test_a_reader_makes_neither_topics_nor_a_store(runner, cache):
    with pytest.raises(RevtideError, match="run `revtide ingest`"):
        read(runner)
    assert not files(cache) and not files(runner.folder)
    assert runner.name == "embedded" or not runner.topics()


def test_it_opens_and_closes_inside_a_running_event_loop(topics):
    async def ask():
        return read(topics)

    assert complete(ask()) == ([1], 200)


def test_rejected_input_that_was_read_since_is_not_counted(topics):
    one, other = (Rejected(raw, "here", "unreadable") for raw in (b"one", b"other"))

    async def reject():
        async with open_sink(topics.settings()) as sink:
            await sink.write([], [one, other])
            await sink.resolve([one.id])

    complete(reject())
    with open_store(topics.settings(), ["rejected"]) as store:
        assert store.rejections() == {"unreadable": 1}


def test_a_reader_is_told_when_no_worker_keeps_up_and_never_copies_a_forgotten_login(topics, cache, caplog):
    topics.write([event("comment", actor="zelda", number=300)])
    topics.catch_up(AS_OF)
    with open_store(topics.settings(as_of=AS_OF), ["reviewers"]) as store:
        assert (store.as_of, "events" in store.loaded, store.count("reviewers")) == (AS_OF, False, 2)
    assert not caplog.text
    topics.run("forget", "zelda", "--yes", "--wait")
    assert not files(cache)
    topics.stop_workers()
    late = event("comment", actor="zelda", number=301)
    produce(topics.address, topics.topic("events"), [(late.key.encode(), late.model_dump_json().encode(), 0)])
    with open_store(topics.settings()) as store:
        [(_, [value])] = store.events([late.key])
        assert json.loads(value)["actor"].startswith("anonymous")
    assert "the workers have not caught up" in caplog.text
    assert not any(b"zelda" in path.read_bytes() for path in files(cache))

"""Copies of a store in use, and damage."""

import asyncio
import shutil
import sqlite3
from contextlib import closing

import pytest

from revtide.runners import open_sink, open_store
from revtide.settings import Settings
from revtide.store.backup import back_up, check_store
from revtide.support.errors import RevtideError
from tests.support.in_process import cli  # noqa: F401
from tests.support.processes import complete
from tests.support.stores import write_store
from tests.support.traffic import event, traffic


def comments(count):
    return [event("comment", number=number) for number in range(1, count + 1)]


def pull_requests(path):
    with open_store(Settings(db=path, as_of="now")) as store:
        return store.count("pull-requests")


def test_a_plain_copy_is_whole_once_the_feed_is_at_rest(embedded, tmp_path):
    async def feed():
        async with open_sink(embedded.settings(), live=True) as sink:
            await sink.write(comments(30))
            for attempt in range(40):
                await asyncio.sleep(0.2)
                # Another process copies: closing any handle of the file would drop this one's locks.
                copying = await asyncio.create_subprocess_exec(
                    "cp", embedded.db, copy := tmp_path / f"{attempt}.db"
                )
                await copying.wait()
                if pull_requests(copy) == 30:
                    return True
        return False

    assert complete(feed())


def test_a_plain_copy_is_whole_after_a_delivery_though_a_reader_has_the_store_open(embedded, tmp_path):
    embedded.write(comments(1))
    with closing(sqlite3.connect(embedded.db)) as reader:
        reader.execute("SELECT count(*) FROM rows").fetchall()
        embedded.write(comments(5))
        shutil.copy(embedded.db, tmp_path / "copy.db")
    assert pull_requests(tmp_path / "copy.db") == 5


def test_a_backup_has_all_that_was_acknowledged_and_restores_to_a_store_that_goes_on(embedded, cli, tmp_path):  # noqa: F811
    saved, restored = tmp_path / "saved.db", tmp_path / "restored.db"

    async def feed():
        async with open_sink(embedded.settings(), live=True) as sink:
            for count in (10, 20):
                await sink.write(comments(count), cursors={"place": str(count)})
                assert f"holds {count} events" in cli("backup", saved).err

    async def go_on():
        async with open_sink(Settings(db=restored)) as sink:
            await sink.write(comments(21))
            return await sink.cursor("place")

    complete(feed())
    assert [path.name for path in tmp_path.glob("saved*")] == ["saved.db"]
    back_up(saved, restored)
    assert complete(go_on()) == "20"
    assert pull_requests(restored) == 21


def test_a_backup_is_no_more_readable_than_its_store(embedded, tmp_path):
    embedded.write(comments(1))
    embedded.db.chmod(0o400)
    back_up(embedded.db, tmp_path / "saved.db")
    assert (tmp_path / "saved.db").stat().st_mode & 0o777 == 0o600


def test_a_backup_replaces_nothing_but_an_earlier_one(embedded, tmp_path):
    embedded.write(comments(2))
    write_store(another := tmp_path / "another.db", comments(1))
    write_store(empty := tmp_path / "empty.db", [])
    for name, later in (("ahead.db", comments(4)), ("apart.db", [event("comment", number=9)])):
        back_up(embedded.db, tmp_path / name)
        write_store(tmp_path / name, later)
    embedded.write(comments(3))
    (letter := tmp_path / "letter.txt").write_text("Dear all,\n" * 99)
    (tmp_path / "crashed.db-wal").touch()
    for target, told in {
        embedded.db: "is the store itself",
        **dict.fromkeys([another, empty, tmp_path / "ahead.db", tmp_path / "apart.db"], "no earlier backup"),
        letter: "is not a revtide store",
        tmp_path / "crashed.db": "was left behind",
        tmp_path: "is a folder",
        tmp_path / "no" / "such.db": "cannot write",
    }.items():
        before = target.is_file() and target.read_bytes()
        with pytest.raises(RevtideError, match=told):
            back_up(embedded.db, target)
        assert before == (target.is_file() and target.read_bytes())


def overwrite(query, column):
    """Some bytes in the middle of a value, which SQLite's own check does not look at."""

    def harm(path):
        with closing(sqlite3.connect(path)) as connection:
            (value,) = connection.execute(f"{query} ORDER BY length({column}) DESC").fetchone()
        whole = path.read_bytes()
        path.write_bytes(whole.replace(value[40:80], bytes(40)))
        assert path.read_bytes() != whole

    return harm


def zero_a_page(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2 // 8192 * 8192)
        file.write(bytes(8192))


@pytest.mark.parametrize(
    "harm",
    [
        zero_a_page,
        lambda path: path.write_bytes(path.read_bytes()[:-20_000]),
        overwrite("SELECT value FROM event_blocks", "value"),
        overwrite("SELECT value FROM rows", "value"),
    ],
    ids=["page", "cut", "event", "row"],
)
def test_damage_fails_the_check_and_does_not_replace_a_good_backup(embedded, cli, tmp_path, harm):  # noqa: F811
    embedded.write(traffic(1, 300))
    check_store(embedded.db)
    back_up(embedded.db, saved := tmp_path / "saved.db")
    good = saved.read_bytes()
    harm(embedded.db)
    for command in (("status", "--check"), ("backup", saved)):
        with pytest.raises(RevtideError, match="is damaged"):
            cli(*command)
    assert saved.read_bytes() == good

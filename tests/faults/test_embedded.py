"""Whatever stops an ingest, the embedded store opens afterwards, and is exact after a rerun."""

import random
import sqlite3
import subprocess
from contextlib import closing

import pytest

from revtide.model.rules import Rules
from tests.support.mail_traffic import mail_traffic, write_mbox
from tests.support.mails import mbox
from tests.support.oracle import assert_same_rows, expected_rows
from tests.support.processes import PATIENCE, eventually
from tests.support.released import with_files_up_to
from tests.support.traffic import AS_OF, shuffled

DAY = ("--as-of", AS_OF)


def count(db, what):
    query = {"events": "SELECT coalesce(max(seq), 0) FROM event_blocks", "rows": "SELECT count(*) FROM rows"}
    try:
        with closing(sqlite3.connect(f"{db.as_uri()}?mode=ro", uri=True)) as connection:
            return connection.execute(query[what]).fetchone()[0]
    except sqlite3.OperationalError:
        return 0  # The ingest has not made it yet.


def assert_sound(runner):
    runner.run("show", "reviewers")
    with closing(sqlite3.connect(runner.db)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def assert_exact(runner, events):
    """The ingest ran on the same day, so these are the stored rows and not a reader's recomputation."""
    assert_same_rows(runner.all_rows(AS_OF), expected_rows(events, AS_OF, Rules()))


def distinct(events):
    return len({one.model_dump_json() for one in events})


def test_kill_9_while_reading_mail(embedded, seed, tmp_path):
    events = write_mbox(path := tmp_path / "list.mbox", seed, 9000)
    mail = path.read_bytes()
    ingest = embedded.spawn("ingest", "-", *DAY, stdin=subprocess.PIPE)

    with ingest.stdin:
        ingest.stdin.write(mail[: int(len(mail) * random.Random(seed).uniform(0.75, 0.95))])
        ingest.stdin.flush()
        eventually(lambda: count(embedded.db, "events"), interval=0.002)
        ingest.end()

    assert 0 < count(embedded.db, "events") < distinct(events)
    assert_sound(embedded)
    embedded.run("ingest", path, *DAY)
    assert_exact(embedded, events)


def test_kill_9_while_aggregating(embedded, seed, tmp_path):
    events = write_mbox(path := tmp_path / "list.mbox", seed, 4000)
    ingest, all_stored = embedded.spawn("ingest", path, *DAY), distinct(events)

    eventually(lambda: count(embedded.db, "events") == all_stored, interval=0.002)
    ingest.end()

    assert count(embedded.db, "rows") == 0, "the ingest had finished before it was struck"
    assert_sound(embedded)
    embedded.run("ingest", path, *DAY)
    assert_exact(embedded, events)


@pytest.mark.parametrize("kilobytes", [200, 1500], ids=["for-the-events", "for-the-aggregates"])
def test_a_full_disk(embedded, seed, tmp_path, kilobytes):
    """A limit on the size of files stands in for the disk, which only root could make."""
    events = write_mbox(path := tmp_path / "list.mbox", seed, 3000, per_pull_request=2)
    ingest = embedded.spawn("ingest", path, *DAY, program=with_files_up_to(kilobytes * 1000))

    assert ingest.wait(PATIENCE) != 0
    (complaint,) = ingest.err.splitlines()
    assert "full" in complaint
    assert (count(embedded.db, "events") == distinct(events)) == (kilobytes == 1500)
    assert_sound(embedded)
    embedded.run("ingest", path, *DAY)
    assert_exact(embedded, events)


def test_two_ingests_at_once(embedded, seed):
    mails, events = mail_traffic(seed, 6000)
    shares = [shuffled(seed, mails[:4000]), shuffled(seed + 1, mails[2000:])]
    ingests = [embedded.spawn("ingest", "-", *DAY, stdin=subprocess.PIPE) for _ in shares]

    for start in range(
        0, max(map(len, shares)), 50
    ):  # Pipes hold little, so neither can run ahead of the other.
        for ingest, share in zip(ingests, shares, strict=True):
            ingest.stdin.write(mbox(share[start : start + 50]))
    for ingest in ingests:
        ingest.stdin.close()

    assert [ingest.wait(PATIENCE) for ingest in ingests] == [0, 0]
    assert_sound(embedded)
    assert_exact(embedded, events)

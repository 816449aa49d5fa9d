"""Mail arrives, the producer is killed, more arrives, it restarts: the rows are those of one ingest."""

import json
import mailbox
import subprocess
import uuid
from contextlib import aclosing, closing
from datetime import UTC, datetime, timedelta

import pytest

from revtide.runners import open_reader
from revtide.support.errors import RevtideError
from tests.feeds.harness import LIST, comments
from tests.feeds.servers import PASSWORD
from tests.support.broker import started_broker
from tests.support.mails import mbox, notification
from tests.support.processes import complete, eventually
from tests.support.runners import EmbeddedRunner, KafkaRunner

SOURCES = ("mbox", "maildir", "ponymail", "imap", "lmtp")


def traffic(repo):
    """Twelve mails; the opening, which turns some reviews into replies, comes last."""
    opened = notification("opened", repo=repo, actor="alice", time=datetime.now(UTC) - timedelta(days=3))
    return [*comments(1, 3, repo=repo, age=timedelta(days=40)), *comments(4, 11, repo=repo), opened]


@pytest.fixture
def peers(tmp_path, archive, dovecot, postfix):
    """Each source's name on a command line, with a way to hand it mail; and what a producer needs besides."""
    user, box = uuid.uuid4().hex, mailbox.Maildir(tmp_path / "Maildir")

    def append(*mails):
        with (tmp_path / "inbox").open("ab") as file:
            file.write(mbox(mails))

    sources = {
        "mbox": (tmp_path / "inbox", append),
        "maildir": (tmp_path / "Maildir", lambda *mails: list(map(box.add, mails))),
        "ponymail": (LIST, lambda *mails: archive.add(LIST, *mails)),
        "imap": (dovecot.url(user), lambda *mails: dovecot.add(user, *mails)),
        "lmtp": (
            f"lmtp://127.0.0.1:{postfix.lmtp_port}",
            lambda *mails: postfix.send(["a@lmtp.test"], *mails),
        ),
    }
    flags = [
        "--follow",
        "--archive-url",
        archive.url,
        "--poll-seconds",
        0.2,
        "--imap-ca-file",
        dovecot.ca_file,
    ]

    class Peers:
        """Every source carries a repository of its own, so none can make up for another."""

        def __init__(self):
            self.mails = {name: traffic(f"acme/{name}") for name in SOURCES}

        def arrive(self, start, end):
            for name, (_, add) in sources.items():
                add(*self.mails[name][start:end])

        def follow(self, runner):
            names = [source for source, _ in sources.values()]
            return runner.spawn("ingest", *names, *flags, env={"REVTIDE_IMAP_PASSWORD": PASSWORD})

        def all(self):
            return [mail for mails in self.mails.values() for mail in mails]

    return Peers()


def await_events(runner, count):
    async def stored():
        async with open_reader(runner.settings()) as reader, aclosing(reader.read(["events"])) as batches:
            return {json.loads(change.value)["id"] async for batch in batches for change in batch.changes}

    def enough():
        try:
            return len(complete(stored())) >= count
        except RevtideError:
            return False  # The producer has not made the store yet.

    eventually(enough, interval=0.2)


def assert_rows_are_those_of_one_ingest(command, runner, mails, folder):
    day = datetime.now(UTC).date()
    with closing(EmbeddedRunner(folder / "one-shot")) as reference:
        command(reference, "ingest", "-", stdin=mbox(mails))
        expected = reference.all_rows(day)
    assert sum(row["comments"] for row in expected["pull-requests"].values()) > 0
    assert undated(runner.all_rows(day)) == undated(expected)


def undated(topics):
    return {
        topic: {key: row | {"as_of": None} for key, row in rows.items()} for topic, rows in topics.items()
    }


def test_every_source_killed_and_restarted_gives_the_rows_of_one_ingest(
    command, runner, peers, archive, tmp_path
):
    peers.arrive(0, 4)
    producer = peers.follow(runner)
    await_events(runner, 4 * len(SOURCES))
    peers.arrive(4, 6)
    await_events(runner, 6 * len(SOURCES))
    peers.arrive(6, 8)
    producer.end()
    peers.arrive(8, 10)
    archive.requests.clear()
    producer = peers.follow(runner)
    peers.arrive(10, 12)
    await_events(runner, 12 * len(SOURCES))
    assert producer.stop() == 0
    assert "s3cret" not in producer.err
    old_month = f"{datetime.now(UTC) - timedelta(days=40):%Y-%m}"
    assert old_month not in [query["d"] for query in archive.asked("mbox")]
    assert_rows_are_those_of_one_ingest(command, runner, peers.all(), tmp_path)


def test_postfix_pipe_keeps_mail_whose_delivery_failed_or_was_killed(command, runner, postfix, tmp_path):
    def killed(raw):
        process = runner.spawn("deliver", stdin=subprocess.PIPE, bufsize=0)
        with process.stdin:
            process.stdin.write(raw[:100])
            process.end()
        return 75  # Postfix defers a command that a signal ended.

    mails = traffic("acme/pipe")[-3:]
    command(runner, "init")
    postfix.send(["pipe@local.test"], *mails)
    postfix.pipe_to(lambda raw: runner.run("deliver", stdin=raw).returncode)
    postfix.pipe_to(killed)
    postfix.pipe_to(lambda raw: runner.run("deliver", "--mistyped", stdin=raw, check=False).returncode)
    for _ in range(2):
        postfix.pipe_to(lambda raw: command(runner, "deliver", stdin=raw).returncode)
    eventually(lambda: postfix.count("sent") == 3)
    assert (postfix.count("deferred"), postfix.count("bounced")) == (2, 0)
    assert_rows_are_those_of_one_ingest(command, runner, mails, tmp_path)


@pytest.mark.kafka
@pytest.mark.slow
def test_every_source_rides_out_a_broker_outage(command, peers, postfix, tmp_path):
    with (
        started_broker(tmp_path / "broker") as broker,
        closing(KafkaRunner(tmp_path / "k", broker.address)) as kafka,
    ):
        peers.arrive(0, 4)
        producer = peers.follow(kafka)
        await_events(kafka, 4 * len(SOURCES))
        eventually(lambda: postfix.count("sent") == 4)
        broker.kill()
        peers.arrive(4, 12)
        assert kafka.run("deliver", stdin=peers.all()[0], check=False).returncode == 75
        eventually(lambda: "said: 451" in postfix.log and "trying again" in producer.err)
        broker.start()
        await_events(kafka, 12 * len(SOURCES))
        assert (producer.stop(), postfix.count("bounced")) == (0, 0)
        assert_rows_are_those_of_one_ingest(command, kafka, peers.all(), tmp_path)

import json
import logging
import mailbox
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from revtide.producer.feeds import handing_over
from revtide.producer.intake import read_mail
from revtide.support.errors import RevtideError, UnavailableError
from tests.feeds.harness import LIST, Following, comment, comments, once, unreadable
from tests.support.mails import mbox
from tests.support.processes import eventually


@pytest.fixture
def saved(tmp_path):
    def save(*mails, name="mail.mbox"):
        (tmp_path / name).write_bytes(mbox(mails))
        return tmp_path / name

    return save


def test_many_files_go_in_batches_bounded_in_events_and_bytes(sink, saved, monkeypatch):
    monkeypatch.setattr(handing_over, "BATCH_EVENTS", 4)
    monkeypatch.setattr(handing_over, "BATCH_SECONDS", 3600)
    monkeypatch.setattr(handing_over, "BATCH_BYTES", len(unreadable()) + 50)
    paths = [saved(comment(number), name=f"{number}.mbox") for number in range(1, 9)]
    once(sink, *paths, saved(*map(unreadable, range(3))))
    assert sink.batches == [(4, 0), (4, 0), (0, 2), (0, 1)]


def test_store_that_is_down_fails_a_single_reading(sink, saved):
    sink.down = True
    with pytest.raises(UnavailableError):
        once(sink, saved(comment(1)))


def test_store_that_is_down_holds_the_cursor_back_until_it_returns(sink, tmp_path, caplog):
    box = mailbox.Maildir(tmp_path / "box")
    box.add(comment(1))
    with Following(sink, tmp_path / "box") as following:
        sink.await_exactly(1)
        sink.down, before = True, dict(sink.cursors)
        box.add(comment(2))
        eventually(lambda: sink.refusals >= 3)
        assert sink.cursors == before
        sink.down = False
        sink.await_exactly(2)
    assert following.account.events == 2
    assert "the store is down; trying again in 0.04 s" in caplog.text


def test_stop_during_an_outage_ends_at_once_and_a_restart_takes_the_mail(sink, saved):
    path, sink.down = saved(comment(1)), True
    with Following(sink, path):
        eventually(lambda: sink.refusals)
    sink.down = False
    with Following(sink, path):
        sink.await_exactly(1)


def test_failing_source_is_retried_aloud_while_the_others_go_on(sink, saved, archive, caplog):
    with Following(sink, "new@acme.example.org", saved(comment(1)), archive_url=archive.url):
        sink.await_exactly(1)
        eventually(lambda: caplog.text.count("no such file or public list") >= 2)
        archive.add("new@acme.example.org", comment(2))
        sink.await_exactly(2)


def test_failing_source_among_others_handing_over_is_in_the_account(sink, saved, archive):
    account = once(sink, "new@acme.example.org", saved(comment(1)), archive_url=archive.url)
    assert sink.taken == [1]
    assert account.unreadable[0].place.startswith("new@acme.example.org")


def test_missing_file_named_after_a_list_asks_no_server(sink, archive):
    with pytest.raises(RevtideError, match="No such file"):
        once(sink, f"{LIST}.mbox", archive_url=archive.url)
    assert archive.requests == []


def test_cursor_of_an_unknown_version_means_reading_again(sink, saved, caplog):
    with Following(sink, path := saved(comment(1))):
        sink.await_exactly(1)
    assert json.loads(sink.cursors[str(path)])["version"] == 1
    sink.cursors[str(path)] = sink.cursors[str(path)].replace('"version":1', '"version":2')
    with Following(sink, path):
        eventually(lambda: sink.taken == [1, 1])
    assert "saved position cannot be read" in caplog.text


def sent(number, sender, list_id):
    lines = comment(number).split(b"\n\n", 1)
    kept = [line for line in lines[0].split(b"\n") if not line.lower().startswith((b"from:", b"list-id:"))]
    headers = [f"From: {sender}".encode(), *([f"List-Id: {list_id}".encode()] if list_id else []), *kept]
    return b"\n".join(headers) + b"\n\n" + lines[1]


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({"allow_senders": "GIT@apache.org"}, [1, 2, 4, 5]),
        ({"allow_senders": "apache.org"}, [1, 2, 4, 5]),
        ({"allow_senders": "*@*.example.org,nobody@apache.org"}, [3]),
        ({"allow_lists": "dev@acme.example.org"}, [1, 3]),
        ({"allow_lists": "*.acme.example.org", "allow_senders": "@apache.org"}, [1, 2]),
    ],
)
def test_limits_let_only_the_named_senders_and_lists_in(sink, saved, limits, expected):
    path = saved(
        sent(1, "GitBox <git@apache.org>", "Dev <dev.acme.example.org>"),
        sent(2, "git@apache.org", "<issues.acme.example.org>"),
        sent(3, '"git@apache.org" <git@apache.org.example.org>', "<dev.acme.example.org>"),
        sent(4, "git@apache.org", None),
        sent(5, "git@apache.org", None),
    )
    account = once(sink, path, **limits)
    assert (sink.taken, account.ignored) == (expected, 5 - len(expected))
    assert "an allowed" in " ".join(account.lines())


@pytest.mark.parametrize(("sender", "kept"), [("git@apache.org", 1), ("other@apache.org", 0)])
def test_limits_apply_to_mail_that_cannot_be_parsed(sink, saved, sender, kept):
    once(sink, saved(unreadable()), allow_senders=sender)
    assert len(sink.rejected) == kept


def test_limits_know_a_rejected_mails_sender_and_list_as_they_know_a_parsed_ones(sink, saved):
    headers = b"From: git at apache.org (GitBox)\nList-Post: <mailto:dev@acme.example.org>"
    mail = unreadable().replace(b"From: GitBox <git@apache.org>", headers)
    once(sink, saved(mail), allow_senders="git@apache.org", allow_lists=LIST)
    assert [one.raw for one in sink.rejected] == [mail]


def test_mending_a_mistyped_limit_reads_the_mail_that_it_shut_out(sink, archive):
    archive.add(LIST, sent(1, "git@apache.org", None))
    for sender, expected in [("gti@apache.org", []), ("git@apache.org", [1])]:
        once(sink, LIST, archive_url=archive.url, allow_senders=sender)
        assert sink.taken == expected


@pytest.mark.parametrize(("gap", "alarms"), [(9, 0), (0, 1)], ids=["a steady few", "a jump"])
def test_jump_in_rejected_notifications_is_said_loudly_and_once(sink, saved, caplog, gap, alarms):
    later = [mail for number in range(8) for mail in (unreadable(number), *comments(1, gap))]
    once(sink, saved(*comments(1, 50), *later))
    loud = [record.message for record in caplog.records if record.levelno >= logging.ERROR]
    assert ["5 of the last 20 notifications were rejected" in line for line in loud] == [True] * alarms


def test_what_a_pipe_has_given_is_stored_while_it_stalls(sink, tmp_path, monkeypatch):
    monkeypatch.setattr(handing_over, "BATCH_SECONDS", 0.02)
    lines = [event.json() + b"\n" for mail in comments(1, 200) for event in read_mail(mail, "")[0].records]
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor(1) as thread:
        reading = thread.submit(once, sink, pipe)
        with pipe.open("wb", buffering=0) as writer:
            writer.write(b"".join(lines))
            sink.await_exactly(200)
        assert reading.result().events == 200

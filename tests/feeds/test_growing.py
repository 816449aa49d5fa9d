import fcntl
import gzip
import mailbox
import os
import shutil
import time
from itertools import pairwise

import pytest

from revtide.producer.feeds import maildir
from revtide.producer.feeds import mbox as mbox_feed
from tests.feeds.harness import Following, comment, comments
from tests.support.mails import mbox
from tests.support.processes import eventually


@pytest.fixture
def path(tmp_path):
    return tmp_path / "inbox"


@pytest.fixture
def looked(monkeypatch):
    """Returns once a followed mbox has been looked at afresh, after it has rested."""
    looks, changed = [], mbox_feed.MboxTail.changed
    monkeypatch.setattr(
        mbox_feed.MboxTail, "changed", lambda tail: looks.append(time.time()) or changed(tail)
    )

    def wait():
        rested = time.time() + mbox_feed.QUIET_SECONDS
        eventually(lambda: sum(look > rested for look in looks) >= 2, interval=0.01)

    return wait


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def test_mbox_that_does_not_exist_yet_is_followed_from_its_first_mail(sink, path, caplog):
    with Following(sink, path):
        eventually(lambda: "does not exist yet" in caplog.text)
        for last in (2, 4):
            append(path, mbox(comments(last - 1, last)))
            sink.await_exactly(last)


def test_mail_written_in_pieces_is_taken_only_when_whole(sink, path, looked):
    path.write_bytes(mbox([comment(1)]))
    data = mbox([comment(2, text="The whole remark.")])
    cuts = [0, 3, 60, data.index(b"\n\n") + 2, data.index(b"remark"), len(data) - 1]
    with Following(sink, path):
        sink.await_exactly(1)
        for start, end in pairwise(cuts):
            append(path, data[start:end])
            looked()
            assert (sink.taken, sink.rejected) == ([1], [])
        append(path, data[-1:])
        sink.await_exactly(2)
    assert sink.events[1].text == "The whole remark."


@pytest.mark.parametrize("lock", ["flock", "lock file"])
def test_last_mail_waits_for_the_writers_lock(sink, path, looked, lock):
    path.write_bytes(mbox(comments(1, 2)))
    with path.open("ab") as writer:
        fcntl.flock(writer, fcntl.LOCK_EX) if lock == "flock" else path.with_suffix(".lock").touch()
        with Following(sink, path):
            looked()
            assert sink.taken == [1]
            fcntl.flock(writer, fcntl.LOCK_UN) if lock == "flock" else path.with_suffix(".lock").unlink()
            sink.await_exactly(2)


def test_unlocked_writer_that_stalls_for_long_has_its_mail_read_again_whole(sink, path, monkeypatch):
    monkeypatch.setattr(mbox_feed, "DOUBTFUL_SECONDS", 0.05)
    data = mbox([comment(1, text="First part.\n\nSecond part.")])
    path.write_bytes(data[: (cut := data.rindex(b"\n", 0, data.index(b"Second part")) + 1)])
    with Following(sink, path):
        eventually(lambda: sink.events or sink.rejected)
        append(path, data[cut:])
        eventually(lambda: any("Second part." in event.text for event in sink.events))


def test_old_file_without_a_closing_empty_line_is_taken_whole(sink, path):
    path.write_bytes(mbox(comments(1, 2)).rstrip() + b"\n")
    os.utime(path, (0, 0))
    with Following(sink, path):
        sink.await_exactly(2)


def renamed(path):
    path.rename(f"{path}.1")


def copied_and_truncated(path):
    shutil.copy(path, f"{path}-20240305")
    path.write_bytes(b"")


def compressed(path):
    path.with_suffix(".1.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


@pytest.mark.parametrize("rotate", [renamed, copied_and_truncated, compressed])
@pytest.mark.parametrize("running", [True, False], ids=["while following", "while down"])
def test_rotation_loses_neither_the_old_files_last_mail_nor_the_new_files_first(sink, path, rotate, running):
    def rotation():
        append(path, mbox([comment(3)]))
        rotate(path)
        append(path, mbox(comments(4, 8)))

    path.write_bytes(mbox(comments(1, 2)))
    path.with_name("inbox-ops").write_bytes(mbox([comment(99)]))
    with Following(sink, path):
        sink.await_exactly(2)
        if running:
            rotation()
            eventually(lambda: 8 in sink.taken)
    if not running:
        rotation()
    with Following(sink, path):
        eventually(lambda: 8 in sink.taken)
    assert set(sink.taken) == set(range(1, 9))


def test_file_rewritten_to_the_same_size_is_read_from_its_start(sink, path):
    path.write_bytes(mbox([comment(1, actor="alice")]))
    with Following(sink, path):
        sink.await_exactly(1)
        with path.open("r+b") as file:
            file.write(mbox([comment(2, actor="alice")]))
        sink.await_exactly(2)


def test_restart_goes_on_where_the_mbox_was_left(sink, path):
    for last in (2, 4):
        append(path, mbox(comments(last - 1, last)))
        with Following(sink, path):
            sink.await_exactly(last)


def test_compressed_file_is_read_once_and_says_so(sink, path, caplog):
    path.write_bytes(gzip.compress(mbox(comments(1, 2))))
    with Following(sink, path):
        sink.await_exactly(2)
    assert "reading it once" in caplog.text


def test_empty_folder_that_becomes_a_maildir_is_followed_but_never_its_tmp(sink, path):
    path.mkdir()
    with Following(sink, path):
        for part in ("tmp", "new", "cur"):
            (path / part).mkdir()
        (path / "tmp/half").write_bytes(comment(9)[:-200])
        box = mailbox.Maildir(path)
        box.add(comment(1))
        sink.await_exactly(1)
        box.add_folder("Lists").add(comment(2))
        sink.await_exactly(2)


def test_mail_that_a_reader_moves_to_cur_is_not_taken_again(sink, path):
    box = mailbox.Maildir(path)
    for number in (1, 3):
        name = box.add(comment(number))
        with Following(sink, path):
            sink.await_exactly(number)
            (path / "new" / name).rename(path / "cur" / f"{name}:2,S")
            box.add(comment(number + 1))
            sink.await_exactly(number + 1)


def test_restart_skips_old_mail_but_takes_an_old_file_that_was_moved_in(sink, path, tmp_path, monkeypatch):
    monkeypatch.setattr(maildir, "OVERLAP_NS", 0)
    (old := tmp_path / "0.old").write_bytes(comment(4))
    os.utime(old, (0, 0))
    box = mailbox.Maildir(path)
    with Following(sink, path):
        for number in (1, 2, 3):
            box.add(comment(number))
            sink.await_exactly(number)
    old.rename(path / "cur" / old.name)
    with Following(sink, path):
        sink.await_exactly(4)


def test_maildir_swapped_for_an_older_one_while_down_is_read_whole(sink, path, tmp_path, monkeypatch):
    monkeypatch.setattr(maildir, "OVERLAP_NS", 0)
    mailbox.Maildir(tmp_path / "other").add(comment(2))
    with Following(sink, path):
        mailbox.Maildir(path).add(comment(1))
        sink.await_exactly(1)
    path.rename(tmp_path / "away")
    (tmp_path / "other").rename(path)
    with Following(sink, path):
        sink.await_exactly(2)

"""A followed source that has vanished or hangs is unhealthy, until it is back."""

import mailbox
import shutil
import threading

import pytest

from revtide.producer.feeds.mbox import MboxTail
from tests.feeds.harness import LIST, Following, comment
from tests.support.mails import mbox
from tests.support.processes import eventually


def error_of(running):
    return running.feeds.reports()[0].error or ""


def make_mbox(path, number):
    path.write_bytes(mbox([comment(number)]))


def make_maildir(path, number):
    mailbox.Maildir(path).add(comment(number))


@pytest.mark.parametrize("make", [make_mbox, make_maildir])
@pytest.mark.parametrize("with_its_folder", [False, True])
def test_mailbox_that_is_removed_is_failing_through_a_restart_until_it_is_back(
    sink, tmp_path, make, with_its_folder
):
    (folder := tmp_path / "in").mkdir()
    make(path := folder / "box", 1)
    with Following(sink, path) as running:
        sink.await_exactly(1)
        if with_its_folder or path.is_dir():
            shutil.rmtree(folder if with_its_folder else path)
        else:
            path.unlink()
        eventually(lambda: "no longer there" in error_of(running) or "no folder" in error_of(running))
    folder.mkdir(exist_ok=True)
    with Following(sink, path) as running:
        eventually(lambda: "no longer there" in error_of(running))
        make(path, 2)
        sink.await_exactly(2)
        eventually(lambda: not error_of(running))


def test_file_system_that_hangs_is_failing(sink, tmp_path, monkeypatch):
    monkeypatch.setattr("revtide.health.monitor.SLOW_ANSWER_SECONDS", 0.05)
    answers, changed = threading.Event(), MboxTail.changed
    monkeypatch.setattr(MboxTail, "changed", lambda tail: answers.wait() and changed(tail))
    make_mbox(tmp_path / "box", 1)
    with Following(sink, tmp_path / "box") as running:
        eventually(lambda: "does not answer" in error_of(running))
        answers.set()
        sink.await_exactly(1)


def test_lmtp_socket_whose_folder_is_removed_is_failing_until_it_is_made_again(sink, tmp_path_factory):
    folder = tmp_path_factory.mktemp("s")
    with Following(sink, f"lmtp://{folder}/s") as running:
        eventually(lambda: running.feeds.reports()[0].last_success)
        shutil.rmtree(folder)
        eventually(lambda: "there is no folder" in error_of(running))
        folder.mkdir()
        eventually(lambda: (folder / "s").exists() and not error_of(running))


def test_list_that_leaves_its_archive_is_failing(sink, archive):
    archive.add(LIST, comment(1))
    with Following(sink, LIST, archive_url=archive.url, poll_seconds=0.05) as running:
        sink.await_exactly(1)
        archive.remove(LIST)
        eventually(lambda: "no such file or public list" in error_of(running))

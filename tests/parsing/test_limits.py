"""Input that would take many times its size in memory is refused before it is parsed."""

import base64
import subprocess
import sys

import pytest

from revtide.mail.limits import MAX_EVENTS, MAX_LINES, MAX_PARTS, MAX_PIECES, MIB
from revtide.producer.intake import Rejected, Unreadable, mails, read_again, read_mail
from tests.parsing.outcomes import events, events_in, only, outcomes, refusal
from tests.support.mails import digest, mbox, notification, ordinary

MULTIPART = {"Content-Type": "multipart/mixed; boundary=b"}
EVENT = only(notification("merged")).model_dump_json().encode() + b"\n"


def parts(count):
    return ordinary(b"--b\n\nx\n" * count + b"--b--\n", headers=MULTIPART)


def hidden(raw):
    label = {"Content-Type": "=?utf-8?q?message/rfc822?=", "Content-Transfer-Encoding": "base64"}
    return ordinary(base64.encodebytes(raw), headers=label)


PAST_LIMITS = {
    "MIME parts than the limit of 50,000": lambda: parts(MAX_PARTS + 1),
    "lines than the limit of 1,000,000": lambda: ordinary(b"--b\n" + b"a:\n" * MAX_LINES, headers=MULTIPART),
    "headers are longer than the limit of 256 KiB": lambda: b"a:b\n" * 70_000 + ordinary(),
    "longer than the limit of 20,000": lambda: ordinary(
        b"--b\nContent-Type: a/b" + b";a=b" * 20_000, headers=MULTIPART
    ),
    "too many encoded words": lambda: ordinary(b"--b\nX: " + b"=?utf-8?q?a?= " * 30_000, headers=MULTIPART),
    "is encoded": lambda: hidden(parts(MAX_PARTS)),
}


@pytest.mark.parametrize("reason", PAST_LIMITS)
def test_a_mail_past_a_limit_is_kept_whole_and_its_neighbours_are_read(reason):
    raw = PAST_LIMITS[reason]()
    (rejected,) = read_mail(raw, "input")
    assert reason in rejected.reason and rejected.raw == raw
    first, in_mbox, last = outcomes(mbox([notification("merged"), raw, notification("merged")]))
    assert in_mbox.reason == rejected.reason and first.events == last.events != []
    assert isinstance(read_again(rejected)[0], Rejected)


def test_a_long_diff_in_a_plain_mail_is_no_parts():
    assert only(notification("closed", era="G2") + b"--- a\n" * (MAX_PARTS + 1)).kind == "closed"


def test_the_mails_within_a_mail_share_its_limits(monkeypatch):
    monkeypatch.setattr(mails, "MAX_PIECES", 10)
    monkeypatch.setattr(mails, "MAX_EVENTS", 10)
    inner = digest([notification("merged")] * 4, style="plain")
    assert len(events(digest([inner] * 2))) == 8
    assert "more mails than the limit of 10" in refusal(digest([inner] * 3), Rejected)
    batch = notification("inline_comment", batch=[("a", "b")] * 5)
    assert "more events than the limit of 10" in refusal(digest([batch] * 2), Rejected)


def test_a_line_of_events_past_the_limit_is_kept_whole_and_the_next_is_read():
    line = b'{"id":"x","kind":[' + b"[]," * MIB + b"[]]}"
    rejected, parsed = outcomes(line + b"\n" + EVENT)
    assert "limit of 1 MiB" in rejected.reason and rejected.raw == line and parsed.events
    assert read_again(rejected) == [rejected]


def test_a_file_that_stops_holding_events_is_given_up():
    *read, refused = outcomes(EVENT + b'{"a":"not an event"}\n' * 3 * MAX_PIECES)
    assert isinstance(refused, Unreadable) and "limit of 10,000" in refused.reason
    assert len(events_in(read)) == 1


@pytest.mark.parametrize(
    "page", [b"2024-03-05 Thread\n" * (MAX_EVENTS + 1), b"x\n" * (MAX_LINES + 1)], ids=len
)
def test_a_page_past_a_limit_is_refused(page):
    assert "limit of 1" in refusal(page, Unreadable)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
def test_thirty_megabytes_of_parts_or_of_json_are_counted_under_a_cap_on_memory(tmp_path):
    (tmp_path / "parts").write_bytes(parts(30_000_000 // 7))
    (tmp_path / "json").write_bytes(b'{"id":"x","kind":[' + b"{}," * 10_000_000 + b"{}]}\n")
    capped = 'ulimit -v 1000000 && exec "$0" -m revtide parse "$1"'
    done = subprocess.run(["sh", "-c", capped, sys.executable, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0 and "0 ignored, 2 rejected" in done.stderr, done.stderr

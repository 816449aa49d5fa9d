"""Faults that other readers of list mail have had."""

import base64
import io
import quopri
import random
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime, parsedate_to_datetime

import pytest

from revtide.mail import streams
from revtide.mail.mbox import split_mbox
from revtide.mail.times import parse_time
from revtide.producer.intake import Ignored, Parsed, Rejected, read_mail
from tests.parsing.outcomes import body_of, events, ids, only, outcomes, refusal, with_body
from tests.support.mails import KINDS, NOON, mbox, notification, ordinary

RECEIVED = (
    "by list.example.org; Tue, 5 Mar 2024 12:09:00 +0000\nReceived: by first; 5 Mar 2024 12:00:07 -0000"
)
STAMPED = "<170964000312.5809.564130352388296600.gitbox@gitbox.apache.org>"
PROSE = [
    "From my side, fine.\nNote: this is prose.",
    "From here\nURL: https://example.org",
    "From pat@example.org Tue Mar  5 12:00:00 2024\nwas the envelope line.",
    f"From {'5' * 40} Mon Sep 17 00:00:00 2001\nFrom: Pat <pat@example.org>",
]


def split(data):
    return [raw for _, raw in split_mbox(io.BytesIO(data))]


@pytest.mark.parametrize("line", PROSE)
def test_a_body_line_that_starts_with_from_splits_nothing_escaped_or_not(line):
    mails = [ordinary(f"Hello\n\n{line}\n"), notification("merged")]
    assert split(mbox(mails)) == split(mbox(mails).replace(b"\n>From ", b"\nFrom ")) == mails


def test_an_escaped_line_loses_one_mark():
    raw = ordinary(">From a quotation\n>>From a deeper one\n")
    assert split(mbox([raw])) == [raw]


@pytest.mark.parametrize(
    "envelope",
    [
        b"From luc\xeda at example.org  Mon Nov  7 18:44:27 2016",
        b"From 1789@xxx Tue Mar 05 12:00:00 +0000 2024",
        b"From - Tue Mar 05 12:00:00 2024",
        b"From MAILER-DAEMON Tue, 05 Mar 2024 12:00:00 GMT",
        b"From pat@example.org",
        b"From nobody",
        b"From ",
    ],
)
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_any_envelope_line_starts_a_mail(envelope, line_end):
    data = b"".join(envelope + b"\n" + notification("merged", number=number) for number in (1, 2, 3))
    assert [event.number for event in events(data.replace(b"\n", line_end))] == [1, 2, 3]


@pytest.mark.parametrize("size", [1, 7, 64, 1000, 7001])
def test_where_the_blocks_end_changes_no_mail_and_no_offset(monkeypatch, size):
    monkeypatch.setattr(streams, "BLOCK_BYTES", size)
    mails = [ordinary("From me\n" * lines) for lines in (1, 900, 2, 30)]
    offsets = [len(mbox(mails[:count])) for count in range(len(mails))]
    assert list(split_mbox(io.BytesIO(mbox(mails)))) == list(zip(offsets, mails, strict=True))


def test_a_mail_with_no_date_id_or_subject_is_an_event_without_them():
    event = only(notification("comment", time=None, headers={"Message-ID": None, "Subject": None}))
    assert (event.time, event.day, event.title, event.provenance.message_id) == (None, None, None, None)


def test_an_empty_mail_is_counted():
    assert outcomes(mbox([ordinary(""), b"From: pat@example.org\n"])) == [Ignored("not a notification")] * 2


def test_mails_with_one_message_id_on_the_next_line_are_both_read():
    found = events(mbox(notification("merged", number=n, headers={"Message-ID": "\n <a@b>"}) for n in (1, 2)))
    assert [(event.number, event.provenance.message_id) for event in found] == [(1, "<a@b>"), (2, "<a@b>")]


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Date": "Tue, 5 Mar 2024 14:00:00 +0200 CEST"}, 0),
        ({"Date": "Tue, 5 Mar 2024 12:00:00 -0000"}, 0),
        ({"Date": "Tue, 5 Mar 2024 05:00:00 PDT"}, 0),
        ({"Date": "5 Mar 24 12:00 GMT"}, 0),
        ({"Received": RECEIVED, "Message-ID": STAMPED}, 0),
        ({"Date": None, "Received": RECEIVED, "Message-ID": STAMPED}, 3),
        ({"Date": None, "Received": RECEIVED}, 7),
        ({"Date": "Sat, 31 Feb 2024 12:00:00 +0000", "Received": RECEIVED}, 7),
        ({"Date": "yesterday", "Received": RECEIVED}, 7),
        ({"Date": "Fri, 5 Mar 2021 12:00:00 +0000", "Received": RECEIVED}, 7),
        ({"Date": "Thu, 5 Mar 2099 12:00:00 +0000", "Received": RECEIVED}, 7),
        ({"Date": "Fri, 31 Dec 9999 23:59:59 -1200", "Received": RECEIVED}, 7),
        ({"Received": "by slow.example.org; Fri, 15 Mar 2024 12:00:00 +0000"}, 0),
        ({"Received": f"{RECEIVED}\nReceived: by unset; Mon, 1 Jan 2001 00:00:00 +0000"}, 0),
    ],
)
def test_the_time_is_the_date_unless_it_is_missing_or_contradicted(headers, seconds):
    assert only(notification("comment", headers=headers)).time == NOON + timedelta(seconds=seconds)


def test_the_fast_reading_of_dates_agrees_with_the_standard_library():
    chance = random.Random(1)
    for _ in range(500):
        time = datetime.fromtimestamp(chance.randrange(10**9, 2 * 10**9), UTC)
        text = format_datetime(time).replace("+0000", chance.choice(["+0530", "-0800", "+1400", "-0030"]))
        assert parse_time(text) == parsedate_to_datetime(text)


@pytest.mark.parametrize("era", ["G1", "G2", "G3", "G5"])
@pytest.mark.parametrize(
    ("charset", "label", "transfer"),
    [
        ("utf-8", "", None),
        ("utf-8", "; charset=us-ascii", None),
        ("utf-8", "; charset=unknown-8bit", None),
        ("utf-8", "; charset=zlib", None),
        ("latin-1", '; CHARSET="ISO-8859-1"', "8bit"),
        ("latin-1", "; charset=iso-8859-1", "quoted-printable"),
        ("utf-8", "; charset=utf-8", "quoted-printable"),
        ("utf-8", "; charset=utf-8", "base64"),
    ],
)
def test_any_encoding_of_a_body_gives_the_same_event(era, charset, label, transfer):
    headers = {"Content-Type": f"text/plain{label}", "Content-Transfer-Encoding": transfer}
    details = {"era": era, "text": "Café = " + "très bien, " * 20 + "\r\n\r\nmerci", "path": "é.py"}
    raw = notification("inline_comment", headers=headers, **details)
    encode = {"quoted-printable": quopri.encodestring, "base64": base64.encodebytes}.get(transfer, bytes)
    event, clean = (
        only(with_body(raw, encode(body_of(raw).encode(charset)))),
        notification("inline_comment", **details),
    )
    assert (event.id, event.path, event.text.split()) == (only(clean).id, "é.py", details["text"].split())


def test_base64_with_a_trailer_is_rejected_from_a_notifier_and_ignored_from_a_person():
    headers, body = {"Content-Transfer-Encoding": "base64"}, b"SGk=\n\n------\nTo unsubscribe, e-mail: x\n"
    assert "base64" in refusal(with_body(notification("comment", headers=headers), body), Rejected)
    assert refusal(ordinary(body, headers=headers), Ignored)


@pytest.mark.parametrize(
    "subject",
    [
        "=?utf-8?q?Re=3A_=5BPR=5D_caf=C3?=\n =?utf-8?q?=A9_=5Bwidgets=5D?=",
        "[dev] =?utf-8?b?W1BSXSBjYWbD?=\n =?utf-8?b?qQ==?= [widgets]",
        "=?iso-8859-1?q?=5BPR=5D_ca?= =?iso-8859-1?q?f=E9?= [widgets]",
    ],
)
def test_an_encoded_word_split_in_two_is_one_title(subject):
    assert only(notification("comment", headers={"Subject": subject})).title == "café"


@pytest.mark.parametrize("era", ["G1", "G2", "G3", "G5"])
@pytest.mark.parametrize("kind", ["opened", "comment", "inline_comment"])
def test_spaces_at_the_ends_of_lines_change_no_event(era, kind):
    raw = notification(kind, era=era, batch=[("b.py", "Two")] if era > "G2" else [])
    assert events(with_body(raw, body_of(raw).replace("\n", "  \n"))) == events(raw) != []


def test_a_trailer_in_a_part_of_its_own_changes_nothing():
    raw = notification("comment", era="G1", headers={"Content-Type": "multipart/mixed; boundary=b"})
    wrapped = with_body(raw, f"--b\n\n{body_of(raw)}\n--b\nContent-Type: text/plain\n\nA list\n--b--\n")
    assert ids(wrapped) == ids(notification("comment", era="G1")) != []


@pytest.mark.parametrize(
    "sender", ["GitBox <Git@Apache.org>", "git at apache.org (GitBox)", '"a <a@b.c>" <git@apache.org>']
)
def test_the_sender_and_the_list_are_plain_lower_case(sender):
    headers = {"From": sender, "List-Id": '"Dev <list>" <Dev.Acme.example.org>'}
    (parsed,) = outcomes(notification("merged", headers=headers))
    assert (parsed.sender, parsed.list_id) == ("git@apache.org", "dev.acme.example.org")


def test_a_recipient_is_never_taken_for_the_list():
    assert (
        only(notification("merged", list_id=None, headers={"To": "pat@example.org"})).provenance.list is None
    )


def test_a_damaged_mail_always_has_an_outcome_and_shows_no_bug():
    chance = random.Random(2)
    mails = [notification(kind, era=era) for era, kinds in KINDS.items() for kind in kinds]
    for _ in range(3000):
        raw = bytearray(chance.choice(mails))
        for _ in range(chance.randint(1, 6)):
            start = chance.randrange(len(raw) + 1)
            raw[start : start + chance.choice([0, 1, 30])] = chance.choice([b"", b"\n", chance.randbytes(2)])
        (outcome,) = read_mail(bytes(raw), "input")
        assert "bug" not in getattr(outcome, "reason", ""), bytes(raw)
        if isinstance(outcome, Parsed):
            assert all(event.model_dump_json() for event in outcome.events)

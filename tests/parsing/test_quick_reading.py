"""The quick ways through a mail give exactly what the mail parser and ``Event`` give."""

import random
from itertools import islice

import pytest

from revtide.mail.plain import plain_mail
from revtide.model.records import EventRecord
from revtide.producer.intake import Parsed, mails, read_path
from tests.parsing.outcomes import outcomes
from tests.support.mails import KINDS, mbox, notification

HEADERS = [
    {},
    {"Subject": "=?utf-8?q?Re=3A_=5BPR=5D_caf=C3?=\n =?utf-8?q?=A9_=5Bwidgets=5D?="},
    {
        "Subject": "[PR] naïve\n\t日本 [widgets]",
        "From": "=?utf-8?q?=22a_=28via_GitHub=29=22?= <git@apache.org>",
    },
    {"Subject": "[PR] " + "long " * 300 + "[widgets]"},
    {"Message-ID": "\n <170964000312.5809.5641.asfpy@gitbox.apache.org>", "Date": None},
    {
        "Received": "by b;\n\tTue, 5 Mar\n 2024 12:09:00 +0000\nReceived: by a; 5 Mar 2024 12:00:07 -0000",
        "Date": None,
    },
    {"Received": "by b; Tue, 05 Mar 2024 12:09:00 +0000", "Date": "Fri, 5 Mar 2021 12:00:00 +0200 (EET)"},
    {"List-Id": None, "List-Post": "<mailto:Dev@acme.example.org>", "Content-Transfer-Encoding": "8bit"},
    {"SUBJECT": "[PR] other [widgets]", "X-Other": "é"},
    {"Content-Type": "text/plain; charset=latin-1"},
    {"Content-Transfer-Encoding": "quoted-printable"},
    {"X-GitHub-Sender": "bob"},
    {"Message-ID": "<acme/widgets/pull/1/c5@github.com>"},
]
ODD_TEXT = ["a\r\nb", '"\\\x00\x1f\x7f\u2028😀', "=41 é", "x" * 4001, "é" * 300, ""]
ODD_DETAILS = [
    {},
    {},
    {},
    {"actor": "böb"},
    {"repo": "ä/b"},
    {"number": 0},
    {"number": 2**31},
    {"time": None},
]


def assert_the_same_either_way(read, monkeypatch):
    quickly = list(read())
    monkeypatch.setattr(mails, "plain_mail", lambda _raw: None)
    monkeypatch.setattr("revtide.mail.formats.common.are_names", lambda *_: False)
    for quick, full in zip(quickly, read(), strict=True):
        assert quick == full
        assert not isinstance(full, Parsed) or list(map(EventRecord.of, full.events)) == quick.records


def test_odd_and_damaged_mail_gives_the_same_outcomes_either_way(monkeypatch):
    chance, all_mail = random.Random(1), []
    for _ in range(1500):
        era = chance.choice([*KINDS, "G5", "G5"])
        details = {"text": chance.choice(ODD_TEXT), "path": chance.choice(["a.py", "a.py", *ODD_TEXT])}
        details |= chance.choice(ODD_DETAILS)
        headers = chance.choice(HEADERS) | chance.choice(HEADERS[:2])
        raw = bytearray(notification(chance.choice(KINDS[era]), era=era, headers=headers, **details))
        for _ in range(chance.randrange(3)):
            start = chance.randrange(min(len(raw), 500))
            raw[start : start + chance.randrange(2)] = chance.choice(
                [b"", b"\n", b"\r", b" ", chance.randbytes(1)]
            )
        all_mail.append(bytes(raw))
    assert sum(bool(plain_mail(raw)) for raw in all_mail) > 150
    assert_the_same_either_way(lambda: outcomes(mbox(all_mail)), monkeypatch)


@pytest.mark.parametrize("headers", HEADERS[:3] + HEADERS[4:8])
def test_mail_with_the_headers_of_real_lists_takes_the_quick_way(headers):
    assert plain_mail(notification("inline_comment", text="a\r\nb", headers=headers))


@pytest.mark.parametrize("name", ["histories/secp256k1.mbox.xz", "maven-dev-2017-11"])
def test_real_mail_gives_the_same_outcomes_either_way(shared_data, name, monkeypatch):
    assert_the_same_either_way(lambda: islice(read_path(shared_data / name), 2000), monkeypatch)

"""The quick ways to packed events give exactly what the mail parser and ``Event`` give."""

import io
import json
import random
from dataclasses import replace
from itertools import islice

import pytest

from revtide.mail.formats.drafts import Draft
from revtide.model.events import Event, pack
from revtide.producer.intake import Parsed, mails, read_path, records
from revtide.producer.intake.files import parse_all, split_path, split_stream
from tests.parsing.outcomes import only, outcomes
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
ODD_VALUES = [
    *ODD_TEXT, None, 0, 1, 1.0, "1", True, 2**31, [], {}, {"format": "x" * 41}, {"format": "x", "more": 1},
    "a/b\n", "bob\n", "böb", "issue", "merged", "1969-12-31", "2024-02-30", "2024-03-05",
    "1969-12-31T00:00:00Z", "2024-03-05T23:59:59.9999999Z", "2024-03-05T23:00:00-02:00",
    "2024-03-05 12:00:00z", "2024-03-05T12:00:00",
]  # fmt: skip


def packed(found):
    return [
        replace(one, events=[], packed=list(map(pack, one.events))) if isinstance(one, Parsed) else one
        for one in found
    ]


def quickly(data):
    return list(parse_all(split_stream(io.BytesIO(data), "input"), packed=True))


def test_odd_and_damaged_mail_gives_the_same_outcomes_either_way():
    chance, all_mail = random.Random(1), []
    for _ in range(2500):
        era = chance.choice([*KINDS, "G5", "G5"])
        details = {"text": chance.choice(ODD_TEXT), "path": chance.choice(["a.py", "a.py", *ODD_TEXT])}
        headers = chance.choice(HEADERS) | chance.choice(HEADERS[:2])
        raw = bytearray(notification(chance.choice(KINDS[era]), era=era, headers=headers, **details))
        for _ in range(chance.randrange(3)):
            start = chance.randrange(min(len(raw), 500))
            raw[start : start + chance.randrange(2)] = chance.choice(
                [b"", b"\n", b"\r", b" ", chance.randbytes(1)]
            )
        all_mail.append(bytes(raw))
    assert sum(bool(mails._read_quickly(raw)) for raw in all_mail) > 300
    for quick, full in zip(quickly(mbox(all_mail)), packed(outcomes(mbox(all_mail))), strict=True):
        assert quick == full


@pytest.mark.parametrize("headers", HEADERS[:3] + HEADERS[4:8])
def test_mail_with_the_headers_of_real_lists_takes_the_quick_way(headers):
    assert mails._read_quickly(notification("inline_comment", text="a\r\nb", headers=headers))


def test_any_value_in_any_field_of_a_record_gives_the_same_outcome_either_way():
    clean = only(notification("inline_comment")).model_dump(mode="json")
    assert [name for name in Event.model_fields if name in clean] == list(Draft.__struct_fields__)
    changed = [
        base | {name: value}
        for base in (clean, clean | {"time": None})
        for name in [*Event.model_fields, "unknown"]
        for value in ODD_VALUES
    ]
    shortened = [{key: value for key, value in clean.items() if key != name} for name in clean]
    lines = [json.dumps(record).encode() for record in (clean, *changed, *shortened)]
    assert sum(bool(records._read_quickly(line)) for line in lines) > 50
    assert quickly(b"\n".join(lines)) == packed(outcomes(b"\n".join(lines)))


@pytest.mark.parametrize(
    "name", ["histories/secp256k1.mbox.xz", "histories/scala.jsonl.gz", "maven-dev-2017-11"]
)
def test_real_history_gives_the_same_bytes_either_way(shared_data, name):
    quick, full = parse_all(split_path(shared_data / name), packed=True), read_path(shared_data / name)
    assert list(islice(quick, 3000)) == packed(islice(full, 3000))

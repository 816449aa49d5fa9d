import bz2
import gzip
import io
import json
import lzma
import mailbox
import os
import random
import tarfile
import zipfile

import pytest

from revtide.mail import archives
from revtide.mail.limits import MAX_MAIL_BYTES, MAX_NESTING, MAX_PIECES, MIB
from revtide.producer.intake import (
    Ignored,
    Parsed,
    Rejected,
    Unreadable,
    input_size,
    read_again,
    read_mail,
    read_path,
)
from revtide.producer.intake.files import parse_all, split_path
from tests.parsing.outcomes import events, events_in, ids, outcomes, refusal, with_body
from tests.support.mails import digest, forwarded, mbox, notification, ordinary

MAILS = [
    notification("opened"),
    ordinary(),
    notification("inline_comment", batch=[("b.py", "Why?")]),
    notification("comment", era="G1"),
    notification("approved"),
]
MBOX = mbox(MAILS)


def zipped(*members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for number, data in enumerate(members):
            archive.writestr(f"folder/{number}", data)
    return packed.getvalue()


def tarred(*members):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for number, data in enumerate(members):
            member = tarfile.TarInfo(f"folder/{number}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def as_json_lines(data):
    return "".join(event.model_dump_json() + "\n" for event in events(data))


CONTAINERS = {
    "gzip": lambda: gzip.compress(MBOX),
    "joined gzip": lambda: gzip.compress(mbox(MAILS[:2])) + gzip.compress(mbox(MAILS[2:])),
    "bzip2": lambda: bz2.compress(MBOX),
    "xz": lambda: lzma.compress(MBOX),
    "zip": lambda: zipped(*MAILS),
    "zip of gzip and zip": lambda: zipped(gzip.compress(mbox(MAILS[:2])), zipped(mbox(MAILS[2:]))),
    "tar.gz": lambda: gzip.compress(tarred(*MAILS)),
    "tar": lambda: tarred(MBOX),
    "Notepad": lambda: b"\xef\xbb\xbf\r\n" + MBOX.replace(b"\n", b"\r\n"),
    "UTF-16": lambda: MBOX.decode().encode("utf-16"),
    "MIME digest": lambda: digest(MAILS),
    "plain digest": lambda: digest(MAILS, style="plain"),
    "forwarded": lambda: mbox(map(forwarded, MAILS)),
    "forwarded digest": lambda: forwarded(digest(MAILS)),
    "events": lambda: as_json_lines(MBOX).encode(),
    "events from PowerShell": lambda: as_json_lines(MBOX).replace("\n", "\r\n\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_any_container_gives_the_same_events_from_a_file_or_a_stream(tmp_path, container):
    (path := tmp_path / "no-telling-name").write_bytes(data := CONTAINERS[container]())
    assert events_in(read_path(path)) == events(data) == events(MBOX)
    assert len(events(data)) == 5
    assert all(isinstance(outcome, Parsed | Ignored) for outcome in outcomes(data))


@pytest.mark.parametrize("style", ["mime", "plain"])
def test_a_digest_lends_its_list_and_is_the_sender(style):
    first, second = outcomes(digest([notification("merged", list_id=None), ordinary()], style=style))
    assert (first.sender, first.list_id) == ("dev-digest-help@acme.example.org", "dev.acme.example.org")
    assert first.events[0].provenance.list == "dev.acme.example.org"
    assert isinstance(second, Ignored)


def test_pipermail_and_hyperkitty_exports_give_the_ids_of_the_original():
    details = {"era": "G1", "text": "Ask pat@example.org", "list_id": None}
    pipermail = notification("comment", headers={"Content-Type": None}, **details).replace(b"@", b" at ")
    hyperkitty = notification("comment", headers={"Content-Type": "multipart/mixed; boundary=b"}, **details)
    head, _, body = hyperkitty.partition(b"\n\n")
    hyperkitty = head + b"\n\n--b\nContent-Type: text/plain\n\n" + body.replace(b"@", b"(a)") + b"\n--b--\n"
    assert ids(mbox([pipermail, hyperkitty])) == ids(notification("comment", **details)) * 2


def test_a_folder_is_searched_to_any_depth_past_what_is_not_mail(tmp_path):
    maildir = mailbox.Maildir(tmp_path / "a")
    maildir.add(MAILS[0])
    maildir.add_folder("lists").add(MAILS[2])
    (tmp_path / "a/tmp/half").write_bytes(notification("merged"))
    (tmp_path / "b.eml").write_bytes(MAILS[3])
    (tmp_path / "logo.png").write_bytes(b"\x89PNG" + bytes(50))
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    read = []
    found = list(parse_all(split_path(tmp_path, read.append)))
    assert {event.id for event in events_in(found)} == set(ids(mbox(MAILS[:4])))
    assert len(events_in(found)) == 4
    assert Ignored("not text", str(tmp_path / "logo.png")) in found
    assert sum(read) == input_size([tmp_path])


def test_one_unreadable_file_among_many_is_named_and_the_rest_are_read(tmp_path):
    (tmp_path / "1").symlink_to("gone")
    (tmp_path / "2").write_bytes(b"\x1f\x8b" + bytes(50))
    (tmp_path / "3").write_bytes(zipped(MBOX)[:-30])
    (tmp_path / "4").write_bytes(b"7z\xbc\xaf\x27\x1c")
    (tmp_path / "5").write_bytes(MBOX)
    found = list(read_path(tmp_path))
    assert [outcome.place[-1] for outcome in found if isinstance(outcome, Unreadable)] == list("1234")
    assert events_in(found) == events(MBOX)


@pytest.mark.parametrize("count", [8, 600])
@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress])
def test_a_half_downloaded_archive_gives_its_whole_mails_and_no_part_of_one(count, compress):
    chance = random.Random(3)
    data = mbox(notification("comment", comment_id=n, text=chance.randbytes(300).hex()) for n in range(count))
    packed = compress(data)
    *whole, failure = outcomes(packed[: len(packed) // 2])
    assert isinstance(failure, Unreadable) and "cut short" in failure.reason
    assert count // 2 - 3 <= len(whole) <= count // 2 + 3
    assert events_in(whole) == events(data)[: len(whole)]


def test_a_mail_past_the_limit_is_refused_by_name_and_the_next_is_read():
    huge = notification("comment", text="x" * (MAX_MAIL_BYTES + MIB))
    first, rejected, last = outcomes(mbox([MAILS[0], huge, MAILS[0]]))
    assert "limit of 32 MiB" in rejected.reason
    assert rejected.place == f"input, byte {len(mbox(MAILS[:1]))}"
    assert isinstance(first, Parsed) and first == last
    assert read_again(rejected) == [rejected]


@pytest.mark.parametrize(("wrap", "kind"), [(gzip.compress, Unreadable), (forwarded, Rejected)])
def test_nesting_is_read_up_to_the_limit_and_refused_past_it(wrap, kind):
    data = MAILS[0]
    for _ in range(MAX_NESTING):
        data = wrap(data)
    assert ids(data) == ids(MAILS[0])
    assert "limit of 8" in refusal(wrap(data), kind)


def test_mails_or_parts_nested_without_end_are_refused():
    assert "limit of 8" in refusal(b"Content-Type: message/rfc822\n\n" * 5000 + MAILS[0], Rejected)
    parts = b"".join(b"Content-Type: multipart/mixed; boundary=%d.\n\n--%d.\n" % (n, n) for n in range(400))
    ends = b"".join(b"\n--%d.--" % n for n in reversed(range(400)))
    assert "nested past the limit" in refusal(parts + MAILS[0] + ends, Rejected)


@pytest.mark.parametrize(
    "other", [b"From: a\nContent-Type: message/rfc822\n\n broken", ordinary("x" * 70_000)]
)
def test_a_broken_or_large_mail_in_a_digest_costs_the_others_nothing(other):
    unknown = forwarded(with_body(MAILS[0], "Content-Type: message/rfc822\n"))
    _, rejected, *rest = outcomes(digest([other, unknown, *MAILS]))
    assert rejected.raw.rstrip() == with_body(MAILS[0], "Content-Type: message/rfc822")
    assert rejected.place == "input, enclosed mail 2, enclosed mail 1"
    assert events_in(rest) == events(MBOX)


@pytest.mark.parametrize("pack", [lambda data: data, gzip.compress])
def test_an_archive_that_expands_past_the_limit_is_refused_and_its_neighbour_read(monkeypatch, pack):
    monkeypatch.setattr(archives, "FREE_EXPANSION_BYTES", MIB)
    refused, *rest = outcomes(zipped(pack(mbox([ordinary("\n" * 8 * MIB)])), MBOX))
    assert isinstance(refused, Unreadable) and "expands past the limit" in refused.reason
    assert events_in(rest) == events(MBOX)


def test_a_batch_or_digest_past_the_limit_is_refused():
    assert "limit of 10,000" in refusal(
        notification("inline_comment", batch=[("a", "b")] * MAX_PIECES), Rejected
    )
    assert "limit of 10,000" in refusal(digest([b"From: a\n"] * (MAX_PIECES + 1)), Rejected)


def test_mail_with_the_line_ends_of_a_classic_mac_is_refused_by_name():
    assert "carriage returns" in refusal(MBOX.replace(b"\n", b"\r"), Unreadable)


def test_events_with_only_carriage_returns_are_refused_with_that_cause():
    lines = as_json_lines(MBOX).splitlines()
    assert "carriage returns" in refusal("\r".join(lines), Unreadable)
    assert events(lines[0] + "\r") == events(MBOX)[:1]


def test_a_bad_line_among_events_is_rejected_with_its_number():
    first, *others = as_json_lines(MBOX).splitlines()
    found = outcomes("\n".join([first, '{"id": 1}', *others]))
    assert (found[1].raw, found[1].place, found[1].origin) == (b'{"id": 1}', "input, line 2", "record")
    assert events_in(found) == events(MBOX)


def test_what_was_rejected_is_read_again_as_what_it_was():
    assert events_in(read_again(Rejected(MAILS[0], "old", "unknown"))) == events(MAILS[0])
    record = as_json_lines(MAILS[0]).encode()
    assert events_in(read_again(Rejected(record, "old", "unknown", "record"))) == events(MAILS[0])
    (still,) = read_mail(with_body(MAILS[0], "?"), "old")
    assert read_again(still) == [still]


@pytest.mark.parametrize("data", [b"", b"Some notes\n", b"<!DOCTYPE html><p>", b'{"name": "x"}\n'])
def test_a_file_with_no_mail_is_skipped_by_name(data):
    (skipped,) = outcomes(data)
    assert isinstance(skipped, Ignored) and skipped.place == "input"


@pytest.mark.parametrize("indent", [None, 2])
def test_events_as_one_json_array_are_read_and_a_bad_one_is_rejected_alone(indent):
    found = events(mbox([notification("opened"), notification("comment")]))
    items = [event.model_dump(mode="json") for event in found]
    array = json.dumps([*items, items[0] | {"kind": "coment"}], indent=indent)
    assert events(array) == found
    assert (outcomes(array)[-1].place, outcomes(array)[-1].reason) == (
        "input, item 3",
        "not a valid event (kind: this release knows no such kind)",
    )
    assert "one JSON array, which is damaged or cut" in refusal(array[:-20], Unreadable)
    assert "one line" in refusal(json.dumps(items[0], indent=2), Unreadable)


def test_an_mbox_that_has_lost_its_first_line_is_not_taken_for_one_mail_in_silence():
    first, rest = outcomes(mbox([notification("opened"), notification("comment")]).partition(b"\n")[2])
    assert (len(first.records), rest.place) == (1, "input")
    assert 'put back its first "From " line' in rest.reason

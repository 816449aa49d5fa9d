"""Public archives, read from ../shared/data where that exists."""

import json
from collections import Counter
from datetime import date

import pytest

from revtide.producer.intake import Account, Parsed, read_mail, read_path
from tests.support.mails import mail


def read(path):
    account, events = Account(), []
    for outcome in read_path(path):
        account.add(outcome)
        events += outcome.events if isinstance(outcome, Parsed) else []
    return account, events


def row(event):
    return (event.repo, str(event.number), event.kind, event.actor, event.path or "")


def test_listings_give_their_31_inline_comments(shared_data):
    account, events = read(shared_data / "listings")
    assert Counter((event.actor, event.number) for event in events) == {
        ("sandeep-krishnamurthy", 12376): 11,
        ("cjolivier01", 9958): 12,
        ("apeforest", 15059): 8,
    }
    assert len({event.id for event in events}) == account.parsed == 31
    assert all(event.path and event.time is None and event.kind == "inline_comment" for event in events)
    assert Counter(event.day for event in events[:11]) == {date(2018, 9, 5): 2, date(2018, 8, 28): 9}
    assert {(event.day, event.title) for event in events[-8:]} == {
        (None, "[MXNET-1410]Adding Large Tensor Support for tensor transpose")
    }


@pytest.mark.parametrize("name", ["mboxvm.mbox", "mailarchivesao.mbox", "listsao.mbox"])
def test_a_month_of_maven_gives_the_expected_rows_each_with_a_time(shared_data, name):
    month = shared_data / "maven-dev-2017-11"
    expected = Counter(
        tuple(line.split("\t")) for line in (month / "expected.tsv").read_text().splitlines()[1:]
    )
    account, events = read(month / name)
    rows = Counter(map(row, events))
    assert rows == expected or (name == "listsao.mbox" and rows > expected and set(rows) == set(expected))
    assert account.parsed + account.ignored == (319 if name == "listsao.mbox" else 316)
    assert account.rejected == 0
    assert all(event.time and event.title for event in events)
    assert {event.provenance.list for event in events} == {"dev.maven.apache.org"}


def test_three_archivers_copies_of_a_month_are_120_events(shared_data):
    _, events = read(shared_data / "maven-dev-2017-11")
    assert len({event.id for event in events}) == 120


def test_hadoop_bodies_parse_in_any_envelope(shared_data):
    lines = 0
    for line in (shared_data / "hadoop-bodies.jsonl").read_bytes().splitlines():
        case = json.loads(line)
        (parsed,) = read_mail(mail(case["body"], {"From": "someone@example.org"}), "body")
        assert list(map(row, parsed.events)) == [tuple(map(str, want.values())) for want in case["expected"]]
        lines += len(parsed.events)
    assert lines == 1167


def test_every_odd_mail_is_accounted_for(shared_data):
    for path in (shared_data / "odd-mail").glob("*/*"):
        account, events = read(path)
        assert account.parsed + account.ignored > 0, path
        assert not account.rejected and not account.unreadable, account.lines()
        assert bool(events) == path.name.startswith(("dev.activemq", "maven_duplicates")), path


def test_two_openings_that_share_a_message_id_are_two_events(shared_data):
    first, second = (read(path)[1][0] for path in (shared_data / "odd-mail/ponymail").glob("dev.activemq*"))
    assert first.provenance.message_id == second.provenance.message_id
    assert first.id != second.id
    assert "@" not in f"{first.text}{second.text}"


def test_every_sample_of_mail_as_it_arrives_gives_timed_events_or_is_rejected_as_broken(shared_data):
    for path in (shared_data / "arrivals").glob("*.[ejm][msb]*"):
        account, events = read(path)
        assert events or " broken: " in account.lines()[1], path
        assert not account.ignored and all(event.time for event in events), path

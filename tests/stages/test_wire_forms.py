"""The stages read and write JSON without the pydantic models. These tests hold them to the models."""

import json
import random
from collections import Counter

import pytest
from pydantic import ValidationError

from revtide.model.events import LOGIN_PATTERN, Event, Reading, Status
from revtide.model.kinds import PERSON_FIELDS
from revtide.model.records import EventRecord, decode_event
from revtide.model.rules import Rules
from revtide.stages.decoding import FactReader
from revtide.stages.topology import ROW_MODELS
from tests.stages.running import Run
from tests.stages.stories import did, without_texts
from tests.support.traffic import AS_OF, traffic, witnessed_traffic

ANY_FIELD = (None, True, 0, 1, -1, 1.0, 1.5, "", " ", "1", "true", "x\n", "\x00", "é", "\ud800", [], {})
AWKWARD = {
    "id": ("x" * 400, "x" * 401, "😀" * 400, "a\x1fb", "a\x7fb", "a\u2028b", "other/repo#9/comment/1"),
    "kind": ("labeled", "Comment", "merged"),
    "repo": ("Acme/widgets", "acme", "a/b/c", "acme/widgets\n", "a" * 100 + "/b", "a" * 101 + "/b"),
    "number": (2**31 - 1, 2**31, 2**64, "7", 7.0),
    "target": ("issue", "discussion"),
    "actor": ("a" * 64, "a" * 65, "bob\n", "x[bot]", "[bot]", "x[BOT]", "a b", "\u212a"),
    "time": (
        "2024-06-30T12:00:00Z", "2024-06-30T23:30:00-02:00", "2024-06-30T12:00:00.9Z", "2024-06-30T12:00:00",
        "2024-06-30 12:00:00Z", "2024-06-30t12:00:00z", "2024-06-30T12:00Z", "2024-06-30T24:00:00Z",
        "2024-06-30T12:00:60Z", "2024-02-30T12:00:00Z", "1969-12-31T23:59:59Z", "1970-01-01T00:00:00Z",
        "1970-01-01T00:00:00+01:00", "2999-12-31T23:59:59Z", "3000-01-01T00:00:00Z", "2024-06-30", 1719748800,
    ),
    "day": ("2024-06-30", "20240630", "2024-W26-7", "2024-6-30", "1969-12-31", "3000-01-01", "0000-01-01",
            "2024-06-30T00:00:00Z", 1719705600),
    "title": ("t" * 1000, "t" * 1001, "😀" * 1000, "😀" * 1001),
    "title_cut": (False, "yes"),
    "url": ("u" * 1000, "u" * 1001),
    "path": ("p" * 400, "p" * 401, "é" * 200, "é" * 201, "a\tb", "a\x7fb"),
    "text": ("LGTM".rjust(4000), "LGTM".rjust(4001), "😀" * 3990 + " cc @erin", "cc @Bob"),
    "provenance": ({"format": "github"}, {"format": "f" * 41}, {"list": "l"}, {"format": "github", "new": 1},
                   {"format": "G5", "list": "l" * 321}, {"format": "G5", "message_id": "m" * 1001}),
    "reading": ({"endorses": True, "mentions": ["Bob", "bob"], "length": 9}, {"endorses": True},
                {"endorses": False, "mentions": ["not a login"], "length": 9}),
    "reviewer": ("Bob", "bob\n", "a b"),
    "review_id": (7, 0, 2**63 - 1, 2**63),
    "actor_is_bot": (False, "yes"),
    "edited_at": ("2024-06-30T12:00:00Z", "2024-06-30T12:00:00", "2024-06-30T12:00:00.5+02:00"),
    "status": ({"state": "open", "requested": ["Bob"], "author": "Ann"}, {"state": "new"}, {"draft": "yes"},
               {"requested": ["a b"]}, {"requested": ["bob"] * 101}),
    "a_later_field": ("anything",),
}  # fmt: skip


def variants(rng, events):
    """Each awkward value alone on every kind of time, then mixtures, absent fields and damaged bytes."""
    plain = [one.model_dump(mode="json") for one in events]
    whens = [{"time": None, "day": None}, {"time": None, "day": "2024-06-30"}, {}]
    changes = [{name: value} for name, values in AWKWARD.items() for value in values + ANY_FIELD]
    changes += [{"time": time, "day": str(time)[:10]} for time in AWKWARD["time"]]
    dressed = [rng.choice(plain) | when | change for change in changes for when in whens]
    dressed += [one | rng.choice(changes) | rng.choice(changes) for one in plain]
    dressed += [{name: value for name, value in one.items() if rng.random() < 0.9} for one in plain]
    yield from (json.dumps(one).encode() for one in dressed)
    for one in events:
        yield (value := one.model_dump_json().encode())
        at = rng.randrange(len(value))
        yield value[:at] + rng.choice((b"", b"\xff", b'"', b"0", b"\n", b"\xed\xa0\x80")) + value[at + 1 :]
        yield rng.choice((b" ", b"\xef\xbb\xbf", b"")) + value + rng.choice((b"\n", b"{}", b"\x00"))
        yield b'{"actor":%s,' % rng.choice((b'"zoe"', b"7")) + value[1:]


@pytest.mark.parametrize("seed", range(2))
def test_the_quick_decoder_takes_and_refuses_just_what_the_event_model_does(seed):
    reader = FactReader(Rules(aliases="bob=alice", renamed_repos="acme/gears=acme/cogs"))
    outcomes = Counter()
    for value in variants(random.Random(seed), traffic(seed, 300)):
        try:
            expected = reader.gather([Event.model_validate_json(value)]), []
        except ValidationError:
            expected = {}, [0]
        refused = []
        copies = reader.decode([value], lambda position, _, refused=refused: refused.append(position))
        assert (copies, refused) == expected, value[:600]
        outcomes[bool(refused)] += 1
    assert min(outcomes[True], outcomes[False]) > 1000


def test_a_record_writes_the_bytes_that_its_event_would():
    events = traffic(2, 200) + witnessed_traffic(2, 20)
    for one in events + without_texts(events):
        assert decode_event(value := one.model_dump_json().encode()).json() == value


def test_every_field_that_can_hold_a_login_is_listed_as_naming_a_person():
    def logins_in(model, within=""):
        schema = model.model_json_schema()["properties"]
        return [within + name for name, its in schema.items() if json.dumps(LOGIN_PATTERN) in json.dumps(its)]

    found = logins_in(Event) + logins_in(Status, "status.") + logins_in(Reading, "reading.")
    assert sorted(found) == sorted(PERSON_FIELDS)
    status = Status(requested=["Cy"], author="Dee")
    record = EventRecord.of(did("Ann", "review_requested", reviewer="Bob", status=status))
    assert sorted(record.with_logins(str.upper).logins()) == ["ANN", "BOB", "CY", "DEE"]


def test_the_events_that_revtide_writes_need_no_pydantic(monkeypatch):
    events = [one for one in traffic(1, 300) + witnessed_traffic(1, 20) if (one.path or "").isascii()]
    values, reader = [one.model_dump_json().encode() for one in events], FactReader(Rules())
    monkeypatch.setattr(Event, "model_validate_json", None)
    assert reader.decode(values) == reader.gather(events)


def test_without_a_place_for_invalid_values_the_decoder_raises():
    with pytest.raises(ValidationError):
        FactReader(Rules()).decode([b"{}"])


@pytest.mark.parametrize("seed", range(3))
def test_each_rows_bytes_are_those_that_its_model_would_write(seed):
    odd = did("ann", "inline_comment", number=999, title='"\\/\x00\x1f\x7f\u2028😀</script>', path="a\x7f/é")
    run = Run()
    run.step([*traffic(seed, 400), odd], AS_OF)
    for topic, values in run.published.items():
        assert values
        for key, value in values.items():
            row = ROW_MODELS[topic].model_validate_json(value)
            assert (row.key, row.model_dump_json().encode()) == (key, value)

"""What is taken out of events, rules and rejected mail, with no store."""

import base64
import json
import quopri
from datetime import date
from typing import get_args

import pytest
from pydantic import BaseModel

from revtide.model.events import LOGIN_PATTERN, Event, Provenance, Reading, Status
from revtide.model.kinds import KINDS, PERSON_FIELDS
from revtide.model.records import EventRecord
from revtide.model.rejected import Rejected
from revtide.model.rules import Rules
from revtide.privacy.plan import Plan
from revtide.privacy.register import NOBODY, read_register
from revtide.privacy.scrubber import Scrubber, cleaned_rules
from revtide.support.errors import RevtideError
from tests.privacy.traces import renamed, rows_of, unordered
from tests.support.traffic import event, traffic

NO_RULES = Rules()


def forgetting(login, events=(), rules=NO_RULES, register=NOBODY):
    """The register afterwards, as a store gives it back."""
    plan, values = Plan(login, register, rules, rules), [one.model_dump_json().encode() for one in events]
    for value in values:
        plan.learn(value)
    for value in values:
        plan.see_event(value)
    return read_register(plan.finish(rules).model_dump_json())


def cleaned(events, register, rules=NO_RULES):
    """As stored events."""
    scrubber = Scrubber(register, rules)
    return [scrubber.event(EventRecord.of(one)).public() for one in events]


@pytest.mark.parametrize(
    ("seed", "typed", "main"),
    [(1, "alice", "alice"), (2, "ivan", "alice"), (3, "dave-x", "dave-x"), (4, "sparkqa", "sparkqa")],
)
def test_every_figure_stays_the_same_under_the_anonymous_login(seed, typed, main):
    events = traffic(seed, 700, people=("alice", "Bob", "ivan", "Dave-X", "erin"))
    theirs = [one.id for one in events if one.actor.lower() == main]
    rules = Rules(aliases="ivan=alice", excluded_events=theirs[::7], overloaded_awaiting=0)
    register = forgetting(typed, events, rules)

    after = rows_of(cleaned(events, register, rules), cleaned_rules(rules, register))

    assert unordered(after) == renamed(rows_of(events, rules), main, register.anonymous_for(main))
    assert main not in cleaned_rules(rules, register).model_dump_json() + register.model_dump_json()


@pytest.mark.parametrize("kind", ["comment", "closed"])
def test_events_of_one_instant_keep_their_order_as_one_person_after_another_is_forgotten(kind):
    people = ["bob", "bobby", "bo", "ann", "zed", "bob-2"]
    told = [
        event(kind, actor=who, time=date(2024, 6, 1), text=f"Remark {n}") for n in range(4) for who in people
    ]
    original = sorted({one.id: one for one in told}.values(), key=lambda one: one.id)
    stored, register = original, NOBODY
    for login in people:
        register = forgetting(login, stored, register=register)
        stored = cleaned(stored, register)
        assert [one.id for one in stored] == sorted({one.id for one in stored})
        assert cleaned(original, register) == stored
    assert {one.id for one in stored}.isdisjoint(one.id for one in original)


def test_an_event_under_a_repositorys_old_name_still_merges_with_its_copy():
    rules = Rules(renamed_repos="old/widgets=acme/widgets")
    events = [event("closed", actor=who) for who in ("ann", "bob", "cy")]
    register = forgetting("bob", events, rules)
    new, old = cleaned([events[1], event("closed", actor="bob", repo="old/widgets")], register)
    assert rules.renamed_id(old.id) == new.id


def test_two_stores_share_nothing_that_a_login_could_be_tried_against():
    theirs = [event("comment", text="LGTM"), event("opened")]
    one, other = (cleaned(theirs, forgetting("alice", theirs)) for _ in range(2))
    assert one[0].actor != other[0].actor
    assert len({each.id for each in (*theirs, *one, *other)}) == 6


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("cc @Ann-B, @ann-b.", "cc @X, @X."),
        ("> @ann-b wrote\n`@ANN-B` _@ann-b_ (@ann-b)", "> @X wrote\n`@X` _@X_ (@X)"),
        ("@ann-b--thanks @ann-b's", "@X--thanks @X's"),
        ("@ann @ann-bo @ann-b-2 @ann-b_corp me@ann-b.example ann-b", None),
    ],
)
def test_only_mentions_of_that_very_login_are_replaced(text, left):
    register, told = forgetting("ann-b"), event("comment", actor="bob", comment_id=1, text=text, title=text)
    (found,) = cleaned([told], register)
    wanted = left.replace("X", register.anonymous_for("ann-b")) if left else text
    assert (found.text, found.title) == (wanted, wanted)
    assert (found == told) == (left is None)


def test_a_text_that_mentions_them_goes_whole_if_its_id_is_its_hash():
    register = forgetting("ann")
    (found,) = cleaned([event("comment", actor="bob", text="LGTM, thanks @ann")], register)
    assert found.text is None
    assert (found.reading.endorses, found.reading.mentions) == (True, [register.anonymous_for("ann")])


@pytest.mark.parametrize(
    ("actor", "message_id", "stays"),
    [("ann-b", "<1@host>", False), ("bob", "<pr.Ann_B.1@host>", False), ("bob", "<joann-b@host>", True)],
)
def test_message_ids_go_if_they_are_theirs_or_hold_the_login(actor, message_id, stays):
    told = event("comment", actor=actor, provenance=Provenance(format="G5", message_id=message_id))
    (found,) = cleaned([told], forgetting("ann-b"))
    assert found.provenance.message_id == (message_id if stays else None)


def fields_that_hold_logins(model, within=""):
    """Those that are validated as a login, wherever they are nested."""
    for name, field in model.model_fields.items():
        if repr(LOGIN_PATTERN) in repr(field):
            yield within + name
        for inner in get_args(field.annotation):
            if isinstance(inner, type) and issubclass(inner, BaseModel):
                yield from fields_that_hold_logins(inner, f"{within}{name}.")


def test_the_table_of_kinds_knows_every_field_that_holds_a_login():
    assert set(fields_that_hold_logins(Event)) == set(PERSON_FIELDS)


@pytest.mark.parametrize("actor", ["Zelda", "bob"])
def test_no_kind_of_event_and_no_field_that_names_a_person_escapes(actor):
    named = {
        "actor": actor,
        "reviewer": "ZELDA",
        "status": Status(requested=["zelda"], author="Zelda"),
        "reading": Reading(endorses=False, mentions=["zelda"], asks=["zelda"], length=9),
    }
    told = [
        event("opened").model_copy(update=named | {"kind": kind, "id": f"acme/widgets#1/{kind}/zelda@1"})
        for kind in (*KINDS, "a_later_kind")
    ]
    found = cleaned(told, forgetting("zelda", told))

    assert all(len(list(EventRecord.of(one).logins())) == len(PERSON_FIELDS) for one in told)
    assert [one.kind for one in found] == [one.kind for one in told]
    assert "zelda" not in "".join(one.model_dump_json() for one in found).lower()


THEIRS = "I would **not** cache the `context` here, since the caller may free it at any time.\nWhy not?"
QUOTING = [
    (1, "> I would not cache the context here,\n> since the caller may\n\nFair.", "> […]\n\nFair."),
    (1, "Hm.\n  > > why not\r\nBecause.", "Hm.\n> […]\nBecause."),
    (
        1,
        "> Ship it today\n\nYes.\n\n> since the caller may free it\n\nNo.",
        "> Ship it today\n\nYes.\n\n> […]\n\nNo.",
    ),
    (2, "> since the caller may free it at any time\n\nLGTM", "> […]\n\nLGTM"),
    (1, "> Ship it today\n\nI would not cache the context either.", None),
]


def quoting():
    said = [
        (1, "zelda", THEIRS),
        (1, "carol", "Ship it today, please."),
        *((n, "bob", t) for n, t, _ in QUOTING),
    ]
    return [
        event("comment", number=number, actor=who, comment_id=n, text=text)
        for n, (number, who, text) in enumerate(said, 1)
    ]


def test_quotations_of_them_go_while_other_peoples_words_and_every_figure_stay():
    events = quoting()
    register = forgetting("zelda", events[::-1])
    found = cleaned(events, register)

    assert [one.text for one in found[2:]] == [left or text for _, text, left in QUOTING]
    anonymous = register.anonymous_for("zelda")
    assert unordered(rows_of(found, NO_RULES)) == renamed(rows_of(events, NO_RULES), "zelda", anonymous)
    assert cleaned(found, forgetting("zelda", found, register=register)) == found


def test_quotations_that_an_earlier_release_left_go_with_the_next_forget():
    earlier = read_register(forgetting("zelda").model_dump_json().replace('"version":2', '"version":1'))
    stored = cleaned(quoting(), earlier)
    assert "caller" in stored[2].text

    found = cleaned(stored, forgetting("zelda", stored, register=earlier))

    assert found[2].text == "> […]\n\nFair."


def test_another_programs_ids_lose_the_login():
    told = [
        event("comment", actor="bob", id=name) for name in ("gh-ann-1", "gh/Ann/1", "acme/widgets#1/ann/x")
    ]
    ids = {one.id for one in cleaned(told, forgetting("ann"))}
    assert len(ids) == 3
    assert "ann" not in " ".join(ids).lower()


@pytest.mark.parametrize(
    ("login", "rules", "is_bot"),
    [
        ("ci", Rules(extra_bots="ci"), True),
        ("ci[bot]", Rules(), True),
        ("ci-bot", Rules(), True),
        ("tal-bot", Rules(people="tal-bot"), False),
        ("ann", Rules(bot_logins="*", people="ann"), False),
        ("ann", Rules(aliases="ann-ci=ann", extra_bots="ann-ci"), False),
    ],
)
def test_a_bot_stays_a_bot_and_a_person_a_person(login, rules, is_bot):
    register = forgetting(login, rules=rules)
    after = cleaned_rules(rules, register)
    assert after.is_bot(register.anonymous_for(login)) is is_bot
    assert f'"{login}' not in after.model_dump_json()


def _in_base64(raw):
    return b"Content-Transfer-Encoding: base64\r\n\r\n" + base64.encodebytes(raw).replace(b"\n", b"\r\n")


@pytest.mark.parametrize(
    "hide",
    [
        lambda raw: raw,
        _in_base64,
        lambda raw: _in_base64(_in_base64(raw))[:-9],
        lambda raw: _in_base64(raw.decode().encode("utf-16")),
        lambda raw: quopri.encodestring(raw).replace(b"Ze", b"Z=\ne"),
        lambda raw: b"Subject: =?UTF-8?B?" + base64.b64encode(raw) + b"?=",
        lambda raw: json.dumps({"text": raw.decode().replace(" ", "\n")}).encode(),
    ],
)
def test_rejected_mail_goes_however_the_login_is_encoded(hide):
    theirs, others = (
        Rejected(hide(f"GitHub user {who} did something {'new ' * 30}".encode()), "a file", "unknown")
        for who in ("Zelda", "zeldas")
    )
    assert Scrubber(forgetting("zelda"), NO_RULES).rejected([theirs, others]) == [others]


def test_a_feeds_notes_lose_the_login_and_stay_readable():
    note = {"version": 1, "source": "imaps://version@host", "error": 'no mail from\n"version"'}
    register, name = forgetting("version"), "health:imaps://version@host"
    found = json.loads(Scrubber(register, NO_RULES).cursors({name: json.dumps(note)})[name])
    assert found == note | {"error": f'no mail from\n"{register.anonymous_for("version")}"'}


def test_with_nobody_forgotten_events_are_not_looked_at():
    record = EventRecord("any", "comment", "a/b", 1, "pull_request", actor=object(), text=object())
    assert Scrubber(NOBODY, NO_RULES).events([record])[0] is record


def test_a_later_releases_register_is_refused_rather_than_ignored():
    with pytest.raises(RevtideError, match="later revtide"):
        read_register('{"version": 3, "key": "00"}')

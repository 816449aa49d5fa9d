"""Small stories on one pull request, whose figures can be worked out by eye.

Each is also given to the oracle, so that the worked figures hold the oracle to the manual too.
"""

from datetime import timedelta
from itertools import count

from msgspec.structs import replace

from revtide.model.kinds import SPEECH
from revtide.model.records import EventRecord
from revtide.model.rules import Rules
from revtide.stages.decoding import FactReader
from tests.support.in_memory import aggregate
from tests.support.oracle import assert_same_rows, expected_rows
from tests.support.traffic import AS_OF, NOON, event

REPO, KEY = "acme/widgets", "acme/widgets#1"
HOUR = 3600

_ids = count(1000)


def rows(*events, later=0, **rules):
    day, rules = AS_OF + timedelta(days=later), Rules(**rules)
    found = aggregate(events, day, rules)
    assert_same_rows(found, expected_rows(events, day, rules))
    return found


def pull_request(*events, **options):
    return rows(*events, **options)["pull-requests"][KEY]


def repository(*events, **options):
    return rows(*events, **options)["repositories"][REPO]


def at(**offset):
    """From noon on the as-of day, which is a Sunday and the last day of June."""
    return NOON + timedelta(**offset)


def did(actor, kind, *, hours=0, days=0, **fields):
    return event(kind, actor=actor, time=at(hours=hours, days=days), **fields)


def said(actor, text="A remark", **when):
    return did(actor, "comment", text=text, comment_id=next(_ids), **when)


def conversation(*turns):
    """Each is "login: text", "login kind" or "login kind: text", an hour after the one before."""
    events = []
    for hour, turn in enumerate(turns):
        login, _, rest = turn.partition(" ")
        kind, _, text = ("comment", "", rest) if ":" in login else rest.partition(": ")
        numbered = {"comment_id": next(_ids)} if kind in SPEECH else {}
        events.append(did(login.rstrip(":"), kind, hours=hour, text=text or None, **numbered))
    return events


def removal(comment, **when):
    return did("admin", "comment_removed", comment_id=comment.id.rpartition("/")[2], **when)


def without_texts(events):
    """As a store keeps them with ``drop_text``."""
    read, records = FactReader(Rules()).reading_of, map(EventRecord.of, events)
    return [replace(one, text=None, reading=read(one)).public() for one in records]


OPENED = did("Ann", "opened", hours=-2)

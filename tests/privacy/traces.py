"""Looks for a login in everything that a store holds, and compares figures across a change of name."""

import json
import re
import sqlite3
from contextlib import closing, suppress

from zstandard import ZstdError

from revtide.store.compression import FRAME_START, unpacked
from tests.support.broker import records
from tests.support.in_memory import aggregate
from tests.support.traffic import AS_OF

ANONYMOUS = re.compile(r"anonymous_[0-9a-f]{10}(?:\[bot\])?")


def traces(runner, *logins):
    """The places that hold any of the logins, in any letter case."""
    places = _in_file(runner.db) if runner.name == "embedded" else _in_topics(runner)
    return sorted({place for place, raw in places if any(one.encode() in raw.lower() for one in logins)})


def _in_file(path):
    """Its bytes come first, since closing the last connection would empty the log."""
    for file in path.parent.glob(path.name + "*"):
        yield "bytes", file.read_bytes()
    with closing(sqlite3.connect(path)) as store:
        if store.execute("PRAGMA freelist_count").fetchone()[0]:
            yield from (("a page", block) for block in _frames_in(path.read_bytes()))
        for (table,) in store.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall():
            for value in (value for row in store.execute(f'SELECT * FROM "{table}"') for value in row):
                raw = value if isinstance(value, bytes) else str(value).encode()
                yield table, unpacked(raw)


def _frames_in(raw):
    for piece in raw.split(FRAME_START)[1:]:
        with suppress(ZstdError):
            yield unpacked(FRAME_START + piece)


def _in_topics(runner):
    """But for what only compaction removes: notes that were replaced, and the keys of deletions."""
    for topic in runner.topics():
        found = records(runner.address, topic)
        if topic == runner.topic("private.notes"):
            found = {record.key: record for record in found}.values()
        for record in found:
            if record.value is not None:
                place = topic.removeprefix(runner.prefix + ".").removesuffix(".v1")
                yield place, repr((record.key, record.value, record.headers)).encode()


def rows_of(events, rules):
    found = aggregate(events, AS_OF, rules)
    return {topic: {key: row.model_dump(mode="json") for key, row in found[topic].items()} for topic in found}


def renamed(rows, login, anonymous):
    """The rows as they must be under the new login. Lists of names have no order here."""
    text = re.sub(rf"(?i)(?:(?<=%3A)|\b){re.escape(login)}(?!\w)", anonymous, json.dumps(rows))
    return unordered(json.loads(text))


def unordered(value):
    """Also without the ids of events, which change where they held the login."""
    if isinstance(value, dict):
        return {key: unordered(one) for key, one in value.items() if key != "turn"}
    return sorted(map(unordered, value), key=repr) if isinstance(value, list) else value


def the_anonymous_login(value):
    (login,) = set(ANONYMOUS.findall(json.dumps(value)))
    return login

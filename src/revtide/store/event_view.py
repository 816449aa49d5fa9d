"""Keeps the tables behind the public view ``events``, since no other program can read the log's blocks.

What many events have in common is stored once: ``event_subjects`` has what the events of a pull request
share, ``event_classes`` the few ways in which an event can count, and ``names`` the texts that recur.
"""

import json
import re
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from datetime import date, datetime
from typing import Any

from revtide.model.keys import number_of, pull_request_url, repo_of
from revtide.model.kinds import COMMENTS, STATE_CHANGES
from revtide.model.records import EventRecord, decode_event
from revtide.model.rules import Rules
from revtide.model.selection import Scope
from revtide.stages.decoding import FactReader
from revtide.stages.event_rows import event_rows
from revtide.stages.facts import RANKS
from revtide.stages.timelines import Timeline
from revtide.store.actors import Names
from revtide.store.log import Log
from revtide.store.position import position_of
from revtide.store.snapshot import Store
from revtide.support.batches import in_batches
from revtide.support.progress import progress

Row = tuple[Any, ...]

_PLAIN_KINDS = {*COMMENTS, *STATE_CHANGES, "comment_edited"}
_ANCHORS = ("#discussion_r", "#issuecomment-", "#pullrequestreview-")
_is_number = re.compile("[1-9][0-9]{0,17}").fullmatch
_KEYS_AT_ONCE = 200
_KEYS_WORTH_A_BAR = 1000


def is_behind(connection: sqlite3.Connection) -> bool:
    """Whether the rows have moved on without it. It waits for events that have yet to be aggregated."""
    position = position_of(connection)
    if not position or position.seq != Log(connection).end():
        return False
    shown = connection.execute("SELECT seq, day FROM event_position").fetchone()
    return shown != (position.seq, position.day.toordinal()) and position.recipe.holds_for(
        position.recipe.rules_today
    )


def catch_up(connection: sqlite3.Connection, check: Callable[[], None]) -> None:
    """The caller holds the transaction. ``check`` is called often, and may raise to abandon the work."""
    if not (is_behind(connection) and (position := position_of(connection))):
        return
    store = Store(position.day, position.recipe.rules_today, (), "", Log(connection), connection)
    query = "SELECT key FROM rows WHERE topic = 'findings' AND value NOT NULL ORDER BY key"
    findings = [key for (key,) in connection.execute(query)]
    keys, writer = _outdated(connection, store, position.day, findings), _Writer(connection)
    reader, is_long = FactReader(store.rules), len(keys) > _KEYS_WORTH_A_BAR

    def rows_of(key: str, values: list[bytes]) -> Iterable[Row]:
        if rows := plain_rows(key, events := list(map(decode_event, values)), store.rules, position.day):
            return rows
        timeline = Timeline(key, events, reader, dict(store.facts([key])).get(key, ()))
        return event_rows(timeline, timeline.state(position.day))

    with progress("Listing the events", len(keys)) if is_long else nullcontext(lambda _: None) as done:
        for some in in_batches(keys, _KEYS_AT_ONCE):
            check()
            writer.replace((key, rows_of(key, values)) for key, values in store.events(some))
            done(len(some))
    reached = position.seq, position.day.toordinal(), json.dumps(findings)
    connection.execute("REPLACE INTO event_position VALUES (1, ?, ?, ?)", reached)


def plain_rows(key: str, events: list[EventRecord], rules: Rules, day: date) -> list[Row] | None:
    """What ``event_rows`` gives, if nothing is to be reconciled, renamed, hidden or postponed. Else None.

    Most pull requests of a list are so, and this halves a listing's time. A test holds the two together.
    """
    if rules.aliases or rules.excluded_events or not (told := events[0].provenance):
        return None
    list_id, mail_format, start = told.list, told.format, f"{key}/"
    for event in events:
        if not (
            event.kind in _PLAIN_KINDS
            and event.target == "pull_request"
            and event.id.startswith(start)
            and event.repo == events[0].repo
            and (event.time and event.day and event.day <= day)
            and (event.provenance and event.provenance.list == list_id)
            and event.provenance.format == mail_format
            and not (event.review_id or event.status or event.reviewer)
            and "#pullrequestreview-" not in (event.url or "")
        ):
            return None
    events = sorted(events, key=lambda event: (event.time, RANKS[event.kind], event.id))
    first, later = events[0], events[1:]
    if (
        first.key != key
        or len({one.id for one in events}) < len(events)
        or "opened" in [one.kind for one in later]
    ):
        return None
    author, witnesses = first.actor.lower() if first.kind == "opened" else None, [first.witness]
    rows = []
    for position, event in enumerate(events, 1):
        is_bot, kind = rules.is_bot(actor := event.actor.lower()), event.kind
        role = "bot_comment" if is_bot else "author_reply" if actor == author else "review_comment"
        rows.append((
            event.id, kind, event.repo, event.number, event.target, position, actor, is_bot, author,
            role if kind in COMMENTS else None, False, event.time, event.day, event.title, event.title_cut,
            event.url, event.path, event.text, list_id, event.provenance and event.provenance.message_id,
            mail_format, 1, None, witnesses,
        ))  # fmt: skip
    return rows


def _outdated(connection: sqlite3.Connection, store: Store, day: date, findings: list[str]) -> list[str]:
    """The pull requests and issues whose events would now be listed differently."""
    shown = connection.execute("SELECT seq, day, findings FROM event_position").fetchone()
    changed = set(findings).symmetric_difference(json.loads(shown[2])) if shown else set()
    if not shown or any(not key.startswith("bot:") for key in changed):
        for table in ("event_cells", "event_subjects"):
            connection.execute(f"DELETE FROM {table}")
        return store.keys(Scope())
    keys = store.touched_after(shown[0])
    if shown[1] != day.toordinal():
        postponed = connection.execute("SELECT key FROM event_blocks WHERE day > ?", [shown[1]])
        keys.update(store.rules.renamed_id(key) for (key,) in postponed)
    for finding in changed:
        query = "SELECT DISTINCT repo || '#' || number FROM events WHERE actor = ?"
        keys.update(key for (key,) in connection.execute(query, [finding.removeprefix("bot:")]))
    return sorted(keys)


class _Writer:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection, self._names = connection, Names(connection)
        stored = connection.execute("SELECT * FROM event_classes")
        self._classes = {(*cells, *json.loads(witnesses)): number for number, *cells, witnesses in stored}

    def replace(self, threads: Iterable[tuple[str, Iterable[Row]]]) -> None:
        execute, cells = self._connection.execute, list[Row]()
        for key, rows in threads:
            subject = self._names[repo_of(key)], number_of(key)
            query = "DELETE FROM event_subjects WHERE repo = ? AND number = ? RETURNING id"
            for gone in execute(query, subject).fetchall():
                execute("DELETE FROM event_cells WHERE subject = ?", gone)
            cells += self._cells(key, rows)
        self._connection.executemany(f"INSERT INTO event_cells VALUES (?{', ?' * 11})", cells)

    def _cells(self, key: str, rows: Iterable[Row]) -> Iterable[Row]:
        names, classes = self._names, self._classes
        address, subjects = pull_request_url(key), dict[Row, int | None]()
        for (
            event_id, kind, repo, number, target, position, actor, is_bot, author, role, hidden, time, day,
            title, title_cut, url, path, _text, list_id, message_id, mail_format, life, reviewer, witnesses,
        ) in rows:  # fmt: skip
            if (author, title) not in subjects:
                subject = names[repo], number, names[author], title
                query = "INSERT INTO event_subjects VALUES (NULL, ?, ?, ?, ?)"
                subjects[author, title] = self._connection.execute(query, subject).lastrowid
            token = _token(event_id, f"{key}/{kind}/")
            anchor = _anchor(url, address, token)
            shared = kind, target, is_bot, role, hidden, title_cut, list_id, mail_format, life, anchor
            if (its_class := (*shared, *witnesses)) not in classes:
                query = f"INSERT INTO event_classes VALUES (NULL{', ?' * 11})"
                classes[its_class] = self._connection.execute(
                    query, (*shared, json.dumps(witnesses))
                ).lastrowid
            github_id = int(token) if _is_number(token) else None
            mail, at, host = (message_id or "").partition("@")
            yield (
                subjects[author, title], position, classes[its_class], names[actor],
                day and _moment(day, time), github_id, names[path],
                None if message_id is None else names[at + host], mail, None if github_id else token,
                url if anchor is None else None, reviewer,
            )  # fmt: skip


def _moment(day: date, time: datetime | None) -> int:
    """The digits of its ISO form, which SQLite and DuckDB can both take apart."""
    digits = day.year * 10_000 + day.month * 100 + day.day
    return digits * 1_000_000 + time.hour * 10_000 + time.minute * 100 + time.second if time else digits


def _token(event_id: str, usual_start: str) -> str:
    """The end of an id. One that starts otherwise is whole, after a space."""
    token = event_id.removeprefix(usual_start)
    return token if len(token) < len(event_id) and token[:1] != " " else " " + event_id


def _anchor(url: str | None, address: str, token: str) -> str | None:
    """What lies between the pull request's address and the token, if the URL is no more than those."""
    if url == address:
        return ""
    anchor = url[len(address) : -len(token)] if url else ""
    return anchor if anchor in _ANCHORS and url == f"{address}{anchor}{token}" else None

"""Remembers what each recipient has been told, and so decides what is news.

The file holds times, and hashes that are keyed with a destination's URL: no login, repository, title or URL.
"""

import hmac
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import platformdirs

from revtide.notify.digest import Digest, Turn
from revtide.notify.recipients import Recipient
from revtide.settings import Settings
from revtide.support.errors import RevtideError

APPLICATION_ID = int.from_bytes(b"rvtn")
VERSION = 2
PATIENCE_SECONDS = 120
"""How long a run waits for another one that is sending."""

_TOLD = "CREATE TABLE told (digest BLOB, mark BLOB, PRIMARY KEY (digest, mark)) WITHOUT ROWID"
_SINCE_VERSION_2 = (
    "CREATE TABLE looks (digest BLOB PRIMARY KEY, recipe BLOB, reach TEXT, floor TEXT) WITHOUT ROWID",
    "CREATE TABLE latest (digest BLOB, mark BLOB, arose TEXT, PRIMARY KEY (digest, mark)) WITHOUT ROWID",
    "CREATE TABLE pauses (recipient BLOB PRIMARY KEY, until REAL) WITHOUT ROWID",
)
_NOTE_LOOK = """
    INSERT INTO looks VALUES (?, ?, ?, '') ON CONFLICT (digest) DO UPDATE SET
    floor = iif(recipe = excluded.recipe, floor, reach), recipe = excluded.recipe, reach = excluded.reach
"""
"""``floor`` is the reach of the last look under an earlier recipe. It lasts, since rows can follow late."""
_VERSION_1 = b""
"""Its row in ``looks`` tells when that version last wrote the file."""


class Memory:
    def __init__(self, file: sqlite3.Connection) -> None:
        self._file = file

    def news(self, digest: Digest, recipient: Recipient) -> list[Turn]:
        """The turns not yet told, but none from before the rules or the release last changed.

        Nor is it news when a question fades, and an earlier turn on that pull request shows again.
        """
        name = _hash(recipient.secret, digest.name)
        query = "SELECT iif(recipe = ?, floor, reach) FROM looks WHERE digest = ?"
        if not (look := self._file.execute(query, (_hash(name, digest.recipe), name)).fetchone()):
            return self._news_since_version_1(digest, recipient.url_secret)
        told, (floor,) = self._told(name), look
        untold = (turn for turn in digest.turns if _hash(recipient.secret + name, turn.mark) not in told)
        latest = dict(self._file.execute("SELECT mark, arose FROM latest WHERE digest = ?", [name]))
        return [
            turn
            for turn in untold
            if (not floor or turn.arose > floor)
            and _may_follow(turn.arose, latest.get(_hash(recipient.secret + name, turn.item.key), ""))
        ]

    def remember(self, digest: Digest, recipient: Recipient, owed: Sequence[Turn] = ()) -> None:
        """All of the digest but what is still ``owed``. A turn stays told after it has left the list."""
        name = _hash(recipient.secret, digest.name)
        secret, turns = recipient.secret + name, [turn for turn in digest.turns if turn not in owed]
        with self._file:
            self._file.execute(_NOTE_LOOK, (name, _hash(name, digest.recipe), digest.reach))
            self._file.executemany(
                "INSERT OR IGNORE INTO told VALUES (?, ?)",
                [(name, _hash(secret, turn.mark)) for turn in turns],
            )
            self._file.executemany(
                "INSERT INTO latest VALUES (?, ?, ?)"
                " ON CONFLICT (digest, mark) DO UPDATE SET arose = max(arose, excluded.arose)",
                [(name, _hash(secret, turn.item.key), turn.arose) for turn in turns],
            )

    def paused_until(self, recipient: Recipient) -> float:
        """The time before which the service has asked not to be called."""
        query = "SELECT coalesce(max(until), 0) FROM pauses WHERE recipient = ?"
        return float(self._file.execute(query, [_hash(recipient.secret, "")]).fetchone()[0])

    def pause(self, recipient: Recipient, until: float) -> None:
        with self._file:
            self._file.execute("REPLACE INTO pauses VALUES (?, ?)", (_hash(recipient.secret, ""), until))

    def _news_since_version_1(self, digest: Digest, secret: bytes) -> list[Turn]:
        """That version knew only whole URLs, and had other marks. Without any, this is a first start.

        News is what arose after the file was written, or what that version would have told and is later than
        all that it did tell.
        """
        name = _hash(secret, digest.name)
        written = self._file.execute("SELECT reach FROM looks WHERE digest = ?", [_VERSION_1]).fetchone()
        if not written or not (told := self._told(name)):
            return digest.turns
        known = [
            one for one in digest.turns if told & {_hash(secret + name, mark) for mark in one.former_marks}
        ]
        reach = max((turn.arose for turn in known), default="")
        untold = (turn for turn in digest.turns if turn not in known)
        return [
            turn for turn in untold if turn.arose > written[0] or (turn.former_marks and turn.arose > reach)
        ]

    def _told(self, name: bytes) -> set[bytes]:
        return {mark for (mark,) in self._file.execute("SELECT mark FROM told WHERE digest = ?", [name])}


def usual_place(settings: Settings) -> Path:
    """Beside the store. On Kafka it must not depend on the working directory, unless one is there already."""
    beside = settings.db.with_name(f"{settings.db.name}.sent")
    if not settings.broker or beside.exists():
        return beside
    return platformdirs.user_state_path("revtide", ensure_exists=True) / f"{settings.prefix}.sent"


@contextmanager
def open_memory(path: Path, *, keep: bool = True) -> Iterator[Memory]:
    """The file is locked and written first, so two runs never both send, nor one that cannot remember."""
    try:
        where = path if keep or path.exists() else ":memory:"
        with closing(sqlite3.connect(where, timeout=PATIENCE_SECONDS, check_same_thread=False)) as file:
            file.execute("BEGIN EXCLUSIVE")
            file.execute("PRAGMA locking_mode = EXCLUSIVE")  # The lock then outlasts each commit.
            _bring_up_to_date(file, path)
            if keep:
                file.commit()
            yield Memory(file)
    except sqlite3.Error as error:
        raise RevtideError(f"cannot keep what was sent in {path}: {error}; see --notify-memory") from None


def _bring_up_to_date(file: sqlite3.Connection, path: Path) -> None:
    (version,) = file.execute("PRAGMA user_version").fetchone()
    if not file.execute("SELECT 1 FROM sqlite_master").fetchone():
        for statement in (_TOLD, *_SINCE_VERSION_2, f"PRAGMA application_id = {APPLICATION_ID}"):
            file.execute(statement)
    elif file.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
        raise sqlite3.DatabaseError("it is some other database")
    elif version > VERSION:
        raise sqlite3.DatabaseError("a newer revtide wrote it")
    elif version == 1:
        written = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        for statement in _SINCE_VERSION_2:
            file.execute(statement)
        file.execute("INSERT INTO looks VALUES (?, NULL, ?, NULL)", (_VERSION_1, written.isoformat()))
    file.execute(f"PRAGMA user_version = {VERSION}")


def _may_follow(arose: str, told: str) -> bool:
    """A day can hold two turns. One of the same second is the same, under a new id, as after ``forget``."""
    return arose > told or (arose == told and "T" not in told)


def _hash(secret: bytes, text: str) -> bytes:
    return hmac.digest(secret, text.encode(), "sha256")[:16]
